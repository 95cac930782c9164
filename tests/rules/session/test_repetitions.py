"""Several models in the default graph, several sessions on one graph, and a seed of one graph."""

import pytest

from tests.harness.converting import converted

AGENT = """\
import tensorflow as tf


class Agent:
    def __init__(self):
        self.w = tf.Variable(1.0)
        self.sess = tf.Session()
        tf.train.Saver().restore(self.sess, "agent")


def make():
    return Agent()


"""
GRAPH = "import tensorflow as tf\n{seed}\nw = tf.Variable(tf.random_normal([]))\n"
SEED = "tf.set_random_seed(1)"
SESSION = "with tf.Session() as sess:\n    sess.run(tf.global_variables_initializer())\n"
LOOP = "for _ in range(2):\n"


def indented(code):
    return "".join(f"    {line}\n" for line in code.splitlines())


@pytest.mark.parametrize(
    ("use", "shared"),
    [
        ("agent = make()", False),
        ("first = make()\nsecond = Agent()", True),
        ("first = make()\nsecond = make()", True),
        ("agents = [Agent() for _ in range(2)]", True),
        ("first = make()\ntf.reset_default_graph()\nsecond = make()", False),
        (f"{LOOP}    tf.reset_default_graph()\n    agent = make()", False),
        (f"{LOOP}    tf.reset_default_graph()\n    pair = make(), make()", True),
    ],
)
def test_objects_that_shared_the_default_graph_share_a_numbering(use, shared):
    result = converted(f"{AGENT}{use}\n")
    assert not result.errors
    assert ("(numbering=default_numbering)" in result.text) == shared == ("TFM810" in result.codes)
    assert ("default_numbering.restart()" in result.text) == (shared and "reset" in use)


@pytest.mark.parametrize(
    ("value", "use", "is_work"),
    [
        ("{}[0]", "make(), make()", True),
        ("{}[-1]", "make(), make()", False),
        ("{}[0]", "make()", False),
        ("sum(tf.nn.l2_loss(x) for x in {})", "make(), make()", True),
        ("sum(tf.nn.l2_loss(x) for x in {})", "make()", False),
        ("[x.name for x in {}]", "make(), make()", False),
    ],
)
def test_a_place_or_a_penalty_among_the_variables_of_all_objects_is_work(value, use, is_work):
    picking = f"self.found = {value.format('tf.trainable_variables()')}\n        self.sess ="
    assert (
        "TFM806" in converted(f"{AGENT.replace('self.sess =', picking)}{use}\n").codes
    ) == is_work


@pytest.mark.parametrize(
    ("seed", "code", "count"),
    [
        (SEED, SESSION, 0),
        (SEED, SESSION * 2, 1),
        (SEED, LOOP + indented(SESSION), 1),
        (
            SEED,
            f"{SESSION}with tf.Session() as sess:\n    tf.train.Saver().restore(sess, 'a')\n",
            0,
        ),
        ("", LOOP + indented(SESSION), 0),
    ],
)
def test_a_later_session_rewinds_the_seeds(seed, code, count):
    result = converted(GRAPH.format(seed=seed) + code)
    assert result.text.count("model.rewind_seeds()") == count and not result.errors


@pytest.mark.parametrize(("inner", "ends"), [("", True), (SEED, False)])
def test_a_seed_ends_with_its_graph(inner, ends):
    trial = f"tf.reset_default_graph()\n{inner}\nw = tf.Variable(tf.random_normal([]))\n{SESSION}"
    result = converted(f"import tensorflow as tf\n{SEED}\n{LOOP}{indented(trial)}")
    assert ("tf.random.set_seed(None)" in result.text) == ends and not result.errors
    assert "rewind_seeds" not in result.text


def test_a_model_that_is_made_with_its_session_has_nothing_to_rewind():
    block = """
def {}():
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.set_random_seed(1)
        row = tf.data.Dataset.range(3).make_one_shot_iterator().get_next()
        total = tf.get_variable("w", [], tf.int64) + row
        sess.run(tf.global_variables_initializer())
        return sess.run(total)
"""
    result = converted("import tensorflow as tf\n" + block.format("one") + block.format("two"))
    assert not result.errors and "rewind" not in result.text
