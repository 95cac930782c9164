"""Variables in an unstable order or on some workers only, and their correct forms."""

import pytest

from tests.commands.check.spelling import codes

TOWER = """
class Tower(keras.Model):
    def __init__(self, features):
        super().__init__()
        {}
    def call(self, x):
        return [self.tables[name](x[name]) for name in {}]
with strategy.scope():
    Tower(read())
"""
TABLES = "self.tables = {name: keras.layers.Embedding(9, 2) for name in %s}"


@pytest.mark.parametrize(
    ("init", "called_in", "expected"),
    [
        (TABLES % "features", "features", ""),
        (TABLES % "frozenset(features)", "x", "901"),
        (TABLES % "sorted(set(features))", "sorted(x)", ""),
        (TABLES % "sorted(set(features))", "set(x)", "901"),
        ("self.names = set(features); " + TABLES % "self.names", "x", "901"),
        ("names = set(features); names = sorted(names); " + TABLES % "names", "x", ""),
        ("names = []; names.extend({*features}); " + TABLES % "names", "x", "901"),
        (TABLES % "[*set(features)]", "x", "901"),
        (TABLES % "list(set(features))[:3]", "x", "901"),
        (TABLES % "set(range(4))", "x", ""),
        (TABLES % "dict.fromkeys(features)", "x", ""),
        (TABLES % "[entry.name for entry in os.scandir('v')]", "x", "901"),
        (TABLES % "sorted(entry.name for entry in os.scandir('v'))", "x", ""),
        (TABLES % "[f for _, _, files in os.walk('v') for f in files]", "x", "901"),
        (TABLES % "(p.stem for p in pathlib.Path('v').iterdir())", "x", "901"),
        (TABLES % "itertools.chain(a, set(b))", "x", "901"),
        (
            "self.names = []\n        for f in set(features): self.names.append(f)\n        "
            + TABLES % "self.names",
            "x",
            "901",
        ),
        ("self.tables = list(map(lambda f: tf.Variable(1.0, name=f), set(a)))", "x", "901"),
        ("todo = set(features)\n        while todo: self.add_weight(name=todo.pop())", "x", "901"),
        ("self.lookups = [keras.layers.StringLookup() for f in set(features)]", "x", ""),
        ("self.sizes = {f: len(f) for f in set(features)}", "x", ""),
    ],
)
def test_order_in_a_model(init, called_in, expected):
    assert codes(TOWER.format(init, called_in)) == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("def names():\n yield from set(a)\nfor x in names(): tf.Variable(0.0)", "901"),
        (
            "def names():\n for p in os.listdir('v'): yield p\n[tf.Variable(0) for x in names()]",
            "901",
        ),
        ("A = set(a)\nA = sorted(A)\ndef make(): return [tf.Variable(0.0) for x in A]", ""),
        ("a[[1]] = b\nfor x in c.get([2]) + c.d: tf.Variable(0.0)", ""),
        ("keras.optimizers.Adam().build(list({v.ref() for v in a}))", "901"),
        (
            "k = strategy.cluster_resolver.task_id\nwith strategy.scope():\n"
            " for x in a[k:] + a[:k]: tf.Variable(0.0)",
            "901",
        ),
        (
            "with strategy.scope():\n for x in sorted(a, reverse=is_chief): tf.Variable(0.0)",
            "901",
        ),
    ],
)
def test_order_in_a_script(program, expected):
    assert codes(program) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if TASK['index'] == 0: tf.Variable(0.0)", "902"),
        ("if TASK.get('type') == 'chief': tf.Variable(0.0)", "902"),
        ("if leads(): best = counter()", "902"),
        ("best = tf.Variable(0.0) if leads() else None", "902"),
        ("if not leads(): return\n tf.Variable(0.0)", "902"),
        ("if not leads(): return\n print('built')", ""),
        ("if FLAGS.task_index == 0: keras.metrics.Mean()", "902"),
        ("if leads(): w = tf.Variable(load())\n else: w = tf.Variable(tf.zeros(3))", ""),
        (
            "if leads(): a = counter(); b = tf.Variable(1.0)\n"
            " else: b = tf.Variable(1.0); a = counter()",
            "902",
        ),
        (
            "if leads(): a = tf.Variable(1.); b = tf.Variable(2.)\n"
            " else: b = tf.Variable(2.); a = tf.Variable(1.)",
            "902",
        ),
        ("if leads(): hooks.append(Best())", "902"),
        ("if leads(): hooks.append(keras.callbacks.TensorBoard())", ""),
        ("if x.shape.rank == 2: tf.Variable(0.0)", ""),
        ("rank = len(x.shape)\n if rank == 2: tf.Variable(0.0)", ""),
        ("if config.task_type == 'regression': tf.Variable(0.0)", ""),
        ("for task_id in range(3):\n  if task_id == 0: tf.Variable(0.0)", ""),
        ("if FLAGS.use_bias: tf.Variable(0.0)", ""),
    ],
)
def test_roles(body, expected):
    program = """
        TASK = json.loads(os.environ["TF_CONFIG"])["task"]
        def leads(): return strategy.cluster_resolver.task_id == 0
        def counter(): return tf.Variable(0.0)
        class Best(keras.callbacks.Callback):
            def on_train_begin(self, logs): self.best = tf.Variable(0.0)
    """
    assert codes(program, f"def build():\n {body}\nwith strategy.scope(): build()") == expected


def test_the_chief_may_use_a_helper_outside_the_scope():
    program = """
        def build(): return keras.Sequential([keras.layers.Dense(1)])
        with strategy.scope(): model = build()
        if is_chief: build().save("copy.keras")
    """
    assert codes(program) == ""


def test_an_order_is_followed_from_an_estimators_input_to_its_model(workspace):
    program = """\
import tensorflow as tf
def input_fn():
    features = {name: [1.0] for name in {"a", "b"}}
    return tf.data.Dataset.from_tensor_slices((features, [1.0])).batch(1)
def model_fn(features, labels, mode):
    loss = 0.0
    for name, x in features.items():
        loss += tf.reduce_mean(x * tf.get_variable(name, []))
    step = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)
tf.estimator.Estimator(model_fn).train(input_fn)
"""
    workspace.write({"train.py": program})
    assert "train.py:3: TFM901" in workspace.run("check", workspace.root).stdout
