"""What differs where the replicas are GPUs. Arguments choose among the checks."""

import ctypes
import json
import os
import sys
import traceback

import keras
import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, strategy, weight
from gpu_updates import updates_on_a_gpu

import keras_support as support
from keras_support import export, losses, optimizers
from keras_support._core import cluster, communication
from keras_support._distribute import dense_all_reduce
from keras_support._distribute.sparse_all_gather import SparseExchange
from keras_support.distribute import set_communication
from keras_support.v1 import placed_by

rng, COUNT = np.random.RandomState(0), 5 * REPLICAS - 1
FEATURES = {"x": rng.randn(COUNT, 4).astype("float32"), "words": rng.randint(6, size=(COUNT, 2))}
EXAMPLES = tf.data.Dataset.from_tensor_slices((FEATURES, rng.randint(3, size=COUNT)))
BATCHES = EXAMPLES.batch(3 * REPLICAS)  # The last one gives the replicas unequal parts.
DTYPES = "float16 bfloat16 float32 float64 int8 uint8 int32 int64 bool complex64".split()


def _sums(rows):
    number = tf.distribute.get_replica_context().replica_id_in_sync_group
    sent = [[tf.cast([number, 1], x), tf.zeros([0, 2], x)] for x in DTYPES]
    return [dense_all_reduce.totals(x) for x in (*sent, [tf.ones([rows])], [tf.ones([0])])]


def _traced(function):
    run = tf.function(lambda rows: strategy.run(function, (rows,)), autograph=False)
    return run.get_concrete_function(tf.TensorSpec([], tf.int32))


def sums():
    """The dtypes that come out wrong."""
    wrong = []
    for *found, (open_ended,), _ in strategy.experimental_local_results(_traced(_sums)(0)):
        for dtype, (total, empty) in zip(DTYPES, found, strict=True):
            expected = tf.cast([sum(range(REPLICAS)), REPLICAS], dtype).numpy().tolist()
            if (total.dtype, total.numpy().tolist(), empty.shape) != (dtype, expected, (0, 2)):
                wrong.append(dtype)
        assert open_ended.shape == (0,)
    return wrong


def _rows_of(number):
    """Lookups of many types and widths. The first replica has no rows for the first."""
    kinds = [("float32", 4), ("float16", 3), ("float64", 301), ("bfloat16", 2, 0), ("float32",)]
    for place, (dtype, *width) in enumerate([*kinds, ("float32", 2, 5)]):
        count = (number + place) % 3
        values = np.arange(count * np.prod(width)).reshape(count, *width) + number
        yield tf.cast(values, dtype), np.arange(count) + (number << 40)


def _gathered(_):
    number = tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group)
    own = [tf.IndexedSlices(x, tf.constant(y)) for x, y in _rows_of(int(number))]
    of_any_shape = tf.raw_ops.PlaceholderWithDefault(input=own[-1].values, shape=None)
    own[-1] = tf.IndexedSlices(of_any_shape, own[-1].indices)
    exchange = SparseExchange(own, lambda _: False, lambda _: None)
    found = exchange.totals(dense_all_reduce.totals(exchange.summands))
    return [(x.values, x.indices) for x in found]


def gathered():
    """The places of the lookups that come out wrong."""
    lookups = zip(*map(_rows_of, range(REPLICAS)), strict=True)
    expected = [[np.concatenate(x) for x in zip(*each, strict=True)] for each in lookups]
    return [
        place
        for found in strategy.experimental_local_results(_traced(_gathered)(0))
        for place, pair in enumerate(found)
        if not all(map(np.array_equal, pair, expected[place]))
    ]


def first_values():
    """Each worker draws its own, and gets the chief's."""
    with strategy.scope():
        model = support.ScopedModel()
    own = np.full([2], cluster.worker_index(strategy) + 1)
    with strategy.scope(), model.stepping("train"):
        for dtype in ("bfloat16", "uint8", "int32", "float32"):
            support.get_weight(dtype, initializer=tf.cast(own, dtype), dtype=dtype, trainable=False)
    copies = map(strategy.experimental_local_results, model.store.saved.values())
    return sorted({float(x.numpy().max()) for each in copies for x in each if x.shape.rank})


def _entropy(hidden, labels):
    return losses.sparse_softmax_cross_entropy(labels, hidden @ weight("out", 4, 3))


def _embedded(features, labels, device=None):
    with tf.device(device or ""):
        found = tf.nn.embedding_lookup(weight("table", 6, 4), features["words"])
    return _entropy(tf.reduce_sum(found, 1), labels)


def sparse():
    return compared(_embedded, BATCHES, optimizer=optimizers.RMSProp)["wrong"]


def checks_around_a_collective():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([0, 1], [1.0, 2.0]), 0.5)

    def loss(features, labels):
        tf.debugging.assert_less(labels, tf.constant(3, labels.dtype))
        x = features["x"] * table.lookup(tf.cast(labels, tf.int32))[:, None]
        x -= tf.reduce_mean(x @ weight("w", 4, 4), 0)
        tf.debugging.assert_less(x, 100.0)
        return _entropy(x, labels) * table.lookup(tf.cast(tf.reduce_mean(x), tf.int32))

    return compared(loss, BATCHES)["wrong"]


def _bytes_copied():
    import mock_gpu

    return sum(map(ctypes.CDLL(mock_gpu.LIBRARY).mock_bytes, range(3)))


def pinned():
    """For each optimizer, what differs from one device."""

    def loss(features, labels):
        return _embedded(features, labels, "/cpu:0")

    return [compared(loss, BATCHES, optimizer=x)["wrong"] for x in PINNED_OPTIMIZERS]


def placed():
    """The variables that are on the host, when the optimizer runs in a block for it too."""

    class Model(support.ScopedModel):
        def call(self, features):
            with tf.device("/cpu:0"):
                rows = support.get_layer(keras.layers.Embedding, 6, 4)(features["words"])
                with placed_by(lambda op: "/gpu:0"):
                    return support.get_layer(keras.layers.Dense, 3)(tf.reduce_sum(rows, 1))

        def compute_loss(self, features, labels, logits, sample_weight=None, training=True):
            return losses.sparse_softmax_cross_entropy(labels, logits)

        def minimize(self, loss, outputs):
            with tf.device("/cpu:0"):
                super().minimize(loss, outputs)

    with strategy.scope():
        model = Model()
        model.compile(optimizer=keras.optimizers.Adam(0.1))
    model.fit(BATCHES)
    saved = model.store.saved
    return sorted(name for name, x in saved.items() if x.shape.rank and "CPU" in x.device)


def pinned_copies():
    """How many times a table's size is copied while it is made, trained, saved and restored."""
    rows, copies = 100_000, []

    class Model(support.ScopedModel):
        def call(self, features):
            with tf.device("/cpu:0"):
                table = support.get_weight("table", [rows, 4])
            return tf.reduce_sum(tf.nn.embedding_lookup(table, features["words"]), 1)

        def compute_loss(self, features, labels, hidden, sample_weight=None, training=True):
            return _entropy(hidden, labels)

    for number, optimizer in enumerate(PINNED_OPTIMIZERS):
        before = _bytes_copied()
        with strategy.scope():
            model = Model()
            model.compile(optimizer=optimizer(0.1))
        model.attach(support.Checkpoint(f"pinned{number}"))
        model.fit(BATCHES)
        model.checkpoint.restore_next(model.checkpoint.latest())
        model.evaluate(BATCHES)
        copies.append((_bytes_copied() - before) // (rows * 16))
    return copies


PINNED_OPTIMIZERS = (keras.optimizers.Adam, optimizers.Adam, optimizers.Adagrad)


def exported():
    class Model(support.ScopedModel):
        def call(self, features):
            with tf.device("/cpu:0"):
                offset = weight("offset", 3)
            count = support.get_weight("count", initializer=np.int32(2), dtype="int32")
            return features["x"] @ weight("w", 4, 3) + offset * tf.cast(count, tf.float32)

    with strategy.scope():
        model = Model()
    x = FEATURES["x"]
    expected = model.predict_on_batch({"x": x})
    receive = export.raw_serving_input({"x": tf.TensorSpec([None, 4])})
    path = export.export_model(model, f"export{REPLICAS}", receive)
    loaded = tf.saved_model.load(os.fsdecode(path))
    return bool(
        np.allclose(loaded.signatures["serving_default"](x=tf.constant(x))["output"], expected)
    )


def nccl():
    """What the collectives ask for on GPUs of NVIDIA's. They are traced, and not run."""
    found = {}

    def note(case):
        ops = [x for x in _traced(_sums).graph.get_operations() if x.type.startswith("Collective")]
        assert all(op.get_attr("Nordering_token") == 1 for op in ops)
        assert {op.get_attr("T").name for op in ops} == {"float16", "float32", "float64", "int64"}
        (found[case],) = {
            f"{x.get_attr('communication_hint').decode()} {x.get_attr('timeout_seconds'):g}"
            for x in ops
        }

    tf.config.experimental.get_device_details = lambda _: {"compute_capability": (8, 0)}
    communication.choose_for(communication.own_gpus())
    note("by default")
    set_communication(tf.distribute.experimental.CommunicationOptions(8, 60, "RING"))
    note("the original's")
    set_communication(None)
    communication.choose_for(communication.own_gpus() * 2)
    note("two workers on the same GPUs")
    set_communication("NCCL")
    communication.choose_for([None, None])
    note("another maker's GPUs")
    return found


def stalled():
    """The last check, since no collective runs after it."""

    def first_alone():
        if not tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group):
            dense_all_reduce.totals([tf.ones([])])

    step = tf.function(lambda: strategy.run(first_alone), autograph=False).get_concrete_function()
    os.environ["KERAS_SUPPORT_STEP_TIMEOUT"] = "0.5"
    cluster.stalls._watch.cache_clear()
    try:
        with cluster.in_step(strategy):
            step()
    except tf.errors.DeadlineExceededError as error:
        return error.message


def outcome(check):
    try:
        return check()
    except Exception:
        return traceback.format_exc()


CHECKS = globals() | {"updates": updates_on_a_gpu}
print("RESULT", json.dumps({name: outcome(CHECKS[name]) for name in sys.argv[1:]}))
