"""Custom gradients, sampled losses, towers and sparse feeds, on all replicas and on one device."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, fixed, seen, strategy, weight
from keras.src.backend.tensorflow import rnn

import keras_support as support
from keras_support import optimizers
from keras_support._core import hooks
from keras_support._private import trace_internals
from keras_support.v1 import Batches, FedModel, compiled_step, model_input, sparse_input

OWN, rng = 4, np.random.RandomState(0)
SIZE = OWN * REPLICAS
COUNT = 2 * SIZE + 2  # The last batch leaves replicas empty.
X, Y = rng.randn(COUNT, 4).astype("float32"), rng.randint(6, size=COUNT)
BATCHES = tf.data.Dataset.from_tensor_slices((X, Y)).batch(SIZE)
CASES, multiplied = {}, []


def watch(op, inputs):
    """Notes the rows of each product of a replica's forward pass."""
    if op.type in ("MatMul", "SparseTensorDenseMatMul"):
        rows = tf.shape(inputs[0])[0] if op.type == "MatMul" else inputs[2][0]
        tf.numpy_function(lambda count: multiplied.append(int(count)), [rows], [])
    return inputs


hooks.listen(copying=watch)


def fitted(**options):
    return lambda loss: CASES.update({loss.__name__: lambda: compared(loss, BATCHES, **options)})


def clipping(loss):
    weights = support.trainable_weights()
    found, _ = tf.clip_by_global_norm(support.gradients(loss, weights), 0.1)
    pairs = zip(found, weights, strict=True)
    optimizers.Momentum(0.5, 0.9).apply_gradients(pairs, support.get_global_step())


@tf.custom_gradient
def capped(x):
    """Its gradient is not linear, and reads the forward pass."""
    y = tf.tanh(x)
    return y, lambda upstream: tf.clip_by_value(upstream, -0.01, 0.01) * (1 - y * y)


@fitted()
def custom_gradient_in_a_loop(x, labels):
    w = tf.convert_to_tensor(weight("w", 4, 4))
    _, x = tf.while_loop(lambda n, _: n < 2, lambda n, x: (n + 1, capped(x @ w)), (0, x))
    return tf.reduce_mean(tf.square(x))


@fitted()
def custom_gradient_in_a_branch(x, labels):
    x @= weight("w", 4, 4)
    x = tf.cond(support.get_global_step() < 1, lambda: capped(x), lambda: tf.nn.silu(x))
    return tf.reduce_mean(tf.square(x))


@fitted()
def custom_gradient_of_a_weight_in_a_loop(x, labels):
    w = tf.convert_to_tensor(weight("w", 4, 4))
    _, x = tf.while_loop(lambda n, _: n < 2, lambda n, x: (n + 1, x @ capped(w)), (0, x))
    return tf.reduce_mean(tf.square(x))


@fitted(minimize=clipping)
def sampled(x, labels):
    hidden, table, biases = x @ weight("w", 4, 4), weight("table", 6, 4), weight("biases", 6)
    one, two = labels[:, None], tf.stack([labels, labels // 2], 1)
    twice = tf.constant([1, 3, 1], tf.int64), tf.cast(two + 1, tf.float32), [0.5, 0.2, 0.5]
    contrast = tf.nn.nce_loss(table, biases, two, hidden, 3, 6, 2, twice, True)
    softmax = tf.nn.sampled_softmax_loss(table, biases, one, hidden, 3, 6, seed=1)
    return tf.reduce_mean(contrast + softmax)


@fitted(minimize=clipping)
def tables_of_many_widths(x, labels):
    """With no common multiple that is short, and with a lookup that all share."""
    hidden = x @ weight("w", 4, 4)
    for width in (1, 31, 37):
        rows = tf.gather(weight(f"table{width}", 6, width), tf.cast(labels, tf.int32))
        hidden += tf.reduce_mean(rows, 1, keepdims=True)
    hidden += tf.reduce_sum(
        tf.gather(weight("places", 6, 1), tf.range(tf.argmax(weight("n", 6)) + 1))
    )
    return tf.reduce_mean(tf.square(hidden))


@fitted()
def lookups_whose_lengths_vary(x, labels):
    ids = tf.sparse.from_dense(tf.stack([labels, labels // 3], 1))
    rows = support.safe_embedding_lookup_sparse(weight("table", 6, 4), ids)
    return tf.reduce_mean(tf.square((rows + x) @ weight("w", 4, 4)))


def cudnn():
    """The replicas are given cuDNN's op, which a stand-in computes, and one device is not."""
    from tfmigrate.commands.verify.probes import legacy_cudnn

    copy, available = trace_internals.op_like, rnn._is_gpu_available

    def stand_in(op, graph, inputs, attributes):
        if op.type != "CudnnRNNV3":
            return copy(op, graph, inputs, attributes)
        tf.numpy_function(lambda count: multiplied.append(int(count)), [tf.shape(inputs[0])[0]], [])
        assert attributes["seed"].i < 2**31 and attributes["seed2"].i < 2**31
        given = dict(zip((x.name for x in op.op_def.input_arg), inputs, strict=True))
        given |= {x: op.get_attr(x) for x in ("time_major", "is_training", "dropout")}
        given |= {x: op.get_attr(x).decode() for x in ("rnn_mode", "direction")}
        found = legacy_cudnn.run(given)[:3]
        last = found[2] if given["rnn_mode"] == "lstm" else tf.zeros(op.outputs[2].shape)
        return tf.identity_n([*found[:2], last, 0.0, tf.constant(0, tf.int8)])[0].op

    def loss(x, labels):
        rnn._is_gpu_available = lambda: tf.distribute.has_strategy()
        first = {"kernel_initializer": fixed, "recurrent_initializer": fixed}
        lstm = support.get_layer(keras.layers.LSTM, 3, return_sequences=True, **first)
        steps = lstm(x[:, :, None], mask=x > -0.5)
        return tf.reduce_mean(tf.square(support.get_layer(keras.layers.GRU, 2, **first)(steps)))

    trace_internals.op_like, build = stand_in, tf.sysconfig.get_build_info
    tf.sysconfig.get_build_info = lambda: {"is_cuda_build": True, "is_rocm_build": False}
    try:
        return compared(loss, BATCHES)
    finally:
        trace_internals.op_like, rnn._is_gpu_available = copy, available
        tf.sysconfig.get_build_info = build


CASES["cudnn"] = cudnn


def tower(x, labels):
    with support.variable_scope("tower", reuse=support.AUTO_REUSE):
        logits = (x - tf.reduce_mean(x, 0)) @ weight("w", 4, 6)
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


@fitted()
def towers(x, labels):
    first, second = map(tower, tf.split(x * 2, 2), tf.split(labels, 2))
    return first + 2 * second


def fed(define):
    """`define` gives the losses, whose gradients are averaged, and a feed for each step."""

    def trained():
        model = FedModel()
        with model.tracing():
            losses, feeds = define()
            optimizer = optimizers.Momentum(0.1, 0.9)
            found = zip(*map(optimizer.compute_gradients, losses), strict=True)
            means = [(tf.add_n([tf.convert_to_tensor(x) for x, _ in y]), y[0][1]) for y in found]
            fetches = losses, optimizer.apply_gradients(means)
        logged = [compiled_step(lambda: fetches)(feed=feed)[0] for feed in feeds]
        copies = model.strategy.experimental_local_results
        return {"loss": [logged], **{k: copies(x) for k, x in model.store.saved.items()}}

    def compare():
        expected = trained()
        multiplied.clear()
        seen["warnings"] = []
        with strategy.scope():
            found = trained()
        close = {k: np.allclose(found[k], x[0], 2e-4, 2e-5) for k, x in expected.items()}
        return {"wrong": [k for k in close if not close[k]], "warnings": seen["warnings"]}

    CASES[define.__name__] = compare


def bags(start, empty_rows=False):
    lengths = (Y[start : start + SIZE + 1, None] % 3) + (not empty_rows)
    places = np.argwhere(np.arange(3) < lengths)
    return places, (places.sum(1) + start) % 6, [SIZE + 1, 3]


@fed
def sparse_feeds():
    ids, counts = sparse_input(tf.int64), sparse_input(tf.float32, [None, 3])
    parts = model_input(tf.int64), model_input(tf.int64), model_input(tf.int64, [2])
    by_hand, y = tf.SparseTensor(*parts), model_input(tf.float32, [None, 4])
    table = weight("table", 6, 4)
    hidden = support.embedding_lookup_sparse(table, ids, None, combiner="mean")
    hidden += support.embedding_lookup_sparse(table, by_hand, None, combiner="sum")
    hidden += tf.sparse.sparse_dense_matmul(counts, weight("bag", 3, 4))
    loss = tf.reduce_mean(tf.square(tf.ensure_shape(hidden, [None, 4]) @ weight("w", 4, 4) - y))
    feeds = [{ids: bags(i), counts: bags(i, True), y: X[: SIZE + 1]} for i in range(3)]
    return [loss], [x | dict(zip(parts, bags(4), strict=True)) for x in feeds]


def sliced(lengths):
    x, labels = model_input(tf.float32, [None, 4]), model_input(tf.int64, [None])
    losses = [tower(x[i : i + SIZE], labels[i : i + SIZE]) for i in (0, SIZE)]
    return losses, [{x: X[:count], labels: Y[:count]} for count in lengths]


@fed
def sliced_towers():
    return sliced([2 * SIZE, COUNT])


@fed
def uneven_towers():
    return sliced([2 * SIZE, SIZE + 1, 2 * SIZE])


@fed
def from_an_iterator():
    rows = tf.data.Dataset.from_tensor_slices((X, Y))
    x, labels = Batches(rows.repeat().batch(SIZE + 1)).get_next()
    return [tower(x, labels)], [{}] * 5


def result(name):
    multiplied.clear()
    return CASES[name]() | {"rows": max(multiplied, default=0) / SIZE}


print("RESULT", json.dumps({name: result(name) for name in sys.argv[1:] or CASES}))
