"""What programs took from the corners of TF1: it converts where it runs, and else is work."""

import pytest

from tests.harness.converting import converted

PROGRAM = """\
import os
import numpy as np
import tensorflow as tf
{top}
def input_fn():
    data = tf.data.Dataset.from_tensor_slices((np.ones((8, 3), "f"), np.ones(8, "i")))
    {reading}
    return data.batch(4)
def model_fn(features, labels, mode):
    hooks = []
    logits = tf.layers.dense(features, 2, tf.nn.relu)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    optimizer = tf.train.GradientDescentOptimizer(0.0)
    {model}
    train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=hooks)
estimator = tf.estimator.Estimator(model_fn, "run")
estimator.train(input_fn{hooks})
{end}
"""
SWITCHES = """\
from tensorflow.python.util import deprecation
deprecation._PRINT_DEPRECATION_WARNINGS = False
try:
    from tensorflow.python.util import module_wrapper as deprecation
except ImportError:
    from tensorflow.python.util import deprecation_wrapper as deprecation
deprecation._PER_MODULE_WARNING_LIMIT = 0
if type(tf.contrib) != type(tf):
    tf.contrib._warning = None
tf.logging._logger.propagate = False
"""
SHARDS = "from tensorflow.contrib.tpu.python.tpu import tpu_function"
LOGGER = "def log(names):\n    return tf.train.LoggingTensorHook(names, every_n_iter=1)"


def program(**parts):
    return converted(
        PROGRAM.format(**dict.fromkeys("top reading model hooks end".split(), "") | parts)
    )


def test_switches_for_warnings_go_with_their_imports():
    result = program(top=SWITCHES)
    assert not result.errors and "deprecation" not in result.text and "_warning" not in result.text
    assert "tf.get_logger().propagate = False" in result.text


def test_an_attribute_of_the_same_name_stays():
    assert "os._warning = None" in program(top="os._warning = None").text


def test_a_legacy_class_in_an_annotation_is_not_evaluated():
    top = "def f(a: tf.ConfigProto, b: tf.Tensor) -> list[tf.estimator.TrainSpec]:\n    pass"
    result = program(top=top)
    assert not result.errors
    assert '(a: "tf.ConfigProto", b: tf.Tensor) -> "list[tf.estimator.TrainSpec]"' in result.text


@pytest.mark.parametrize(("test", "is_clear"), [("count > 1", True), ("hooks == []", False)])
def test_a_sum_over_cores_is_dead_only_in_a_branch_for_them(test, is_clear):
    model = "count = tpu_function.get_tpu_context().number_of_shards or 1\n    "
    model += f"if {test}:\n        loss = tf.contrib.tpu.cross_replica_sum(loss)"
    assert (not program(top=SHARDS, model=model).errors) == is_clear


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"top": "from bert import modeling\nprint(modeling.BertModel)"}, "bert.modeling needs"),
        (
            {"top": "from tensorboard import summary", "model": "summary.pr_curve('a', 1, 1)"},
            "pr_curve needs",
        ),
        ({"reading": "tf.add_to_collection('words', 1)"}, "an input function adds"),
        ({"reading": "data = data.skip(tf.train.get_global_step())"}, "an input function reads"),
        (
            {"top": LOGGER, "reading": "tf.identity(1, 'first')", "hooks": ", [log(['first'])]"},
            "'first', which this hook logs",
        ),
        ({"end": "tf.summary.FileWriter('run').add_summary(os.last)"}, "a plain value now"),
    ],
)
def test_what_would_crash_is_work(parts, words):
    assert words in " ".join(each.message for each in program(**parts).errors)


def test_the_default_saver_governs_the_checkpoints():
    result = program(
        model="tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver(max_to_keep=2))"
    )
    assert not result.errors and "Startup(saver=StoredWeights(max_to_keep=2))" in result.text


def test_the_projects_own_copy_of_a_package_is_converted():
    files = {"main.py": "from bert import modeling\n", "bert/modeling.py": "import tensorflow\n"}
    assert not converted(files).errors


def test_a_penalty_of_an_estimator_is_none_of_a_sessions_business():
    coder = """
        import tensorflow as tf
        def decoder():
            x = tf.placeholder(tf.float32)
            return tf.Session().run(x * tf.Variable(1.0), {x: 1})
        for _ in range(2):
            decoder()
    """
    model = "for each in tf.trainable_variables():\n        loss += tf.nn.l2_loss(each)"
    parts = dict.fromkeys("reading hooks end".split(), "")
    files = {
        "main.py": PROGRAM.format(top="import shared", model=model, **parts),
        "shared.py": "A = 1\n",
    }
    assert not converted(files | {"coder.py": f"\n        import shared{coder}"}).errors


RUN = """
writer = tf.summary.FileWriterCache.get("scores")
writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="score", simple_value=2.0)]), 1)
writer.flush()
steps = private._load_global_step_from_checkpoint_dir
print("steps", steps("run"), steps("none"))
path = estimator.latest_checkpoint()
inspect_checkpoint.print_tensors_in_checkpoint_file(path, "dense/bias", False)
"""
RECORDING = """\
tf.train.warm_start("old", ".*bias", var_name_to_prev_var_name={"dense/bias": "b"})
    tf.identity(loss, "train/cost")
    tf.contrib.layers.summarize_activation(logits)
    tf.contrib.layers.summarize_tensors(tf.trainable_variables())
    tf.contrib.training.add_gradients_summaries(optimizer.compute_gradients(loss))
    merged = tf.summary.merge_all()
    writer = tf.summary.FileWriter("more")
    hooks.append(tf.train.SummarySaverHook(1, summary_writer=writer, summary_op=merged))
"""
IMPORTS = """\
from tensorflow.python.estimator import estimator as private
from tensorflow.python.tools import inspect_checkpoint
"""


@pytest.mark.tensorflow
def test_summaries_and_checkpoints_when_run(tmp_path, monkeypatch, capsys):
    import tensorflow as tf

    from keras_support.data import read_events

    monkeypatch.chdir(tmp_path)
    tf.raw_ops.SaveV2(prefix="old", tensor_names=["b"], shape_and_slices=[""], tensors=[[3.0, 4.0]])
    hooks = ", [log(['outer/train/cost'])]"
    result = program(top=IMPORTS + LOGGER, model=RECORDING, hooks=hooks, end=RUN)
    assert not result.errors
    exec(result.text.replace("import keras_support.same_data", "#"), {})

    def tags(folder):
        events = (x for file in (tmp_path / folder).glob("events*") for x in read_events(file))
        return {value.tag for event in events for value in event.summary.value}

    printed = capsys.readouterr().out
    assert "steps 2 0" in printed and "[3. 4.]\n# Total number of params: 9" in printed
    assert tags("scores") == {"score"}
    assert {"dense/kernel_summary", "dense/bias_gradient_norm"} < tags("more")
    assert any(tag.endswith("Relu/zeros") for tag in tags("more"))


@pytest.mark.tensorflow
def test_a_trimmed_graph_keeps_its_loops():
    import tensorflow as tf

    from keras_support.v1 import graph_tools

    def compute(raw):
        x = tf.add(raw, 100.0, name="x")
        tf.negative(x, name="unused")
        passed = tf.debugging.check_numerics(tf.identity(x), "x")
        return tf.identity(tf.map_fn(lambda each: each * 2, passed), name="y")

    whole = tf.function(compute, autograph=False).get_concrete_function(tf.TensorSpec([2])).graph
    kind = tf.float32.as_datatype_enum
    graph = graph_tools.optimize_for_inference(whole.as_graph_def(), ["x"], ["y"], [kind])
    assert {"raw", "unused", "Identity"}.isdisjoint(node.name for node in graph.node)
    run = tf.function(lambda x: tf.import_graph_def(graph, {"x:0": x}, ["y:0"])[0], autograph=False)
    assert run(tf.constant([1.0, 2.0])).numpy().tolist() == [2.0, 4.0]
