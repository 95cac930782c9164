"""Which sessions need no model. `legacy/no_weights.py` and `assigned.py` test the numbers."""

import textwrap

import pytest

from tests.harness.converting import converted

HEAD = "import time\n\nimport numpy as np\nimport tensorflow as tf\n\n"
TESTS = """\
import tensorflow as tf

def doubled(x):
    return tf.multiply(x, 2)

class OpsTest(tf.test.TestCase):
    def setUp(self):
        self.x = tf.constant([1.0])

    def test_run(self):
        with self.test_session() as sess:
            # Twice one.
            self.assertAllClose(sess.run(doubled(self.x)), [2])

    def test_eval(self):
        with tf.Graph().as_default(), self.cached_session():
            self.assertAllClose(doubled(self.x).eval(), self.evaluate(self.x + 1))
"""


def script(code):
    return converted(HEAD + textwrap.dedent(code))


def test_a_check_in_a_test_stays_one_line():
    text = converted(TESTS).text
    assert "keras_support" not in text and "contextlib" not in text
    assert text.endswith(
        """\
    def test_run(self):
        # Twice one.
        self.assertAllClose(doubled(self.x).numpy(), [2])

    def test_eval(self):
        self.assertAllClose(doubled(self.x).numpy(), self.evaluate(self.x + 1))
"""
    )


CHECKER = """
    def check(self, x):
        with self.test_session() as sess:
            self.assertAllEqual(sess.run(x), sess.run(x))

    def test_check(self):
        self.check(doubled(tf.ones([])))
"""


@pytest.mark.parametrize("more", ["", "tf.random_normal([])", "tf.Variable(1)"])
def test_a_helper_that_is_given_tensors_goes_with_all_its_callers(more):
    caller = f"\n    def test_more(self):\n        self.check({more})\n" if more else ""
    text = converted(TESTS + CHECKER + caller).text
    assert ("assertAllEqual(x.numpy(), x.numpy())" in text) == (not more)


def test_a_feed_that_is_made_just_before_its_run_moves_into_it():
    code = "a = np.ones(2)\nx = tf.placeholder('float', a.shape)\ny = x + 1\nfeed = {x: a}\n"
    text = script(f"{code}print(tf.Session().run(y, feed))\n").text
    assert "feed" not in text and "print(compute_y(x=a).numpy())" in text


def test_only_the_test_with_weights_gets_a_model():
    result = converted(
        TESTS
        + """
    def test_weights(self):
        y = doubled(tf.Variable(1.0))
        with self.test_session() as sess:
            sess.run(tf.global_variables_initializer())
            self.assertEqual(y.eval(), 2)
"""
    )
    assert result.text.count(".numpy()") == 2 and "multi_worker_strategy" in result.text
    assert not result.errors and "TFM830" not in result.codes


def test_a_test_that_evaluates_weights_without_a_session_keeps_the_models_of_its_file():
    code = "\n    def test_weights(self):\n        print(self.evaluate(tf.Variable(1.0) + 1))\n"
    assert ".numpy()" not in converted(TESTS + code).text


def test_placeholders_become_arguments():
    text = script(
        """\
        # The inputs.
        x = tf.placeholder(tf.float32, [None])
        n = tf.placeholder(tf.int32)
        top = tf.reduce_max(x[:n])  # The largest.
        sess = tf.Session(config=tf.ConfigProto())
        for size in sizes:
            print(sess.run(top, {n: size, x: [1, 2]}))
        """
    ).text
    assert "# The inputs.\n@tf.function(" in text and "ConfigProto" not in text
    assert "def compute_top(x, n):\n    return tf.reduce_max(x[:n])  # The largest.\n" in text
    assert "    print(compute_top(n=np.asarray(size), x=[1, 2]).numpy())" in text


def test_a_draw_that_is_run_once_stays_where_it_is():
    text = script("x = tf.random_normal([2])\nwith tf.Session():\n    print(x.eval())\n").text
    assert text.endswith("x = tf.random.normal([2])\nprint(x.numpy())\n")


@pytest.mark.parametrize(
    "fetched",
    ["tf.nn.top_k([1, 2])", "tf.svd([[1.0]])", "tf.string_split(['a b'])", "[tf.ones([])]"],
)
def test_what_is_no_single_dense_tensor_has_no_numpy_method(fetched):
    assert "print(to_numpy(" in script(f"print(tf.Session().run({fetched}))\n").text


FED = "x = tf.placeholder(tf.float32)\n"
KEPT = {
    "has a seed": "print(sess.run(tf.random_uniform([], 0, 1, tf.float32, 7)))",
    "it uses tf.py_func": "print(sess.run(tf.py_func(print, [], tf.int32)))",
    "`get_next` does": "print(sess.run(tf.data.make_one_shot_iterator(rows).get_next()))",
    "may time its runs": "y = tf.ones([])\nt = time.time()\nprint(sess.run(y), time.time() - t)",
    "catches errors": "y = tf.ones([])\ntry:\n    print(sess.run(y))\nexcept Exception:\n    raise",
    "for its `name`": "y = tf.ones([])\nprint(sess.run(y), y.name)",
    "made for its effect": "sess.run(tf.ones([]))",
    "handed on": "print(sess.run(tf.ones([])), sess)",
    "fetches is not known": "print(sess.run([tf.ones([], name='y'), 'y:0']))",
    "fed something else": "y = tf.ones([])\nprint(sess.run(y + 1, {y: 2}))",
    "serves several fetches": "y = tf.random_normal([])\nprint(sess.run(y), sess.run(y + 1))",
    "used elsewhere": "ys = []\nys.append(tf.random_normal([]))\nprint(sess.run(ys), sess.run(ys))",
    "`k` may change": f"{FED}for k in range(2):\n    print(sess.run(x * k, {{x: 1}}))",
    "`a` may change": f"a = np.ones(2)\n{FED}y = x * a\na[0] = 2\nprint(sess.run(y, {{x: 1}}))",
    "at another time": f"{FED}y = x * np.random.rand()\nprint(sess.run(y, {{x: 1}}))",
    "does with tensors": "for layer in layers:\n    print(sess.run(layer(tf.ones([]))))",
}


@pytest.mark.parametrize(("reason", "code"), KEPT.items())
def test_what_might_change_its_meaning_keeps_a_model(reason, code):
    result = script(f"sess = tf.Session()\n{code}\n")
    (note,) = (each for each in result.findings if each.code == "TFM830")
    assert reason in note.message and "multi_worker_strategy" in result.text


def test_a_helper_that_runs_beside_a_model_keeps_its_own():
    result = script(
        """\
        def size():
            with tf.Graph().as_default(), tf.Session() as sess:
                return sess.run(tf.size([1, 2]))

        w = tf.Variable(tf.ones([size()]))
        print(tf.Session().run(w))
        """
    )
    assert ".numpy()" not in result.text and not result.errors


def test_a_draw_that_another_file_reads_is_not_fixed():
    library = f"{HEAD}noise = tf.random_normal([])\nprint(tf.Session().run(noise))\n"
    assert ".numpy()" not in converted({"a.py": library, "b.py": "from a import noise\n"}).text


WEIGHT = "w = tf.Variable(1.0)\nnew = tf.placeholder(tf.float32)\nsess = tf.Session()\n"


@pytest.mark.parametrize(
    ("code", "is_assigned"),
    [
        ("sess.run(tf.assign(w, 0.5 * len('ab')))", True),
        ("w.assign(2).eval(session=sess)", True),
        ("update = w.assign(new)\nsess.run(update, {new: 2})", True),
        ("print(sess.run(w.assign(2)))", False),
        ("sess.run(w.assign(w * tf.random_normal([])))", False),
        ("k = 1\nupdate = w.assign(k)\nk = 2\nsess.run(update)", False),
        ("with tf.control_dependencies([w.assign(3)]):\n    op = w.assign(2)\nsess.run(op)", False),
    ],
)
def test_a_run_that_only_assigns_is_no_step(code, is_assigned):
    result = script(f"{WEIGHT}{code}\n")
    assert ("compiled_step" not in result.text) == is_assigned and not result.errors
    assert ("w.assign(" in result.text) == is_assigned
