"""Sessions that share a project with Estimators convert too. One that cannot stays whole."""

import ast

import pytest

from tests.harness.converting import converted

LIBRARY = """\
import tensorflow as tf


def input_fn():
    return tf.data.Dataset.from_tensors([[1.0, 2.0]]).repeat(3)


def model_fn(features, mode):
    loss = tf.reduce_mean(tf.layers.dense(features, 1))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


"""
PEEK = """\
def peek():
    batch = input_fn().make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        print(sess.run(batch))


"""
TRAIN = "tf.estimator.Estimator(model_fn).train(input_fn)\n"
GRAPH = """\
import tensorflow as tf

x = tf.placeholder(tf.float32)
y = x * 2
"""


def traced_code(text):
    """All that runs inside a `FedModel`'s trace."""
    found = []
    for node in ast.walk(ast.parse(text)):
        marks = [*getattr(node, "decorator_list", []), *getattr(node, "items", [])]
        marks += getattr(node, "bases", [])
        if any(ast.unparse(each).endswith(("traced", ".tracing()", "FedModel")) for each in marks):
            found.append(ast.unparse(node))
    return "\n".join(found)


def assert_both_converted(result):
    assert not result.errors
    assert "FedModel" in result.text and ".fit(" in result.text
    assert "Session" not in result.text and "sess." not in result.text
    for text in result.files.values():
        for word in (".fit(", ".compile(", "__name__", "partial("):
            assert word not in traced_code(text)


@pytest.mark.parametrize(
    "rest",
    [
        f"{PEEK}peek()\n{TRAIN}",
        f"{PEEK}if __name__ == '__main__':\n    peek()\n    {TRAIN}",
        f"{PEEK}def main():\n    {TRAIN}    peek()\n",
        f"a = tf.constant(1)\n{TRAIN}b = a + 1\nprint(tf.Session().run(b))\n",
        f"a = tf.constant(1)\nwith tf.Session() as sess:\n    {TRAIN}    print(sess.run(a))\n",
        f"def go():\n    {TRAIN}\na = tf.constant(1)\ngo()\nb = a + 1\ntf.Session().run(b)\n",
    ],
)
def test_a_session_and_an_estimator_in_one_file(rest):
    assert_both_converted(converted(LIBRARY + rest))


def test_a_session_in_another_file_that_reads_the_estimators_input():
    main = f"import tensorflow as tf\nfrom library import input_fn\n\n{PEEK}peek()\n"
    other = "def show():\n    print(tf.Session().run(tf.constant(1)))\n\n"
    assert_both_converted(converted({"library.py": LIBRARY + other + TRAIN, "main.py": main}))


def test_a_sessions_own_input_function_keeps_its_iterator():
    own = """\
def peek_input_fn():
    iterator = input_fn().make_initializable_iterator()
    return iterator.initializer, iterator.get_next()

def peek():
    start, batch = peek_input_fn()
    with tf.Session() as sess:
        sess.run(start)
        print(sess.run(batch))

"""
    assert_both_converted(converted(LIBRARY + own + TRAIN))


def test_an_input_that_a_session_reads_keeps_its_batch_size():
    result = converted(LIBRARY.replace("repeat(3)", "repeat(3).batch(2)") + PEEK + TRAIN)
    assert ".batch(2)\n" in result.text and "replica_batches(input_fn()" in result.text


def test_the_seed_of_a_sessions_graph_stays():
    result = converted(f"{LIBRARY}{PEEK}tf.set_random_seed(7)\npeek()\n{TRAIN}")
    assert "tf.random.set_seed(7)" in result.text and "TFM111" not in result.codes


def test_a_shared_model_function_gives_the_session_no_global_step():
    library = LIBRARY.replace("minimize(loss)", "minimize(loss, tf.train.get_global_step())")
    own = "loss = model_fn(tf.ones([1, 2]), 'eval').loss\ntf.Session().run(loss)\n"
    assert "existing_global_step()" in converted(library + own + TRAIN).text
    assert "existing_global_step" not in converted(library + PEEK + TRAIN).text


def test_what_describes_an_estimator_stays_out_of_the_sessions_model():
    result = converted(
        LIBRARY
        + """\
a = tf.constant(1)
columns = [tf.feature_column.numeric_column("x")]
optimizer = tf.train.AdamOptimizer(0.1)
hook = tf.train.StopAtStepHook(3)
b = a + 1
print(tf.Session().run(b))
tf.estimator.LinearRegressor(columns, optimizer=optimizer).train(input_fn, hooks=[hook])
"""
    )
    assert_both_converted(result)
    for word in ("columns", "optimizer", "hook"):
        assert word not in traced_code(result.text)


def test_no_model_is_made_for_a_partial_or_a_factory_of_inputs():
    result = converted(
        "import functools\n"
        + LIBRARY
        + PEEK
        + """\
def make_input(size):
    spec = tf.FixedLenFeature([size], tf.float32)
    return lambda: input_fn().map(lambda x: x * spec.shape[0])

def main():
    peek()
    network = functools.partial(model_fn)
    read = make_input(2)
    tf.estimator.Estimator(network).train(read)
"""
    )
    assert_both_converted(result)
    assert result.text.count("(FedModel):") == 1 and "FedModel()" not in result.text


def test_a_guard_stays_a_guard_and_its_graph_is_not_built_on_import():
    library = """\
        import tensorflow as tf

        def show(value):
            with tf.Session() as sess:
                print(sess.run(value + 1))

        if __name__ == "__main__":
            print(tf.Variable(1.0))
        """
    main = "import tensorflow as tf\nfrom library import show\n\nshow(tf.Variable(2.0))\n"
    result = converted({"library.py": library, "main.py": main})
    assert not result.errors
    assert "def show(value, *, model):" in result.files["library.py"]
    on_import, guarded = result.files["library.py"].split("if __name__")
    assert "Model()" in guarded and "Model()" not in on_import
    assert "__name__" not in traced_code(result.files["library.py"])


def test_a_library_that_asks_for_the_default_session_gets_no_empty_model():
    zoo = """\
        import tensorflow as tf

        def load(weight):
            tf.get_default_session().run(tf.assign(weight, 1.0))
        """
    unseen_call = "getattr(importlib.import_module(name), member)(1)"
    main = f"import importlib\n{LIBRARY}{PEEK}{unseen_call}\npeek()\n{TRAIN}"
    result = converted({"zoo.py": zoo, "main.py": main})
    assert "FedModel" in result.files["main.py"] and "FedModel" not in result.files["zoo.py"]
    assert "TODO(tfmigrate TFM120): tf.get_default_session" in result.files["zoo.py"]


def test_a_feature_called_session_is_not_one():
    losses = """\
        import tensorflow as tf

        def same_visit(session):
            return tf.equal(tf.expand_dims(session, 0), tf.expand_dims(session, 1))
        """
    main = f"import losses\n{GRAPH}z = losses.same_visit(y)\ntf.Session().run(z, {{x: [1]}})\n"
    assert "model" not in converted({"losses.py": losses, "main.py": main}).files["losses.py"]


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        (f"{GRAPH}sess = tf.Session()\nsess.run(y)\nsess.run(*arguments)\n", "TFM811", "line 7"),
        (f"{GRAPH}sess = tf.Session()\nsess.run(y)\nhand(sess.run)\n", "TFM811", "handed on"),
        (f"{GRAPH}with tf.Session() as s:\n    s.make_callable(y)\n", "TFM811", "make_callable"),
        (f"{GRAPH}if x: sess = tf.Session(); sess.partial_run(y)\n", "TFM811", "partial_run"),
        (f"{GRAPH}with tf.Session() as a, tf.Session() as b:\n    a.run(y)\n", "TFM806", "two"),
        (
            f"{GRAPH}sess = tf.Session()\ntf.keras.backend.set_session(sess)\n"
            "image = tf.keras.Input([2])\nsess.run(y)\n",
            "TFM811",
            "set_session",
        ),
        (
            f"{GRAPH}net = tf.keras.Sequential()\nnet.fit(data)\ntf.Session().run(net(x))\n",
            "TFM811",
            "Keras trains",
        ),
        (
            f"{LIBRARY}e = tf.estimator.Estimator(model_fn)\n"
            "w = tf.constant(next(e.predict(input_fn)))\ntf.Session().run(w)\n",
            "TFM811",
            "runs an Estimator",
        ),
        (
            f"{LIBRARY}def setup():\n    {TRAIN}    return tf.placeholder(tf.float32)\n\n"
            "x = setup()\ntf.Session().run(x, {x: 1})\n",
            "TFM811",
            "one function adds",
        ),
        (
            LIBRARY.replace("repeat(3)", "repeat(tf.Session().run(tf.constant(3)))") + TRAIN,
            "TFM811",
            "input function",
        ),
    ],
)
def test_a_session_that_stays_is_whole_and_says_why(source, code, reason):
    result = converted(source)
    (finding,) = [each for each in result.errors if each.code.startswith("TFM8")]
    assert finding.code == code and reason in finding.message
    assert f"# TODO(tfmigrate {code}): this session stays, since" in result.text
    for word in ("FedModel", "model_input", "compiled_step", "tracing", "tfmigrate_", "TFM800"):
        assert word not in result.text and word not in result.codes
    assert result.text.count("Session(") == source.count("Session(")
    assert result.text.count(".run") == source.count(".run")


def test_only_the_sessions_that_may_share_a_graph_stay_together():
    result = converted(
        """\
        import tensorflow as tf

        def first(x):
            tf.Session().run(*x)

        def second(x):
            tf.Session().run(x)

        def both():
            x = tf.constant(1)
            first([x]), second(x)

        def unrelated():
            print(tf.Session().run(tf.Variable(2)))
        """
    )
    assert [each.line for each in result.errors if each.code == "TFM811"] == [4, 7]
    assert "(FedModel)" in result.text or "FedModel()" in result.text
    assert "def first(x):" in result.text and "first([x]), second(x)" in result.text


@pytest.mark.parametrize(
    "lines",
    [
        "K.set_session(tf.Session(config=tf.ConfigProto(gpu_options=options)))",
        "sess = tf.Session(config=tf.ConfigProto(gpu_options=options))\nK.set_session(sess)",
    ],
)
def test_a_session_that_only_configured_keras_goes(lines):
    imports = "import tensorflow as tf\nfrom tensorflow.keras import backend as K\n"
    result = converted(f"{imports}options = tf.GPUOptions(allow_growth=True)\n{lines}\nprint(1)\n")
    assert not result.errors and "TFM803" in result.codes
    assert "ession" not in result.text and "grow_gpu_memory()" in result.text
