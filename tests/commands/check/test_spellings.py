"""The same faults, and their correct forms, as other authors write them."""

import pytest

from tests.commands.check.spelling import codes
from tfmigrate.commands.check import search
from tfmigrate.commands.check.selection import may_start_a_fault

TRAINER = """
class Trainer:
    def __init__(self, strategy, per_gpu):
        self.strategy, self.local = strategy, per_gpu
        self.total = per_gpu * strategy.num_replicas_in_sync
        with strategy.scope():
            self.net = keras.Sequential([keras.layers.Dense(1)])
            self.mse = keras.losses.MeanSquaredError()
            self.each = keras.losses.MeanSquaredError(reduction=keras.losses.Reduction.NONE)

    def loss(self, y, p, mask):
        e = self.each(y, p)
        {}
        return loss

    def step(self, x, y, mask):
        with tf.GradientTape() as tape:
            value = self.loss(y, self.net(x), mask)
        return tape.gradient(value, self.net.trainable_variables)

    def train(self, batch):
        self.strategy.run(self.step, batch)

Trainer(strategy, 32).train(load())
"""


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("loss = self.mse(y, p)", ""),
        ("loss = self.mse(y, p) / n", "912"),
        ("loss = tf.reduce_mean(e) / n", ""),
        ("loss = tf.reduce_mean(e / n)", ""),
        ("loss = tf.reduce_mean(e); loss /= tf.cast(n, tf.float32)", ""),
        ("loss = tf.reduce_mean(e) / self.total", "912"),
        ("loss = 0.5 * tf.math.reduce_mean(e)", "911"),
        ("loss = tf.reduce_sum(e) * (1.0 / self.total)", ""),
        ("loss = tf.reduce_sum(e) * (1.0 / self.local)", "910"),
        ("loss = tf.reduce_sum(e) / tf.cast(tf.shape(y)[0], tf.float32)", "910"),
        ("loss = tf.reduce_sum(e) / self.local / n", ""),
        ("loss = tf.reduce_sum(tf.reduce_mean(p, axis=-1)) / (self.local * n)", ""),
        ("loss = tf.reduce_sum(e)", ""),
        ("loss = tf.nn.compute_average_loss(e, global_batch_size=self.local)", "910"),
        ("loss = tf.nn.compute_average_loss(e / self.total)", "912"),
        ("loss = tf.nn.compute_average_loss(e); loss += sum(self.net.losses)", "911"),
        ("loss = self.mse(y, p) + tf.nn.scale_regularization_loss(sum(self.net.losses))", ""),
        ("loss = tf.reduce_sum(e * mask) / (tf.reduce_sum(mask) + 1e-8) / n", "913"),
        ("loss = tf.math.divide_no_nan(tf.reduce_sum(e), tf.reduce_sum(mask))", "913"),
        ("loss = tf.reduce_sum(e) / context.all_reduce('sum', tf.reduce_sum(mask))", ""),
        ("loss = self.mse(y, p) + 0 * tf.reduce_sum(e, 1) / tf.reduce_sum(mask, 1)", ""),
    ],
)
def test_losses(loss, expected):
    assert codes(TRAINER.format(loss)) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("names = os.listdir('vocab')", "901"),
        ("names = [os.path.basename(p) for p in glob.glob('*')]", "901"),
        ("names = os.listdir('vocab'); names.sort()", ""),
        ("names = sorted(set(a) | set(b))", ""),
        ("names = a.keys() - b", "901"),
        ("names = {k: 1 for k in set(a)}.items()", "901"),
        ("names = {}\nfor k in set(a): names[k] = 1", "901"),
        ("params = {'all': set(a)}; names = params['all']", "901"),
        ("names = a if is_chief else a[::-1]", "901"),
        ("names = list({'a': 1, 'b': 2})", ""),
        ("names = {1, 2, 3}", ""),
        ("from other import NAMES as names", "901"),
        ("names = ['a', 'b']\nif strategy.cluster_resolver.task_id: names.reverse()", "901"),
    ],
)
def test_variable_order(names, expected):
    program = """
        def make(name):
            return keras.layers.Embedding(9, 2)
        for name in set(a): print(name)
        with strategy.scope():
            tables = [make(name) for name in names]
    """
    assert codes(names, program, other="NAMES = list(set(read()))") == expected


@pytest.mark.parametrize(
    ("size", "loop", "expected"),
    [
        ("16 * n", "for x, y in data: strategy.run(step, (x, y))", ""),
        ("16 * n", "for i, (x, y) in enumerate(plain): strategy.run(step, (x, y))", "907"),
        ("16 * n", "it = iter(plain); x, y = next(it); strategy.run(step, (x, y))", "907"),
        ("64 // n", "pass", "908"),
        ("FLAGS.batch_size_per_replica", "pass", "908"),
        ("FLAGS.batch_size", "pass", ""),
        ("10", "it = iter(data)\nfor _ in range(10): pull(it)", ""),
        ("10", "it = iter(data)\nfor _ in range(11): pull(it)", "909"),
        ("10", "it = iter(data)\nfor e in range(2):\n for _ in range(10): pull(it)", "909"),
        ("10", "for e in range(2):\n it = iter(data)\n for _ in range(10): pull(it)", ""),
        ("FLAGS.batch_size", "it = iter(data)\nwhile True: pull(it)", "909"),
        ("10", "it = iter(data)\ntry:\n while 1: pull(it)\nexcept StopIteration: pass", ""),
    ],
)
def test_input(size, loop, expected):
    program = f"""
        def load(size):
            rows = tf.data.Dataset.from_tensor_slices((np.random.rand(100, 3), labels))
            rows = rows.shuffle(9)
            return rows.batch(size).prefetch(1)
        def step(x, y): pass
        def pull(iterator): strategy.run(step, next(iterator))
        plain = load({size})
        data = strategy.experimental_distribute_dataset(plain)
    """
    assert codes(program, f"\n{loop}\n") == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("with strategy.scope(): m = build()\nm.fit(x)", "918"),
        ("with strategy.scope(): m = Own()\nm.fit(x)", ""),
        ("with tf.distribute.MirroredStrategy().scope(): m = build()\nm.fit(x)", ""),
        ("m = build()\nm.fit(x)", "905"),
        ("m = build()\nm.fit(x)\nwith strategy.scope(): k = keras.Model()", ""),
        ("with strategy.scope():\n if is_chief: tf.summary.create_file_writer('a')", ""),
        ("if is_chief: best = tf.Variable(0.0)\nwith strategy.scope(): pass", ""),
        ("with strategy.scope():\n if is_chief: keras.metrics.Mean()", "902"),
        ("tf.Variable(tf.zeros([2], tf.int64), aggregation=tf.VariableAggregation.MEAN)", "915"),
        ("tf.Variable(0, dtype='float32', aggregation=tf.VariableAggregation.MEAN)", ""),
        ("m = build()\ntf.distribute.get_strategy().run(lambda: m.trainable_weights)", ""),
        ("m = build()\nstrategy.run(lambda: m.trainable_weights)", "905"),
        ("if hasattr(strategy, 'experimental_run_v2'): strategy.experimental_run_v2(f)", ""),
    ],
)
def test_models(program, expected):
    models = """
        import keras
        def build():
            return keras.Sequential([keras.layers.Dense(1)])
        class Own(keras.Model):
            def fit(self, x): pass
    """
    assert codes("from models import Own, build\n", program, models=models) == expected


BY_HAND = """
with strategy.scope():
    w = tf.Variable(1.0, aggregation=tf.VariableAggregation.{aggregation})
x = np.arange(12, dtype="float32").reshape(-1, 1)
data = strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensor_slices(x).batch(2 * n))
def step(batch):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(batch * w)
    (gradient,) = tape.gradient(loss, [w])
    w.assign_sub({update})
it = iter(data)
for _ in range({steps}):
    {call}
"""


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ""),
        ({"aggregation": "SUM"}, "911"),
        ({"aggregation": "SUM", "update": "gradient / n"}, ""),
        ({"aggregation": "NONE", "update": "context.all_reduce('mean', gradient)"}, ""),
        ({"aggregation": "NONE", "update": "context.all_reduce('sum', gradient)"}, "911"),
        ({"call": "step(next(it))"}, "903"),
        ({"steps": 4}, "909"),
    ],
)
def test_updates_written_by_hand(changes, expected):
    correct = {"aggregation": "MEAN", "update": "gradient", "steps": 3}
    correct["call"] = "strategy.run(step, args=(next(it),))"
    assert codes(BY_HAND.format(**correct | changes)) == expected


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        ("fn = tf.function(count).get_concrete_function(); module.fn = fn", "916"),
        ("module.fn = tf.function(lambda: strategy.run(count)).get_concrete_function()", "916"),
        ("module.fn = tf.function(lambda: calls + 1).get_concrete_function()", ""),
        ("tf.function(count).get_concrete_function()()", ""),
    ],
)
def test_saving(export, expected):
    program = "with strategy.scope(): calls = tf.Variable(0)\ndef count(): calls.assign_add(1)\n"
    assert codes(program, export, "\ntf.saved_model.save(module, path)\n") == expected


def test_a_check_that_fails_is_reported_and_the_others_go_on(monkeypatch):
    monkeypatch.setattr(search, "CHECKS", (lambda program: 1 / 0, *search.CHECKS))
    assert codes("strategy.experimental_run_v2(step)") == "900 904"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *(
            (x, True)
            for x in ("set(a)", "{a, b}", "{*a}", "{f'{x}_' for x in a}", "{\n'a:',\n'b'}")
        ),
        *((x, True) for x in ("a.keys() - b", "b & a.keys()", "s.scope()", "os.listdir(a)")),
        *(
            (x, False)
            for x in ("Dataset(a)", "{'a': 1, 'b': 2}", "{**a, **b}", "f'{a[0] + 1:.2f}'")
        ),
        ("# distributed under the License", False),
    ],
)
def test_a_file_is_searched_only_if_a_fault_could_start_in_it(text, expected):
    assert may_start_a_fault(text) == expected
