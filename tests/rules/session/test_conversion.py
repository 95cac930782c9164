"""The form that Session programs take, and what is reported or left alone."""

import pytest

from tests.harness.converting import converted

GRAPH = """\
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([[1.0], [2.0]])
loss = tf.reduce_mean(tf.matmul(x, w))
train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
"""


def test_a_script_becomes_a_model_class_with_named_steps():
    result = converted(
        GRAPH
        + """\
init = tf.global_variables_initializer()
with tf.Session() as sess:
    sess.run(init)
    for batch in [[[1, 2]]]:
        # One step.
        _, value = sess.run([train_op, loss], feed_dict={x: batch})
    print(loss.eval({x: batch}))
"""
    )
    assert not result.errors
    for line in (
        "class MainModel(StepModel):",
        "    def call(self, x):\n        return tf.reduce_mean(tf.matmul(x, self.w))\n",
        "        loss = self(x)\n        self.optimizer.minimize(loss)\n        return loss\n",
        "\nmodel.initialize()\n",
        "    # One step.\n    value = model.train_batch(batch)",
        "\nprint(model.eval_loss(batch))",
    ):
        assert line in result.text.replace('"', "'")
    assert "sess" not in result.text and "init =" not in result.text


def test_code_stays_in_place_when_a_function_reads_its_globals():
    result = converted(
        """\
        import tensorflow as tf

        def network():
            return x * 2

        x = tf.placeholder(tf.float32)
        y = network()
        print(tf.Session().run(y, {x: 1}))
        """
    )
    assert "with model.tracing():\n    x = model_input(tf.float32)\n" in result.text


def test_a_function_that_extends_the_graph_is_given_the_model():
    result = converted(
        """\
        import tensorflow as tf

        def fit(loss, rate=(0.1), **options):
            step = tf.train.GradientDescentOptimizer(rate).minimize(loss)
            with tf.Session() as sess:
                sess.run(step)

        def main():
            w = tf.Variable(1.0); fit(w,)
        """
    )
    assert "def fit(loss, rate=(0.1), *, model, **options):" in result.text
    assert "model=model)" in result.text


def test_a_name_of_the_program_is_never_taken_for_the_model():
    result = converted(GRAPH + "model = 'linear'\nsess = tf.Session()\nsess.run(w)\nprint(model)\n")
    assert "keras_model = MainModel()" in result.text and "print(model)" in result.text


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("TFM802", "sess.run('Mean:0', {x: [[1, 2]]})"),
        ("TFM802", "t = sess.graph.get_tensor_by_name('Mean:0')"),
        ("TFM802", "print(sess.graph)"),
        ("TFM805", "q = tf.FIFOQueue(3, tf.float32); y = tf.cond(w > 0, q.dequeue, lambda: 0.0)"),
        ("TFM805", "tf.train.add_queue_runner(runner_of_another_library())"),
    ],
)
def test_what_needs_a_graph_gets_a_todo_on_its_line(code, line):
    result = converted(f"{GRAPH}sess = tf.Session()\nsess.run(w)\n{line}\n")
    assert [(each.code, each.line) for each in result.errors] == [(code, 9)]
    assert result.text.count("TODO(tfmigrate") == 1


@pytest.mark.parametrize(
    ("code", "reported"),
    [
        ("with tf.Session() as a, tf.Session() as b:\n    a.run(w)\n", True),
        ("a = tf.Session()\nb = tf.Session()\na.run(train_op)\nb.run(w)\n", True),
        ("a = tf.Session()\na.run(train_op)\nb = tf.Session()\nb.run(w)\na.close()\n", False),
    ],
)
def test_sessions_that_are_open_together_are_reported(code, reported):
    assert ("TFM806" in converted(GRAPH + code).codes) == reported


def test_a_loop_is_reported_as_undivided_and_a_sparse_input_is_not():
    for value, reported in ("sparse_placeholder(tf.float32)", False), ("map_fn(tf.abs, x)", True):
        codes = converted(f"{GRAPH}s = tf.{value}\ntf.Session().run(s)\n").codes
        assert ("TFM801" in codes) == reported


def test_other_objects_keep_their_run_and_eval():
    result = converted(
        GRAPH
        + """\
import pandas, subprocess
class Job:
    def run(self): ...
Job().run(), subprocess.run([]), pandas.DataFrame().eval("a + b")
tf.Session().run(w)
"""
    )
    assert (
        'Job().run(), on_chief(subprocess.run, []), pandas.DataFrame().eval("a + b")' in result.text
    )


def test_workers_draw_and_create_variables_alike():
    result = converted(
        GRAPH
        + """\
import numpy as np
rng = np.random.RandomState()
biases = [tf.get_variable(name, [1]) for name in {"p", "q"}]
tf.Session().run(train_op, {x: rng.randn(4, 2)})
"""
    )
    assert "import keras_support.same_data " in result.text
    assert 'for name in sorted({"p", "q"})' in result.text


def test_a_step_that_reads_local_variables_is_defined_beside_them():
    result = converted(
        GRAPH
        + """\
def fit(sess, extra):
    fetches = {"loss": loss}
    fetches.update(extra)
    for batch in range(2):
        sess.run(fetches)
    listed = [loss, train_op]
    return sess.run(listed)
fit(tf.Session(), {})
"""
    )
    assert "    def run_fetches():\n        run_updates(fetches)\n\n    for batch" in result.text
    assert "listed" not in result.text and "return train_batch()" in result.text


def test_a_number_returned_beside_a_tensor_does_not_make_the_loop_graph_code():
    result = converted(
        """\
        import tensorflow as tf

        def inputs():
            return tf.random_normal([2]), 5

        x, count = inputs()
        sess = tf.Session()
        for step in range(count + 1):
            sess.run(x)
        """
    )
    assert "\nfor step in range(model.count + 1):\n    model.run_x()" in result.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("found = os.path.exists(path + '.meta')", "os.path.exists(path + '.index')"),
        ("if not os.path.isdir(path): os.mkdir(path)", "on_chief(os.mkdir, path)"),
        ("print(tf.train.get_global_step())", "print(None)"),
        ("tf.train.Saver().save(sess._sess._sess, path)", ".save(model, path)"),
    ],
)
def test_habits_that_would_now_go_wrong(old, new):
    result = converted(f"import os\n{GRAPH}sess = tf.Session()\nsess.run(w)\npath = 'm'\n{old}\n")
    assert new in result.text.replace('"', "'") and not result.errors


def test_other_mentions_of_a_meta_file_are_reported():
    assert "suffix = '.meta'" in converted(f"{GRAPH}tf.Session().run(w)\nsuffix = '.meta'\n").text


def test_options_that_are_kept_and_passed_on_go():
    result = converted(
        GRAPH
        + """\
class Job:
    def __init__(self):
        self.config = tf.ConfigProto(gpu_options=tf.GPUOptions())
        self.config.gpu_options.allow_growth = True
tf.Session(config=Job().config).run(w)
"""
    )
    assert "self.config = None" in result.text and "allow_growth" not in result.text
    assert "TFM803" in result.codes and not result.errors


def test_memory_growth_is_set_before_the_strategy():
    options = "config = tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True))\n"
    text = converted(f"{GRAPH}{options}tf.Session(config=config).run(train_op)\n").text
    assert text.index("\ngrow_gpu_memory()\n") < text.index("multi_worker_strategy()")
    assert "ConfigProto" not in text


def test_memory_growth_is_imported_before_it_is_set():
    source = "import tensorflow as tf\n\nimport horovod.tensorflow.keras as hvd\n\nhvd.init()\n"
    text = converted(f"{source}run(tf.GPUOptions(allow_growth=True))\n").text
    assert text.index("import grow_gpu_memory") < text.index("\ngrow_gpu_memory()\n")


@pytest.mark.parametrize("use", ["Trainer(config).run()", "seen[config] = 1", "make(config).x = 1"])
def test_a_statement_that_only_mentions_a_config_stays(use):
    text = converted(f"import tensorflow as tf\nconfig = tf.ConfigProto()\n{use}\n").text
    assert use in text and "config =" in text
