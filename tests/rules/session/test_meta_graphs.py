"""Programs that import a meta graph print what TensorFlow 1.15 printed, whoever saved it.

`run_programs.py legacy/meta_graphs SCRATCH saving importing`, under TensorFlow 1.15, prints
`expected.json`, and leaves in SCRATCH the files of `saved_by_tf1.tar.gz`.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, assert_close, results
from tests.rules.session.test_conversion import GRAPH

HERE = Path(__file__).parent
LEGACY = HERE / "legacy/meta_graphs"
EXPECTED = json.loads((LEGACY / "expected.json").read_text())
IMPORT = "saver = tf.train.import_meta_graph('model.meta')\n"


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("names", "workers"),
    [
        pytest.param(["importing"], 1, id="saved by TF1"),
        pytest.param(["importing"], 2, id="saved by TF1, two workers", marks=pytest.mark.sweep),
        pytest.param(list(EXPECTED), 1, id="saved here", marks=pytest.mark.sweep),
        pytest.param(list(EXPECTED), 2, id="saved here, two workers", marks=pytest.mark.sweep),
    ],
)
def test_an_imported_graph_predicts_trains_and_is_extended(tmp_path, names, workers):
    conversion = converted({f"{x}.py": (LEGACY / f"{x}.py").read_text() for x in names})
    assert not conversion.errors
    for name, text in conversion.files.items():
        (tmp_path / name).write_text(text)
    add_support(tmp_path)
    if "saving" not in names:
        shutil.unpack_archive(LEGACY / "saved_by_tf1.tar.gz", tmp_path)
    command = [HERE / "run_programs.py", tmp_path, tmp_path, *names]
    for printed in results(tmp_path, command, workers=workers, timeout=300):
        assert not isinstance(printed["importing"], str), printed["importing"]
        assert_close({x: printed[x] for x in names}, {x: EXPECTED[x] for x in names})


def test_a_made_up_name_is_work_only_where_converted_code_saves_the_graph():
    use = f"{IMPORT}with tf.Session() as other:\n    print(other.run('add_1:0'))\n"
    assert not converted(f"import tensorflow as tf\n{use}").errors
    save = "with tf.Session() as sess:\n    tf.train.Saver().save(sess, 'model')\n"
    errors = converted(f"{GRAPH}{save}tf.reset_default_graph()\n{use}").errors
    assert [each.code for each in errors] == ["TFM802"]


def test_the_graph_of_an_estimator_is_work():
    source = f"""\
import tensorflow as tf

def train(columns, input_fn):
    tf.estimator.LinearRegressor(columns, "out").train(input_fn)

def load():
    {IMPORT}    with tf.Session() as sess:
        saver.restore(sess, "model")
"""
    assert ["holds no graph" in each.message for each in converted(source).errors] == [True]


def test_names_in_a_comprehension_are_looked_up():
    fetch = "names = [v.name for v in tf.global_variables()]\ntf.Session().run(names)\n"
    assert ".find(" in converted(GRAPH + fetch).text


def test_each_of_several_graphs_gives_its_collections():
    block = f"""\
with tf.Graph().as_default() as graph, tf.Session() as sess:
    {IMPORT}    saver.restore(sess=sess, save_path="model")
    print(sess.run(graph.get_collection("scores")))
"""
    result = converted(f"import tensorflow as tf\n{block}{block.replace('scores', 'loss')}")
    assert not result.errors
    assert result.text.count(" get_collection(") == 2 and "sess=" not in result.text


def test_a_frozen_graph_may_take_the_name_of_the_whole_one():
    source = f"""\
import tensorflow as tf
{IMPORT}with tf.Session() as sess:
    stored = tf.get_default_graph().as_graph_def()
    stored = tf.graph_util.convert_variables_to_constants(sess, stored, ["add_1"])
"""
    result = converted(source)
    assert not result.errors and "freeze(" in result.text
