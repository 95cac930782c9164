"""Models of many kinds, on all replicas and on one device. Arguments choose among them."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, fixed, strategy, weight

import keras_support as support
from keras_support import get_layer, losses, optimizers
from keras_support.distribute import replica_batches, whole_batch_size
from keras_support.v1 import columns, crf, rnn

OWN, rng = 2, np.random.RandomState(0)
SIZE, COUNT = OWN * REPLICAS, 2 * OWN * REPLICAS + 1
FEATURES = {
    "x": rng.randn(COUNT, 4).astype("float32"),
    "words": rng.randint(1, 6, (COUNT, 3)),
    "length": rng.randint(1, 4, COUNT),
    "tag": rng.choice(["a", "bb", "", "dé"], (COUNT, 2)),
}
EXAMPLES = tf.data.Dataset.from_tensor_slices((FEATURES, rng.randint(3, size=COUNT)))
BATCHES, FULL = EXAMPLES.batch(SIZE), EXAMPLES.batch(SIZE, drop_remainder=True)
READY_MADE = replica_batches(EXAMPLES.batch(OWN), strategy)
CASES = {}


def case(batches=BATCHES, **options):
    return lambda loss: CASES.update({loss.__name__: (loss, batches, options)}) or loss


def entropy(hidden, labels):
    logits = hidden @ weight("out", hidden.shape[-1], 3)
    return losses.sparse_softmax_cross_entropy(labels, logits)


def embedded(features):
    return tf.nn.embedding_lookup(weight("table", 6, 4), features["words"])


def clipping(loss):
    weights = support.trainable_weights()
    found, _ = tf.clip_by_global_norm(support.gradients(loss, weights), 0.1)
    optimizers.Momentum(0.5, 0.9).apply_gradients(
        zip(found, weights, strict=True), support.get_global_step()
    )


@case(optimizer=keras.optimizers.Adam)
def dense(features, labels):
    return entropy(tf.nn.silu(features["x"] @ weight("w", 4, 4)), labels)


@case(FULL, optimizer=lambda rate: keras.optimizers.RMSprop(rate, weight_decay=0.1))
def attention(features, labels):
    x = embedded(features) + tf.gather(weight("places", 5, 4), tf.range(3))
    size, length, width = x.shape
    flat = tf.reshape(x, [size * length, width]) @ weight("w", 4, 4)
    heads = tf.transpose(tf.reshape(flat, [size, length, 2, 2]), [0, 2, 1, 3])
    mixed = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True)) @ heads
    return entropy(tf.reshape(mixed, [size, -1]), labels)


@case()
def normalized(features, labels):
    image = tf.reshape(embedded(features), [-1, 3, 2, 2])
    x = get_layer(keras.layers.Conv2D, 2, 1, kernel_initializer=fixed, use_bias=False)(image)
    x = get_layer(support.BatchNormalization)(x, training=True)
    return entropy(keras.layers.Flatten()(x), labels)


def recurrent(cell, features, labels):
    with support.variable_scope("rnn", initializer=fixed):
        outputs, _ = rnn.dynamic_rnn(cell, embedded(features), features["length"], dtype=tf.float32)
    return entropy(tf.reduce_sum(outputs, 1), labels)


@case(minimize=clipping)
def lstm(features, labels):
    return recurrent(rnn.LSTMCell(3), features, labels)


@case(FULL)
def gru(features, labels):
    return recurrent(rnn.GRUCell(3), features, labels)


@case()
def keras_lstm(features, labels):
    first = {"kernel_initializer": fixed, "recurrent_initializer": fixed}
    mask = tf.sequence_mask(features["length"], 3)
    return entropy(get_layer(keras.layers.LSTM, 3, **first)(embedded(features), mask=mask), labels)


@case()
def tagger(features, labels):
    scores, tags = embedded(features), features["words"] % 4
    likely, _ = crf.crf_log_likelihood(scores, tags, features["length"], weight("moves", 4, 4))
    return -tf.reduce_mean(likely)


def with_sparse(features, labels):
    return {**features, "ids": tf.sparse.from_dense(features["words"] // 3 * 2)}, labels


@case(EXAMPLES.map(with_sparse).batch(SIZE), minimize=clipping)
def sparse(features, labels):
    tags = columns.categorical_column_with_hash_bucket("tag", 7)
    ids = columns.categorical_column_with_identity("ids", 5)
    embeddings = [columns.embedding_column(x, 2, initializer=fixed) for x in (tags, ids)]
    hidden = columns.input_layer(features, embeddings) + columns.linear_model(features, [tags])
    bag = tf.sparse.sparse_dense_matmul(tf.cast(features["ids"], tf.float32), weight("bag", 3, 4))
    return entropy(hidden + bag, labels)


@case(minimize=clipping)
def common_lookup(features, labels):
    places = tf.gather(weight("places", 5, 4), [0, 1, 1])
    return entropy(tf.reduce_sum(embedded(features) * places, 1), labels)


@case(
    shared=replica_batches(EXAMPLES.map(with_sparse).batch(OWN), strategy),
    batches=EXAMPLES.map(with_sparse).batch(SIZE),
)
def text_of_other_replicas(features, labels):
    _, kinds = tf.unique(features["tag"][:, 0])
    counts = tf.sparse.reduce_sum(tf.cast(features["ids"], tf.float32), 0)
    scale = tf.cast(kinds, tf.float32)[:, None] + tf.reduce_max(counts)
    return entropy(features["x"] * scale, labels)


def in_batch(features, size):
    queries = features["x"] @ weight("w", 4, 4)
    scores = tf.matmul(queries, features["x"], transpose_b=True)
    return tf.reduce_sum(tf.nn.softmax_cross_entropy_with_logits(tf.eye(size), scores)) / size


@case(FULL, alone=lambda features, _: in_batch(features, SIZE))
def size_from_a_setting(features, labels):
    return in_batch(features, whole_batch_size(OWN))


@case(FULL)
def size_from_a_static_shape(features, labels):
    return in_batch(features, features["x"].shape[0])


@case(shared=READY_MADE)
def ready_made(features, labels):
    scores = tf.matmul(features["x"] @ weight("w", 4, 4), features["x"], transpose_b=True)
    return tf.reduce_sum(tf.tanh(scores)) + entropy(features["x"], labels)


def shortened(features, labels):
    return features["words"][: features["length"]], labels


@case(
    EXAMPLES.map(shortened).padded_batch(SIZE),
    shared=replica_batches(EXAMPLES.map(shortened).padded_batch(OWN), strategy),
)
def padded_apart(words, labels):
    mask = tf.sequence_mask(tf.math.count_nonzero(words, 1), dtype=tf.float32)
    return entropy(tf.reduce_mean(embedded({"words": words}) * mask[..., None], 1), labels)


@case(FULL.map(lambda x, y: ({**x, "scale": tf.range(float(SIZE))}, y)))
def side_input(features, labels):
    scale = tf.reduce_sum(features["scale"] * weight("w", SIZE)) + features["scale"][1]
    return entropy(features["x"] * scale, labels)


@case()
def gradient_penalty(features, labels):
    x = features["x"] * 2
    hidden = tf.tanh(x @ weight("w", 4, 4))
    (slope,) = support.gradients(hidden - tf.reduce_mean(hidden**2, 0), [x])
    return tf.reduce_mean(tf.square(tf.norm(slope, axis=1) - 1))


@case()
def adversarial(features, labels):
    w = weight("w", 4, 4)
    (slope,) = support.gradients(tf.tanh(tf.cumsum(features["x"]) @ w), [features["x"]])
    return entropy((features["x"] + tf.stop_gradient(slope)) @ w, labels)


@case()
def squeezed(features, labels):
    guess = tf.squeeze(features["x"] @ weight("w", 4, 1))
    return losses.mean_squared_error(tf.cast(labels, tf.float32), guess)


@case()
def normalized_in_a_branch(features, labels):
    layer, x = get_layer(support.BatchNormalization, updates="now"), embedded(features)
    x, _ = tf.cond(
        support.get_global_step() < 2,
        lambda: (layer(x, training=True), weight("unused", 1) * 2),
        lambda: (layer(x, training=False), tf.zeros([1])),
    )
    return entropy(x[:, 0], labels)


@case()
def sampled(features, labels):
    words, hidden = tf.cast(labels, tf.int64)[:, None], features["x"] @ weight("w", 4, 4)
    drawn = tf.random.uniform_candidate_sampler(words, 1, 6, True, 6, seed=1)
    table, biases = weight("table", 6, 4), weight("biases", 6)
    return tf.reduce_mean(tf.nn.sampled_softmax_loss(table, biases, words, hidden, 6, 6, 1, drawn))


@case()
def own_updates(features, labels):
    hidden = features["x"] @ weight("w", 4, 4)
    centers = support.get_weight("centers", initializer=fixed([3, 4]), trainable=False)
    offsets = tf.gather(centers, labels) - hidden
    support.scatter("sub", centers, labels, 0.1 * offsets)
    highest = support.get_weight("highest", initializer=0.0, trainable=False)
    support.assign(highest, tf.maximum(highest, tf.reduce_max(hidden)))
    support.record("right", tf.math.count_nonzero(tf.argmax(hidden, 1) == labels))
    return tf.nn.l2_loss(offsets)


@case()
def python_and_calls(features, labels):
    hidden = tf.function(lambda x: tf.tanh(x) * 2)(features["x"] @ weight("w", 4, 4))
    ranks = tf.numpy_function(lambda x: np.float32(np.argsort(x[:, 0])), [hidden], tf.float32)
    tf.debugging.assert_less(hidden, 3.0)
    return entropy(hidden * tf.reshape(ranks, [-1, 1]), labels)


@case()
def custom_gradient_in_a_loop(features, labels):
    w = tf.convert_to_tensor(weight("w", 4, 4))
    _, x = tf.while_loop(
        lambda n, _: n < 2, lambda n, x: (n + 1, tf.nn.silu(x @ w)), (0, features["x"])
    )
    return entropy(x, labels)


@case(alone=lambda features, labels: 0 * tf.reduce_sum(weight("w", 4)))
def noise_is_one_draw(features, labels):
    """The loss is zero only if every replica sees the numbers that the others drew."""
    x = features["x"] * weight("w", 4)
    loss = 0.0
    for noisy in (
        tf.nn.dropout(x, 0.5),
        x * tf.random.normal([4]),
        get_layer(keras.layers.GaussianNoise, 1.0)(x, training=True),
    ):
        loss += tf.reduce_sum(tf.square(tf.reverse(tf.reverse(noisy, [0]), [0]) - noisy))
    noise = tf.random.normal([4]) + get_layer(keras.layers.GaussianNoise, 1.0)(
        tf.zeros([4]), training=True
    )
    return loss + tf.reduce_sum(tf.square(tf.reduce_mean(x * 0 + noise, 0) - noise))


chosen = sys.argv[1:] or CASES
print("RESULT", json.dumps({x: compared(*CASES[x][:2], **CASES[x][2]) for x in chosen}))
