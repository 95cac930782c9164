"""Which form a Session model takes. `test_numbers` runs these forms against TF1's numbers."""

import re
from pathlib import Path

import pytest

from tests.harness.converting import converted

START = """\
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
y = tf.placeholder(tf.float32, [None, 1])
w = tf.Variable([[1.0], [2.0]])
out = tf.matmul(x, w)
loss = tf.reduce_mean((out - y) ** 2)
"""
UPDATE = "train_op = tf.train.AdamOptimizer(0.1).minimize(loss)\n"
RUN = "sess = tf.Session()\nsess.run(train_op, {x: a, y: b})\n"


def notes(result):
    return [each.message for each in result.findings if each.code == "TFM812"]


def test_the_recorded_programs_cover_the_lifted_forms():
    files = Path(__file__).with_name("legacy").glob("*.py")
    wanted = [path for path in files if path.stem.startswith(("lifted", "same_start"))]
    result = converted({path.name: path.read_text() for path in wanted})
    assert not notes(result) and not result.errors
    for text in (
        "class LiftedScriptModel(StepModel):",
        "class Scorer(StepModel):",
        "class ScoreModel(Scorer):",
        "class Rivals(StepModel):",
        "        self.trace_steps()\n        self.saver = WeightSaver(self)\n",
    ):
        assert text in result.text
    assert not re.search(r"\bs = |\.parts|feed=|_, |_\d\(", result.files["lifted_classes.py"])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (f"{UPDATE}{RUN}sess.run(loss, feed_for(x, y))", "put together at run time"),
        (f"{UPDATE}{RUN}sess.run(loss, {{out: a, y: b}})", "`out` is fed"),
        (f"{UPDATE}{RUN}show(out)", "`out` is used outside the steps"),
        (f"{UPDATE}{RUN}print(sess.run(out * scale(), {{x: a}}))", "adds to the graph"),
        (f"terms = [loss]\nfirst = [terms]\nterms.append(w)\n{UPDATE}{RUN}", "`terms` changes"),
        (
            "p = tf.layers.dense(out, 1)\nq = tf.layers.dense(out, 1)\nr = tf.layers.dense(p, 1)\n"
            f"{UPDATE}{RUN}print(sess.run(r, {{x: a}}), sess.run(q, {{x: a}}))",
            "another order",
        ),
    ],
)
def test_the_traced_form_stays_with_a_note_on_why(code, cause):
    result = converted(f"{START}{code}\n")
    assert [cause in each for each in notes(result)] == [True]
    assert "class MainModel(FedModel):\n    def __init__(self):" in result.text
    assert not re.search(r"\.parts|return dict|extend|@traced", result.text)


def test_a_traced_step_takes_a_known_feed_as_arguments():
    text = converted(f"{START}{UPDATE}{RUN}show(out)\n").text
    step = "take_inputs({self.x: x, self.y: y})\n        run_updates(self.train_op)\n"
    assert step in text and "\nmodel.train_batch(a, b)\n" in text


def test_an_update_that_a_step_may_not_want_is_left_to_run_updates():
    code = """\
optimizer = tf.train.AdamOptimizer(0.1)
updates = {"all": optimizer.minimize(loss), "half": optimizer.minimize(loss / 2)}
train_op = updates["half"]
"""
    text = converted(START + code + RUN).text
    assert "(StepModel)" in text and "run_updates(train_op)" in text
    assert "self.optimizer" not in text  # As an attribute, it would make both.


def test_steps_that_differ_are_named_after_their_results():
    runs = "_, v = sess.run([train_op, loss], {x: a, y: b})\nsess.run(train_op, {y: b, x: a})\n"
    text = converted(START + UPDATE + RUN + runs).text
    assert {*re.findall(r"def (train\w+)", text)} == {"train_batch", "train_batch_with_loss"}
    assert "\nv = model.train_batch_with_loss(a, b)\nmodel.train_batch(y=b, x=a)\n" in text


def test_a_result_that_is_read_keeps_its_place():
    text = converted(
        f"{START}{UPDATE}{RUN}_, v = sess.run([out, loss], {{x: a, y: b}})\nf(_)\n"
    ).text
    assert "\n_, v = model.eval_out_and_loss(a, b)\n" in text


def test_a_late_stretch_joins_the_model_only_if_it_computes_the_same_there():
    late = "size = tf.reduce_sum(out) * {}\nprint(size.eval({{x: a}}))\n"
    assert "tracing" not in converted(START + UPDATE + RUN + late.format(2)).text
    text = converted(f"{START}{UPDATE}{RUN}k = count()\n{late.format('k')}").text
    assert "k = count()\nwith model.tracing():\n    size = tf.reduce_sum(model.out) * k" in text


def test_a_saver_that_precedes_the_optimizer_does_not_get_its_slots():
    text = converted(f"{START}saver = tf.train.Saver()\n{UPDATE}{RUN}saver.save(sess, 'm')\n").text
    assert "WeightSaver(model)" not in text
    assert text.index("WeightSaver()") < text.index(".minimize(")


def test_blocks_that_opened_a_graph_and_a_session_are_dissolved():
    text = converted(
        """\
        import tensorflow as tf

        def main():
            with tf.Graph().as_default():
                w = tf.Variable(1.0)
                with open("log") as log, tf.Session() as s:  # Now.
                    # First.
                    s.run(tf.global_variables_initializer())
                    tf.train.Saver().save(s, "m")
        """
    ).text
    assert text.count(".scope()") == 1 and " s = " not in text
    assert (
        '\n    with open("log") as log:  # Now.\n        # First.\n        model.initialize()'
        in text
    )
    assert 'WeightSaver(model).save(model, "m")' in text


OWNER = """\
import tensorflow as tf

class Net:
    def __init__(self):
        self.x = tf.placeholder(tf.float32)
        self.{} = self.x * tf.Variable(1.0)
        self.sess = {}

    def _open(self):
        config = tf.ConfigProto()
        return tf.Session(config=config)

    def use(self, rows):
        return self.sess.run(self.{}, {{self.x: rows}})

print(Net().use(1))
"""


def test_a_class_whose_names_keras_needs_holds_its_model():
    result = converted(
        OWNER.replace("return tf.Session(config=config)", "pass").format(
            "output", "tf.Session()", "output"
        )
    )
    assert "class Net:" in result.text and not result.errors
    assert ["needs the name `output`" in each for each in notes(result)] == [True]


def test_a_method_that_only_opened_the_session_goes():
    result = converted(OWNER.format("y", "self._open()", "y"))
    assert "_open" not in result.text and "class Net(StepModel):" in result.text


def test_a_model_that_reads_a_dataset_takes_its_batch_by_default():
    source = START.replace(
        START[START.index("x = ") : START.index("w = ")],
        "x, y = tf.data.Dataset.zip(rows).make_one_shot_iterator().get_next()\n",
    )
    text = converted(f"{source}{UPDATE}tf.Session().run(train_op)\n").text
    assert "def call(self, x):" in text and "def train_batch(self, x=None, y=None):" in text


def test_a_test_that_checks_its_graph_is_given_to_the_model():
    text = converted(
        """\
        import tensorflow as tf

        class NetTest(tf.test.TestCase):
            def testShape(self):
                with self.test_session():
                    y = tf.layers.dense(tf.ones([1, 2]), 3)
                    self.assertEqual(y.shape[1], 3)
                    z = tf.argmax(y, 1)
                    self.assertEqual(z.shape[0], 1)
        """
    ).text
    assert "test.assertEqual(y.shape[1], 3)" in text and "model = ShapeModel(self)" in text
    assert "self.assertEqual(model.z.shape[0], 1)" in text


def test_a_network_that_trains_itself_is_the_model():
    text = converted(
        """\
        import tensorflow as tf

        class Net(object):
            def __init__(self, width):
                self.width = width
                self.x = tf.placeholder(tf.float32, [None, 3])
                self.connect()

            def connect(self):
                self.out = tf.matmul(self.x, tf.Variable(tf.ones([3, self.width])))

            def use(self, sess, rows):
                return sess.run(self.out, {
                    self.x: rows,  # All of them.
                })

        net = Net(2)
        print(net.use(tf.Session(), [[1, 2, 3]]))
        """
    ).text
    assert "class Net(StepModel):" in text and "    model = Net(2)\n" in text
    assert "connect" not in text and "MainModel" not in text
    assert "self.eval_out(\n            rows,  # All of them.\n        )" in text


@pytest.mark.parametrize(
    ("before", "moves"),
    [
        ("", True),
        ("with tf.name_scope('head'):\n    out = out * 2\n", False),  # The next is `head_1`.
        ("first = tf.trainable_variables()[0]\n", False),
    ],
)
def test_a_weight_leaves_its_name_scope_if_its_name_and_place_are_known(before, moves):
    head = "with tf.name_scope('head'):\n    c = tf.Variable(0.0, name='c')\n    loss = loss + c\n"
    text = converted(START + before + head + UPDATE + RUN).text
    assert ("self.c = self.add_variable(0.0, name='head/c')" in text) == moves


def test_a_name_that_is_set_from_outside_counts_as_the_classes_own():
    source = OWNER.format("y", "self._open()", "y") + "net = Net()\nnet.weights = []\n"
    result = converted(source)
    assert "class Net:" in result.text and not result.errors


def test_a_print_of_a_tensor_stays_beside_it():
    text = converted(f"{START}print(out)\n{UPDATE}{RUN}").text
    assert "(StepModel)" in text and "        print(out)\n" in text


def test_a_session_that_another_method_opens_is_the_object_too():
    text = converted(
        """\
        import tensorflow as tf

        class Net:
            def __init__(self):
                self.graph = tf.Graph()
                with self.graph.as_default():
                    self.w = tf.Variable(1.0)
                self.start()

            def start(self):
                self.sess = tf.Session(graph=self.graph)
                print(self.sess.run(self.w))

        Net()
        """
    ).text
    assert "class Net(FedModel):" in text and "self.model" not in text and "self.graph" not in text


def test_a_value_of_one_model_reaches_the_constructor_of_another():
    result = converted(
        """\
        import tensorflow as tf

        def main():
            with tf.Graph().as_default() as first:
                size = int(tf.get_variable("w", [3]).shape[0])
            with tf.Graph().as_default() as second:
                v = tf.get_variable("v", [size])
            print(tf.Session(graph=second).run(v), first)
        """
    )
    assert not result.errors and "size = first.size\n" in result.text


def test_the_global_step_is_found_without_tracing():
    late = "def count(sess):\n    step = tf.train.get_or_create_global_step()\n"
    late += "    return sess.run(step)\n"
    text = converted(f"{START}{UPDATE}{RUN}{late}count(sess)\n").text
    assert "    step = model.step_counter\n" in text and "tracing" not in text


@pytest.mark.parametrize(
    ("fetched", "is_lifted"),
    [("scores[0]", True), ("scores[which]", False), ("boss.summary_op", False)],
)
def test_a_step_that_reads_a_global_is_not_traced_with_the_constructor(fetched, is_lifted):
    result = converted(f"""
        import tensorflow as tf

        x = tf.placeholder(tf.float32, [None, 3])
        loss = tf.reduce_mean(tf.layers.dense(x, 1))
        scores = [loss, 2 * loss]
        update = tf.train.AdamOptimizer().minimize(loss)
        boss = tf.train.Supervisor(logdir="logs")
        with boss.managed_session() as sess:
            for which in range(2):
                print(sess.run([update, {fetched}], {{x: load()}}))
    """)
    assert ("(StepModel)" in result.text) == is_lifted


AROUND_GRAPHS = """
import tensorflow as tf
slim = tf.contrib.slim

found = []
with {}:
    for size in (2, 3):
        with tf.Graph().as_default(), tf.Session() as sess:
            first = slim.fully_connected(tf.ones([1, 4]), size, scope="a")
            tf.get_variable_scope().reuse_variables()
            second = slim.fully_connected(tf.ones([1, 4]), size, scope="a")
            sess.run(tf.global_variables_initializer())
            found.append(sess.run(first + second).tolist())
"""


@pytest.mark.tensorflow
def test_each_graph_inside_an_arg_scope_gets_its_defaults_and_its_own_weights():
    head = "slim.arg_scope([slim.fully_connected], weights_initializer=tf.ones_initializer())"
    result, space = converted(AROUND_GRAPHS.format(head)), {"__name__": "around"}
    assert not result.errors
    exec(result.text, space)
    assert space["found"] == [[[8, 8]], [[8, 8, 8]]]


def test_a_graph_inside_the_scope_of_another_is_work():
    result = converted(AROUND_GRAPHS.format("tf.variable_scope('outer')"))
    assert any("holds the code of another" in each.message for each in result.errors)
