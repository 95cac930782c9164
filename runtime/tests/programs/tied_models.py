"""Models and batches that are made for one replica's size. Arguments choose among them.

Each says what one device must be given to compute the same: the batches of all replicas joined, or
the very batches that one process takes.
"""

import functools
import json
import sys

import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, fixed, sliced, strategy, untuned, weight

import keras_support as support
from keras_support import get_layer, losses, v1
from keras_support.distribute import (
    replica_batches,
    sharded,
    single_batches,
    whole_batch_size,
    worker_index,
)
from keras_support.v1 import rnn

OWN, rng = 5, np.random.RandomState(0)
SIZE, COUNT = OWN * REPLICAS, 2 * OWN * REPLICAS + OWN + 2
X, Y = rng.randn(COUNT, 4).astype("float32"), rng.randint(3, size=COUNT)
EXAMPLES, CASES = sliced((X, Y)), {}


def full(size):
    return EXAMPLES.batch(size, drop_remainder=True)


def joins(batches=full, shared=None):
    """For a loss that is written for a batch of the size that it is given."""

    def add(loss):
        one, many = (functools.partial(loss, size) for size in (SIZE, OWN))
        CASES[loss.__name__] = lambda: compared(many, batches(SIZE), shared and shared(), one)
        return loss

    return add


def takes_one(batches=full, shared=None):
    def add(loss):
        given = shared or (lambda: batches(SIZE))
        CASES[loss.__name__] = lambda: compared(loss, batches(OWN), given())
        return loss

    return add


def errors(x, y):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(y, x @ weight("out", x.shape[-1], 3))


@joins()
def literal_mean(size, x, y):
    support.record("rows", tf.reshape(x, [size, 4]) @ weight("w", 4, 4))
    return tf.reduce_mean(errors(tf.reshape(x, [size, -1]), y))


@joins(lambda size: EXAMPLES.take(2 * SIZE).batch(size))
def literal_sum_and_ratio(size, x, y):
    found = errors(tf.reshape(x, [size, 4]), y)
    return tf.reduce_sum(found) + tf.reduce_sum(found**2) / tf.reduce_sum(1 + found)


@joins()
def literal_means_by_hand(size, x, y):
    x = get_layer(support.BatchNormalization)(tf.reshape(x, [size, 4]), training=True)
    found = errors(x, y) * tf.ones([size])
    over = losses.weighted_loss(found, reduction=losses.Reduction.SUM_OVER_BATCH_SIZE)
    return tf.reduce_sum(found) / size * 0.3 + over + losses.weighted_loss(found)


@joins()
def literal_weights(size, x, y):
    logits = tf.reshape(x, [size, 2, 2]) @ weight("w", 2, 3)
    return v1.sequence_loss(logits, tf.stack([y, y], 1), tf.ones([size, 2]))


@joins()
def literal_beside_a_shape(size, x, y):
    words = tf.reshape(tf.cast(x > 0, tf.int32), [size, 4])[
        :, : tf.cast(2 + support.get_global_step(), tf.int32)
    ]
    found = tf.tanh(tf.gather(weight("table", 2, 3), words))
    rows = tf.cast(tf.shape(found)[0], tf.float32)
    return tf.reduce_sum(found) / rows + 0 * tf.reduce_mean(tf.nn.dropout(x, 0.5))


@joins(shared=lambda: replica_batches(full(OWN).take(2 * REPLICAS), strategy))
def literal_state(size, x, y):
    cell = rnn.GRUCell(3)
    with support.variable_scope("rnn", initializer=fixed):
        first = cell.zero_state(size, tf.float32)
        _, state = rnn.dynamic_rnn(cell, tf.reshape(x, [size, 2, 2]), initial_state=first)
    return tf.reduce_mean(errors(state, y))


@takes_one(lambda size: full(size).map(lambda x, y: (2 * x, y)).repeat(2).prefetch(1))
def literal_in_batch(x, y):
    scores = tf.matmul(x @ weight("w", 4, 4), x, transpose_b=True)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(tf.eye(OWN), scores))


@takes_one()
def row_for_each_example(x, y):
    return tf.reduce_sum(errors(x + weight("places", OWN, 4), y))


@takes_one(lambda size: EXAMPLES.take(3).batch(size // OWN))
def batch_of_one(x, y):
    return tf.reduce_sum(tf.tanh(tf.squeeze(x, 0)[None] @ weight("w", 4, 4)))


@takes_one(EXAMPLES.batch)
def divided_by_a_number(x, y):
    return tf.reduce_sum(errors(x, y)) / float(OWN) + 1 / whole_batch_size(OWN)


@takes_one(lambda size: EXAMPLES.batch(size).filter(lambda x, y: True))
def terms_times_a_fraction(x, y):
    return tf.reduce_sum(tf.square(x @ weight("w", 4, 4)) * (1.0 / (4 * OWN)))


def filtered_pairs(size):
    inputs, labels = (sliced(x).batch(size, drop_remainder=True) for x in (X, Y))
    return tf.data.Dataset.zip(inputs, labels).filter(lambda x, y: x[0, 0] < 1).ignore_errors()


@takes_one(filtered_pairs)
def filtered_batches(x, y):
    return tf.reduce_sum(errors(x, y)) / OWN


@takes_one(shared=lambda: single_batches(full(OWN), strategy))
def marked_as_single(x, y):
    return 0.3 / OWN * tf.reduce_sum(errors(x, y)) + 1 / whole_batch_size(OWN)


@joins(EXAMPLES.batch)
def other_numbers(size, x, y):
    found = errors(x, y)
    return tf.reduce_sum(found) / 7 + tf.reduce_mean(found) / OWN + tf.reduce_sum(found) * 0.01


def generated(batches, shapes=None):
    kinds = tuple(tf.as_dtype(np.asarray(x).dtype) for x in batches[0])
    return untuned(tf.data.Dataset.from_generator(lambda: iter(batches), kinds, shapes))


def ready_made(batches, shapes, joined=None, name=None):
    """`joined` are the batches of one device, if they are not the same."""

    def add(loss):
        CASES[name or loss.__name__] = lambda: compared(
            loss,
            generated(joined or batches, shapes),
            replica_batches(generated(batches, shapes), strategy),
        )
        return loss

    return add


STARTS = range(0, 2 * SIZE, OWN)
PLAIN = [(X[i : i + OWN], Y[i : i + OWN]) for i in STARTS]


@ready_made([(x[:3], np.int32([0, 2])) for x, _ in PLAIN], ([None, 4], [None]))
def graphs(nodes, chosen):
    return tf.reduce_sum(tf.gather(tf.tanh(nodes @ weight("w", 4, 4)), chosen))


@ready_made([(x, np.arange(OWN)) for x, _ in PLAIN], ([None, 4], [None]))
def places_as_labels(x, y):
    scores = tf.matmul(x @ weight("w", 4, 4), x, transpose_b=True)
    return losses.sparse_softmax_cross_entropy(y, scores)


@ready_made([(x.reshape(OWN, 2, 2), x[:, :2]) for x, _ in PLAIN], ([None, 2, 2], [None, 2]))
def time_major(x, y):
    with support.variable_scope("rnn", initializer=fixed):
        outputs, _ = rnn.dynamic_rnn(rnn.GRUCell(1), x, dtype=tf.float32, time_major=True)
    return tf.reduce_sum(tf.square(outputs[..., 0] - y))


@ready_made([(x, x.sum()) for x, _ in PLAIN], ([None, 4], []))
def value_of_each_batch(x, total):
    return tf.reduce_mean(tf.tanh(x @ weight("w", 4, 4))) * total


@ready_made(PLAIN, ([None, 4], [None]))
def generator_divided_by_a_number(x, y):
    return tf.reduce_sum(errors(x, y)) / OWN


def padded(size, filler, lowest=1, left=False):
    """The batches of `OWN` differ in width."""
    draw = np.random.RandomState(1)
    lengths = [[1, 2, 3 + i // OWN % 3, 1, 2][i % OWN] for i in range(2 * SIZE)]
    rows = [draw.randint(lowest, 5, length) for length in lengths]
    for start in range(0, len(rows), size):
        width, chosen = max(lengths[start : start + size]), rows[start : start + size]
        gaps = [(width - len(x), 0) if left else (0, width - len(x)) for x in chosen]
        words = [
            np.pad(x, gap, constant_values=filler) for x, gap in zip(chosen, gaps, strict=True)
        ]
        yield np.stack(words), np.int64(lengths[start : start + size])


def unmasked(words, lengths):
    found = tf.gather(weight("table", 6), words)
    return tf.reduce_mean(tf.tanh(found)) + 0 * tf.cast(tf.reduce_sum(lengths), tf.float32)


WORDS = [None, None], [None]
ready_made([*padded(OWN, 5)], WORDS, [*padded(SIZE, 5)], name="padded_with_five")(unmasked)
ready_made([*padded(OWN, 0, 0)], None, [*padded(SIZE, 0, 0)], name="zero_is_a_word")(unmasked)
ready_made([*padded(OWN, 0, left=True)], WORDS, name="padded_in_front")(unmasked)

WINDOWS = [(rng.randint(6, size=(OWN, 4)), Y[:OWN]) for _ in range(4 * REPLICAS + 1)]
WINDOWS.append((WINDOWS[0][0][:, :2], Y[:OWN]))
GROUPS = [WINDOWS[i : i + REPLICAS] for i in range(0, 4 * REPLICAS, REPLICAS)]
LATE = [*(tuple(map(np.concatenate, zip(*x, strict=True))) for x in GROUPS), *WINDOWS[-2:]]
ready_made(WINDOWS, WORDS, LATE, name="short_last_window")(unmasked)


def own_shard(dataset):
    count = REPLICAS // len(strategy.extended.worker_devices)
    return sharded(dataset.shard(count, worker_index(strategy)), strategy)


CASES["sharded_in_batch"] = lambda: compared(literal_in_batch, full(OWN), own_shard(full(OWN)))
CASES["sharded_and_padded"] = lambda: compared(
    unmasked,
    generated([*padded(SIZE, 5)], WORDS),
    own_shard(generated([*padded(OWN, 5)], WORDS)),
)


def refusal(loss, dataset):
    return {"refused": compared(loss, dataset)["wrong"]}


PLATEAUS = [(rng.randn(OWN, 3 + i % 2).astype("float32"), Y[:OWN]) for i in range(2 * REPLICAS)]
PLATEAUS[0][0][0, -2:] = 0.5
ready_made(PLATEAUS, WORDS, name="plateau_is_no_padding")(
    lambda x, _: tf.reduce_mean(tf.tanh(x * weight("w", 1)))
)

SIDE_VALUES = [(X[:OWN], np.float32(max(i, 4 * REPLICAS))) for i in range(6 * REPLICAS)]
REFUSED = {}
REFUSED["late_side_value"] = lambda: refusal(
    value_of_each_batch, own_shard(generated(SIDE_VALUES, ([None, 4], [])))
)
REFUSED["hidden_batching"] = lambda: refusal(
    literal_in_batch, full(SIZE).scan(0, lambda count, batch: (count + 1, batch))
)

print("RESULT", json.dumps({name: (CASES | REFUSED)[name]() for name in sys.argv[1:] or CASES}))
