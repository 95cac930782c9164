"""What today's libraries would compute otherwise with no error keeps its meaning, or is work."""

import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest

from tests.harness.converting import converted
from tfmigrate.project.sources import parse_source

TESTS = Path(__file__).parents[1]
TABLE = "import io, pandas as pd, tensorflow as tf\nf = io.StringIO('a,b\\nNone,1\\nNA,?\\n,2')\n"


def run(source):
    result, namespace = converted(source), {}
    assert not result.errors
    exec(result.text, namespace)
    return namespace


@pytest.mark.parametrize(
    ("call", "missing"),
    [
        ("read_csv(f)", [2, 0]),
        ("read_table(f, sep=',', na_values='?')", [2, 1]),
        ("read_csv(f, **dict(na_values=['?', 'None']))", [3, 1]),
        ("concat(map(pd.read_csv, [f]))", [2, 0]),
        ("concat([{'csv': pd.read_table}['csv'](f, sep=',', na_values='?')])", [2, 1]),
        ("read_csv(f, na_values=['?'], keep_default_na=bool(0))", [0, 1]),
    ],
)
def test_none_is_a_text_in_a_table(call, missing):
    assert run(f"{TABLE}x = pd.{call}\n")["x"].isna().sum().tolist() == missing


def test_missing_values_by_column_are_work_and_later_code_stays():
    assert converted(f"{TABLE}pd.read_csv(f, na_values={{'b': '?'}})\n").errors
    assert "read_csv(f)" in converted(f"{TABLE}tf.compat.v1.log(pd.read_csv(f))\n", "2.15").text


def test_orders_floats_and_bytes_are_those_of_python2(workspace):
    original = TESTS / "legacy/python2_orders.py"
    workspace.write({"main.py": original.read_text()}).convert()
    printed = subprocess.check_output([sys.executable, "-B", "main.py"], cwd=workspace.root)
    assert printed.decode() == original.with_suffix(".txt").read_text()
    workspace.convert("--check")


@pytest.mark.parametrize(
    ("code", "is_work"),
    [("a = 'äö'\nn = len(a)", True), ("x = 'äö'[:2]", True), ("len(u'äö'), 'äö' + a", False)],
)
def test_a_text_that_python2_counted_in_bytes(code, is_work):
    findings = parse_source(PurePosixPath("a.py"), f"print 0\n{code}\n".encode()).findings
    assert ("TFM016" in [each.code for each in findings]) == is_work


FROZEN = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 2], name="x")
y = tf.nn.softmax(tf.add(x, tf.Variable(1.0), name="sub") + 1 + 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, {})
"""


@pytest.mark.parametrize(
    ("names", "is_work"),
    [("['add_1']", True), ("'sub,add'.split(',')", True), ("['Softmax', 'sub']", False)],
)
def test_freezing_by_a_name_that_another_op_may_have(names, is_work):
    assert ("TFM802" in converted(FROZEN.format(names)).codes) == is_work


@pytest.mark.tensorflow
def test_a_typed_name_whose_meaning_changed_is_refused():
    source = "import tensorflow as tf\ndef make(argv):\n    return eval(argv[1]), tf.log(1.0)\n"
    make = run(source)["make"]
    assert make([0, "tf.nn.relu(-len(argv))"])[0] == 0
    with pytest.raises(AttributeError, match=r"tf\.nn\.dropout no longer means"):
        make([0, "tf.nn.dropout([1.0], 0.9)"])


SUPERVISED = """
import tensorflow as tf

def main(folder):
    x = tf.data.Dataset.range(5).make_one_shot_iterator().get_next()
    step = tf.train.get_or_create_global_step()
    update = tf.assign_add(step, x + 1)
    tf.summary.scalar("x", x)
    with tf.train.Supervisor(logdir=folder{}).managed_session() as sess:
        sess.run(step)
        return [sess.run(update) for _ in range(3)]
"""


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("option", "written"),
    [("", [0]), (", save_summaries_secs=1e-9", [0, 1, 2]), (", summary_op=None", [])],
)
def test_a_supervisor_writes_summaries_and_uses_up_no_batch(tmp_path, option, written):
    import tensorflow as tf

    assert run(SUPERVISED.format(option))["main"](str(tmp_path)) == [1, 3, 6]
    files = map(str, tmp_path.glob("events*"))
    events = [x for file in files for x in tf.compat.v1.train.summary_iterator(file)]
    assert [each.simple_value for x in events for each in x.summary.value] == written


@pytest.mark.tensorflow
def test_summaries_that_no_step_reads_the_input_of_are_written_at_the_end(tmp_path):
    import tensorflow as tf

    source = SUPERVISED.format("").replace("(step, x + 1)", "(step, 1)")
    assert run(source)["main"](str(tmp_path)) == [1, 2, 3]
    files = map(str, tmp_path.glob("events*"))
    events = [x for file in files for x in tf.compat.v1.train.summary_iterator(file)]
    assert [(x.step, each.tag) for x in events for each in x.summary.value] == [(3, "x")]


COLLECTED = """
import tensorflow as tf

def main():
    x = tf.placeholder(tf.float32, [None])
    seen, other = tf.Variable(0.0, trainable=False), tf.Variable(0.0, trainable=False)
    mean, update = tf.metrics.mean(x)
    with tf.name_scope("tower"):
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_add(seen, 1.0))
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, update)
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, other.assign(5.0))
    loss = tf.reduce_mean(tf.Variable(1.0) * x)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS{})):
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        sess.run(train_op, {{x: [3.0]}})
        sess.run(loss, {{x: [1.0]}})
        return sess.run([seen, mean, other])
"""
UNREAD = """
import tensorflow as tf

def model_fn(features, labels, mode):
    seen = tf.get_variable("seen", [], trainable=False)
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_add(seen, 1.0))
    loss = tf.reduce_mean(tf.get_variable("w", []) * features * seen)
    with tf.control_dependencies({}):
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

tf.estimator.Estimator(model_fn).train(lambda: tf.data.Dataset.from_tensors(1.0).batch(1))
"""


@pytest.mark.tensorflow
@pytest.mark.parametrize(("scope", "values"), [("", [1, 3, 5]), (", 'tower'", [1, 3, 0])])
def test_updates_that_a_session_program_collects_by_hand_run(scope, values):
    assert run(COLLECTED.format(scope))["main"]() == values


def test_a_collected_update_that_an_estimator_never_ran_is_work():
    assert "TFM303" in converted(UNREAD.format("[]")).codes
    assert not converted(UNREAD.format("tf.get_collection(tf.GraphKeys.UPDATE_OPS)")).errors


PENALIZED = """
import tensorflow as tf

def main():
    x = tf.constant([-1.0, 0.0, 2.0])
    slopes = tf.gradients(tf.keras.activations.elu(x, alpha=1.0), x)[0]
    curvature = tf.gradients(slopes, x)[0]
    with tf.Session() as sess:
        return sess.run(curvature)
"""


@pytest.mark.tensorflow
def test_the_elu_of_keras_keeps_its_second_derivative():
    assert run(PENALIZED)["main"]() == pytest.approx([0.36787945, 0, 0])  # As 1.15.5 gives.


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["logged", pytest.param("mirrored", marks=pytest.mark.sweep)])
def test_a_logged_metric_counts_the_steps_that_fetched_it(workspace, name):
    original = TESTS / f"legacy/{name}_metrics.py"
    halved = original.read_text().replace("batch(4)", "batch(2)")  # For each of two replicas.
    workspace.write({"main.py": halved}).convert()
    command = [sys.executable, TESTS / "harness/on_logical_cpus.py", "2", "main.py"]
    printed = subprocess.check_output(command, cwd=workspace.root, timeout=120)
    assert printed.decode() == original.with_suffix(".txt").read_text()
