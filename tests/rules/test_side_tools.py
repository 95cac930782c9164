"""Hooks, scaffolds, evaluation loops and profilers, against what TF1 gave."""

import json
from pathlib import Path

import pytest

from tests.harness.converting import converted
from tests.harness.processes import assert_close
from tests.rules.estimator.programs import BODY, program

FOLDER = Path(__file__).parents[1] / "legacy/side_tools"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
HOOK = """
class Watch(tf.train.SessionRunHook):
    def after_run(self, run_context, run_values):
        {}
"""
TRAIN = "tf.estimator.Estimator(model_fn).train(input_fn, hooks=[Watch()])"
PROFILED = """
import tensorflow as tf
tf.flags.DEFINE_bool("profile", {}, "")
if tf.flags.FLAGS.profile:
    report = tf.profiler.profile(options=tf.profiler.ProfileOptionBuilder.float_operation())
    print(report.total_float_ops)
"""


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", EXPECTED)
def test_gives_what_tf1_gave(name, tmp_path):
    result, namespace = converted((FOLDER / f"{name}.py").read_text()), {"__name__": name}
    assert not result.errors
    exec(result.text, namespace)
    assert_close(namespace["main"](str(tmp_path)), EXPECTED[name])


@pytest.mark.parametrize("is_on", [False, True])
def test_a_figure_of_the_profiler_is_work_only_where_it_is_read_by_default(is_on):
    assert bool(converted(PROFILED.format(is_on)).errors) == is_on


@pytest.mark.tensorflow
def test_a_figure_that_nothing_measured_is_never_made_up():
    from keras_support.v1 import without_profiler

    with pytest.raises(AttributeError, match="profiler is gone"):
        _ = without_profiler().profile_operations({}).total_float_ops


@pytest.mark.parametrize(
    ("helper", "line"),
    [
        ("def reset(session):\n    session.run(OP)", "reset(run_context.session)"),
        ("def read(s):\n    return s.run(X)\nread(other)", "read(run_context.session)"),
        ("", "print(len(tf.get_collection('parts')))"),
    ],
)
def test_a_hook_that_does_more_than_fetch_is_work(helper, line):
    body = "for x in features:\n    tf.add_to_collection('parts', x)" + BODY
    assert "TFM311" in program(head=helper + HOOK.format(line), body=body, main=TRAIN).codes


def test_a_hook_that_nothing_uses_lets_its_file_be_imported():
    result = program(head=HOOK.format("run_context.session.run(self.op)"))
    assert "class Watch(StepCallback):\n    def after_run" in result.text
    assert [each.code for each in result.errors] == ["TFM311"]


def test_a_start_that_an_export_would_miss_is_work():
    scaffold = "scaffold=tf.train.Scaffold(local_init_op=tf.assign(tf.get_variable('w', []), 0.0))"
    body = BODY.replace("predictions=logits", f"predictions=logits, {scaffold}")
    main = "tf.estimator.Estimator(model_fn).export_saved_model('export', serving_fn)"
    assert "TFM313" in program(body=body, main=main).codes


def test_a_start_from_a_tensor_of_the_step_is_work():
    start = "start = tf.random_normal([])\nop = tf.assign(tf.get_variable('w', []), start)"
    body = BODY.replace("=train_op", "=train_op, scaffold=tf.train.Scaffold(init_op=op)")
    assert "TFM313" in program(body=start + body).codes


def test_an_eager_program_that_needs_a_model_is_work():
    text = (
        "import tensorflow as tf\ntf.enable_eager_execution()\ntf.train.get_or_create_global_step()"
    )
    assert "needs a model" in converted(text).errors[0].message


def test_a_test_for_a_session_takes_a_model():
    result = converted("""
        import tensorflow as tf

        def check(sess):
            assert isinstance(sess, (tf.Session, tf.InteractiveSession))
    """)
    assert not result.errors and "(FedModel, FedModel)" in result.text


def test_single_cells_of_a_frame():
    result, namespace = (
        converted("""
        import pandas as pd

        frame = pd.DataFrame({"next": [None]}, index=["start"])
        frame.set_value("start", "next", (1, "end"))
        found = frame.get_value("start", "next")
    """),
        {},
    )
    exec(result.text, namespace)
    assert namespace["found"] == (1, "end")


@pytest.mark.tensorflow
def test_a_file_is_downloaded_once(tmp_path):
    from keras_support.data import download_once

    source = tmp_path / "source.txt"
    for text in ("first", "second"):
        source.write_text(text)
        path = download_once("rows.txt", str(tmp_path / "data"), source.as_uri())
        assert Path(path).read_text() == "first"
