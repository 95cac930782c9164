"""Faults of a custom training loop, as edits to a correct one that is spread over modules."""

import pytest

from tests.commands.check.spelling import codes, findings

PARTS = """
import contextlib, functools
import keras
import numpy as np
import tensorflow as tf

def network():
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])

def adam():
    return keras.optimizers.Adam()

def load(size, rows=96):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)).astype("float32")
    data = tf.data.Dataset.from_tensor_slices({"x": x, "y": x @ np.ones((3, 1))})
    data = data.shuffle(9).batch(size)
    return data.prefetch(1)

@contextlib.contextmanager
def placed(on):
    with on.scope():
        yield

def in_scope(build):
    def wrapper(on):
        with on.scope():
            return build(on)
    return wrapper

def average(gradients):
    count = tf.distribute.get_replica_context().num_replicas_in_sync
    return [g / count for g in gradients]

class Bag(keras.layers.Layer):
    def call(self, ids):
        return tf.nn.embedding_lookup_sparse(self.table, ids, None)

class Net(keras.Model):
    def call(self, x):
        return x
"""
MAIN = """
import parts
args = parser.parse_args()
total = args.batch_size * n
train = strategy.experimental_distribute_dataset(parts.load(total))
test = strategy.experimental_distribute_dataset(parts.load(total))
single = parts.load(args.batch_size)
baseline = parts.network()
with strategy.scope():
    model = parts.network()
    optimizer = parts.adam()
    other = parts.adam()
    meters = {"loss": keras.metrics.Mean()}

def step(x, y):
    with tf.GradientTape() as tape:
        errors = tf.square(model(x) - y)
        loss = tf.reduce_sum(errors) / total
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
    meters["loss"].update_state(errors)

@tf.function
def run(batch):
    strategy.run(step, args=(batch["x"], batch["y"]))

for batch in single:
    baseline(batch["x"])
for batch in train:
    run(batch)
for batch in test:
    run(batch)
"""
SCOPE = "with strategy.scope():\n"
MODEL, OPTIMIZER = "    model = parts.network()\n", "    optimizer = parts.adam()\n"
LOSS, LOOP = "tf.reduce_sum(errors) / total", "for batch in train:\n    run(batch)"
RUN = 'strategy.run(step, args=(batch["x"], batch["y"]))'
APPLY, METER = "    optimizer.apply_gradients(", '    meters["loss"]'
TRAIN = "train = strategy.experimental_distribute_dataset(parts.load(total))"
SIZED = {"args.batch_size * n": "8 * n"}  # Six steps.
FROM_FUNCTION = "train = strategy.distribute_datasets_from_function(lambda c: parts.load(%s))"
PENALTY = "0.1 * tf.add_n([tf.nn.l2_loss(v) for v in model.trainable_variables])"


def _outside(line):
    return {line: "", SCOPE: line.lstrip() + SCOPE}


def _pulls(loop):
    return SIZED | {LOOP: f"it = iter(train)\n{loop}"}


CASES = [
    ({}, ""),
    ({RUN: 'step(batch["x"], batch["y"])'}, "903"),
    ({RUN: 'strategy.run(step(batch["x"], batch["y"]))'}, "903"),
    ({"for batch in test:\n    run(batch)": "for x, y in test:\n    step(x, y)"}, "903"),
    ({RUN: 'strategy.run(lambda: step(batch["x"], batch["y"]))'}, ""),
    ({RUN: 'strategy.run(functools.partial(step, y=1), (batch["x"],))'}, ""),
    ({RUN: "try: strategy.experimental_run_v2(step)\n    except AttributeError: " + RUN}, ""),
    (_outside(MODEL), "905"),
    (_outside(OPTIMIZER), "905"),
    (_outside('    meters = {"loss": keras.metrics.Mean()}\n'), "905"),
    ({SCOPE: "with parts.placed(strategy):\n"}, ""),
    ({SCOPE: "scope = strategy.scope()\nwith scope:\n"}, ""),
    (
        {SCOPE: "with contextlib.ExitStack() as s:\n    s.enter_context(strategy.scope())\n"},
        "",
    ),
    ({SCOPE: "with tf.name_scope('a'):\n"}, "905 905 905"),
    (
        {
            MODEL: "",
            SCOPE: "@parts.in_scope\ndef make(on): return parts.network()\nmodel = make(strategy)\n"
            + SCOPE,
        },
        "",
    ),
    ({METER: "    with tf.distribute.get_strategy().scope(): pass\n" + METER}, "906"),
    ({METER: "    with parts.placed(strategy): pass\n" + METER}, "906"),
    ({"for batch in test:": "for batch in single:"}, "907"),
    ({"for batch in test:": "for i, batch in enumerate(tqdm(single)):"}, "907"),
    ({"for batch in test:": "for i, batch in zip(range(9), single):"}, "907"),
    ({"for batch in test:": "for i, batch in zip(range(9), test):"}, ""),
    ({TRAIN: "train = parts.load(total); strategy.experimental_distribute_dataset(train)"}, "907"),
    ({TRAIN: "train = keras.utils.image_dataset_from_directory('a', batch_size=total)"}, "907"),
    (
        {TRAIN: "train = parts.load(total)\n" + TRAIN.replace("parts.load(total)", "train")},
        "",
    ),
    (
        {LOOP: "for i in range(0, 96, 8):\n    strategy.run(step, (a[i : i + 8], b[i : i + 8]))"},
        "907",
    ),
    (
        {TRAIN: FROM_FUNCTION.replace("parts.load", "tf.data.Dataset.range(9).batch") % 2},
        "907",
    ),
    ({TRAIN: TRAIN.replace("(total)", "(args.batch_size)")}, "908"),
    ({TRAIN: TRAIN.replace("(total)", "(config['per_replica_batch'])")}, "908"),
    ({TRAIN: FROM_FUNCTION % "total"}, "908"),
    ({TRAIN: FROM_FUNCTION % "c.get_per_replica_batch_size(total)"}, ""),
    ({TRAIN: FROM_FUNCTION % "args.batch_size"}, ""),
    (_pulls("for _ in range(6): run(next(it))"), ""),
    (_pulls("for _ in tqdm(range(1, 8)): run(it.get_next())"), "909"),
    (_pulls("for _ in range(96 // 8): run(next(it))"), "909"),
    (_pulls("for _ in itertools.count(): run(next(it))"), "909"),
    (_pulls("i = 0\nwhile i < 9:\n run(next(it))\n i += 1"), "909"),
    (_pulls("[run(next(it)) for _ in range(9)]"), "909"),
    (_pulls("for i in range(50):\n if i % 10 == 0: run(next(it))"), ""),
    (_pulls("with contextlib.suppress(StopIteration):\n while True: run(next(it))"), ""),
    (_pulls("try:\n while True: run(next(it))\nfinally: pass"), "909"),
    (
        _pulls(
            "def new(): return iter(train)\n"
            "for e in range(9):\n it = new()\n for _ in range(6): run(next(it))"
        ),
        "",
    ),
    (_pulls("while True: run(next(it))") | {TRAIN: TRAIN[:-1] + ".repeat())"}, ""),
    (
        _pulls("while True: run(next(it))")
        | {TRAIN: TRAIN.replace("parts.load", "tf.data.Dataset.from_generator(g).batch")},
        "",
    ),
    ({TRAIN: "train = tf.data.Dataset.range(9).shard(2, task_id).batch(2)"}, "909"),
    ({TRAIN: "train = tf.data.Dataset.range(8).shard(2, task_id).batch(2)"}, ""),
    ({TRAIN: "train = tf.data.TFRecordDataset(files[task_id::2]).batch(2)"}, "909"),
    ({TRAIN: "train = tf.data.TFRecordDataset(files[task_id::2]).repeat().batch(2).take(9)"}, ""),
    ({LOSS: "tf.reduce_sum(errors) / args.batch_size"}, "910"),
    ({LOSS: "tf.reduce_sum(errors) / len(x)"}, "910"),
    ({LOSS: "tf.divide(tf.reduce_sum(errors), tf.cast(tf.size(y), 'float32'))"}, "910"),
    ({LOSS: "tf.reduce_sum(errors) / x.shape[0] / n"}, ""),
    ({LOSS: "tf.reduce_sum(errors / total)"}, ""),
    ({LOSS: "keras.ops.mean(errors, axis=[0])"}, "911"),
    ({LOSS: f"{LOSS} * n"}, "910"),
    ({LOSS: "0\n        rows, _ = y.shape\n        loss = tf.reduce_sum(errors) / rows"}, "910"),
    ({LOSS: "tf.reduce_mean(errors / total)"}, "912"),
    ({LOSS: "tf.reduce_mean(errors) / (n * args.accumulation)"}, ""),
    ({LOSS: "tf.reduce_sum(errors) / c.all_reduce('sum', tf.reduce_sum(y)) / n"}, "912"),
    ({MODEL: "    model = keras.Model(a, b)\n", SCOPE: f"b = Dense(1)(a)\n{SCOPE}"}, "905"),
    ({MODEL: "    b = Dense(1)(a)\n", "def step": "model = keras.Model(a, b)\ndef step"}, ""),
    ({LOSS: "tf.sqrt(tf.reduce_mean(errors))"}, "911"),
    ({LOSS: "tf.multiply(tf.reduce_mean(errors), 1 / n)"}, ""),
    ({LOSS: f"{LOSS} + {PENALTY}"}, "911"),
    ({LOSS: f"{LOSS} + {PENALTY} / n"}, ""),
    ({LOSS: f"{LOSS} + tf.nn.scale_regularization_loss({PENALTY})"}, ""),
    ({LOSS: f"{LOSS}\n        if model.losses: loss += tf.add_n(model.losses)"}, "911"),
    ({LOSS: "tf.reduce_mean(errors)\n        if n > 1: loss = loss / n"}, ""),
    (
        {
            LOSS: "tf.reduce_mean(errors)",
            APPLY: "    gradients = parts.average(gradients)\n" + APPLY,
        },
        "",
    ),
    ({APPLY: "    gradients = parts.average(gradients)\n" + APPLY}, "912"),
    ({LOSS: "model.compute_loss(x, y, errors) / n"}, "912"),
    ({LOSS: "keras.losses.Huber()(y, model(x)) / total"}, "912"),
    ({LOSS: "keras.losses.Huber(reduction='sum')(y, model(x)) / total"}, ""),
    ({LOSS: "tf.reduce_mean(errors) / total", "args.batch_size * n": "64"}, "912"),
    ({LOSS: "tf.reduce_mean(errors * y) / tf.reduce_mean(y) / n"}, "913"),
    (
        {LOSS: "1 - (2 * tf.reduce_sum(x * y) + 1) / (1 + tf.reduce_sum(x) + tf.reduce_sum(y))"},
        "913",
    ),
    ({LOSS: "tf.reduce_sum(errors) / tf.maximum(1.0, tf.reduce_sum(y))"}, "913"),
    ({MODEL: "    model = keras.Sequential([parts.Bag()])\n"}, "914"),
    ({METER: "    tf.math.segment_sum(tf.gather(t, x.values), x.indices[:, 0])\n" + METER}, "914"),
    ({METER: "    ids, _ = tf.unique(x); c.all_reduce('sum', tf.gather(t, ids))\n" + METER}, "914"),
    ({METER: "    c.all_reduce('sum', tf.gather(t, x))\n" + METER}, ""),
]


def _edited(edits):
    text = MAIN
    for old, new in edits.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(("edits", "expected"), CASES, ids=lambda x: str(x)[-70:])
def test_loop(edits, expected):
    assert codes(_edited(edits), parts=PARTS) == expected


@pytest.mark.parametrize(
    ("model", "severity"),
    [
        ("parts.network()", "error"),
        ("parts.Net()", "warning"),
        ("parts.Net(); model.build([1])", "error"),
    ],
)
def test_a_model_outside_the_scope_fails_once_it_is_built_there(model, severity):
    text = _edited({MODEL: "", SCOPE: f"model = {model}\n{SCOPE}"})
    assert [each.severity.value for each in findings(text, parts=PARTS)] == [severity]


def test_each_section_of_a_notebook_is_judged_by_its_own_definitions():
    plain = """
        model, optimizer = keras.Sequential([keras.Input((3,))]), keras.optimizers.Adam()
        def run(batch): print(batch)
        for batch in tf.data.Dataset.range(4).batch(2): run(batch)
    """
    assert codes(plain, MAIN, plain, parts=PARTS) == ""
    assert codes(MAIN, _edited(_outside(MODEL)), parts=PARTS) == "905"


def test_a_step_may_also_serve_a_program_that_does_not_distribute():
    library = """
        class Agent:
            def __init__(self, net): self.net = net
            def train(self): return self.net.trainable_variables
        class Other(Agent):
            def __init__(self, net): self.own = net
            def train(self): return self.own.trainable_variables
        def step(agent): agent.train()
    """
    alone = "import keras, library\nlibrary.step(library.Other(keras.Model(a, b)))"
    main = """
        import library
        with strategy.scope(): agent = library.Agent(keras.Model(a, b))
        strategy.run(library.step, (agent,))
    """
    assert codes(main, library=library, alone=alone) == ""


OWN_STEP = """
class Own(keras.Model):
    def train_step(self, data):
        with tf.GradientTape() as tape:
            loss = {}
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights))
with local.scope(): m = Own()
"""


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("one = parts.network()\none.fit(x)\nwith strategy.scope(): two = parts.network()", ""),
        ("with strategy.scope(): m = keras.models.load_model('a')\nm.fit(x)", "918"),
        ("with strategy.scope():\n m = zoo.ResNet()\n m.compile('sgd')\nm.fit(x)", "918"),
        ("with strategy.scope():\n m = zoo.Scaler()\nm.fit(x)", ""),
        ("import tf_keras\nwith strategy.scope(): m = tf_keras.Sequential()\nm.fit(x)", ""),
        ("os.environ['TF_USE_LEGACY_KERAS'] = '1'\nwith strategy.scope(): parts.Net().fit(x)", ""),
        (
            "os.environ['TF_USE_LEGACY_KERAS'] = '0'\nwith strategy.scope(): parts.Net().fit(x)",
            "918",
        ),
        ("with local.scope(): m = parts.Net()\nm.compile('adam')\nm.fit(x)", "905"),
        ("o = parts.adam()\nwith local.scope(): m = parts.Net(); m.compile(o)\nm.fit(x)", "905"),
        ("with local.scope(): m = parts.Net(); m.compile(parts.adam())\nm.fit(x)", ""),
        ("with local.scope(): m = parts.Net()\nm.fit(x, y, batch_size=64 // n)", "908"),
        (OWN_STEP.format("self.compute_loss(y=data)") + "m.fit(x)", ""),
        (OWN_STEP.format("tf.reduce_mean(self(data))") + "m.fit(x)", "911"),
        (OWN_STEP.format("self.compute_loss(y=data)") + "for b in x: m.train_step(b)", "903"),
    ],
)
def test_fit(program, expected):
    header = "import parts\nlocal = tf.distribute.MirroredStrategy()"
    assert codes(header, program, parts=PARTS) == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("tf.Variable(np.int64(0), aggregation=MEAN)", "915"),
        ("tf.Variable(-1, aggregation=MEAN)", "915"),
        ("tf.Variable([0] * 3, aggregation=MEAN)", "915"),
        ("tf.Variable(lambda: tf.zeros(3, tf.int32), aggregation=MEAN)", "915"),
        ("tf.Variable(np.zeros(3), aggregation=MEAN)", ""),
        ("tf.Variable(0, dtype=self.point_type, aggregation=MEAN)", ""),
        ("layer.add_weight(shape=(), dtype='int32', aggregation='mean')", "915"),
        ("make(0.0, MEAN); make(0, tf.VariableAggregation.SUM)", ""),
        ("make(0.0, MEAN); make(0, MEAN)", "915"),
        ("options = {'aggregation': MEAN}; tf.Variable(0, **options)", "915"),
        ("options = dict(aggregation=MEAN); tf.Variable(0.0, **options)", ""),
        ("options = {'name': 'mean'}; tf.Variable(0, **options)", ""),
        ("pass_on(0, aggregation=MEAN)", "915"),
        ("pass_on(0, **dict(aggregation=MEAN))", "915"),
        ("pass_on(0.0, aggregation=MEAN); pass_on(0, name='steps')", ""),
    ],
)
def test_integer_means(program, expected):
    helper = """
        MEAN = tf.VariableAggregation.MEAN
        def make(first, how): return tf.Variable(first, aggregation=how)
        def pass_on(first, **options): return tf.Variable(first, **options)
    """
    assert codes(helper, program) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return self.seen + 1", "916"),
        ("return self.mean.result()", "916"),
        ("return self.weight.assign_add(1.0)", "916"),
        ("return self.weight + 1", ""),
        ("return self.local.assign_add(1.0)", ""),
    ],
)
def test_saving_a_method(body, expected):
    program = f"""
        class Served(tf.Module):
            def __init__(self):
                self.local = tf.Variable(0.0)
                with strategy.scope():
                    self.weight, self.mean = tf.Variable(0.0), keras.metrics.Mean()
                    self.seen = tf.Variable(0.0, synchronization=tf.VariableSynchronization.ON_READ)
            @tf.function
            def serve(self): {body}
        served, signatures = Served(), {{}}
        signatures["default"] = served.serve.get_concrete_function()
        tf.saved_model.save(served, path, signatures)
    """
    assert codes(program) == expected
