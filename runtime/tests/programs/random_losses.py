"""Losses made at random from ops that work row by row and ops that mix rows.

Arguments: the first seed, the number of models, and the number of those with a literal batch size.
"""

import functools
import json
import random
import sys

import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, compared_as_logged, sliced, weight

WIDTH, LOSSES_IN_A_MODEL = 4, 5
OWN = 3  # The batch size that a tied model has as a number.


def rows(x):
    return tf.shape(x)[0]


def looped(x, y, w):
    steps = tf.transpose(tf.reshape(x, [-1, 2, 2]), [1, 0, 2])
    states = tf.scan(lambda state, now: tf.tanh(state @ w[:2, :2] + now), steps, y[:, :2])
    return tf.reshape(tf.transpose(states, [1, 0, 2]), [-1, WIDTH])


@tf.custom_gradient
def clipped_backwards(x):
    return tf.identity(x), lambda upstream: tf.clip_by_norm(upstream, 0.05)


# Each takes two matrices with a row for each example, and a square weight, and gives a third.
ROW_WISE = [
    lambda x, y, w: x @ w,
    lambda x, y, w: x * tf.sigmoid(y),
    lambda x, y, w: tf.nn.softmax(x) + w[0],
    lambda x, y, w: tf.nn.silu(x + w[1]),
    lambda x, y, w: tf.concat([x[:, 2:], y[:, :2]], 1),
    lambda x, y, w: tf.transpose(w @ tf.transpose(x)),
    lambda x, y, w: tf.reshape(tf.reshape(x, [-1, 2]) @ w[:2, :2], [rows(y), WIDTH]),
    lambda x, y, w: tf.einsum("bi,ij,bj->bi", x, w, y),
    lambda x, y, w: tf.reduce_mean(x[:, :, None] * y[:, None], 2),
    lambda x, y, w: tf.cumsum(x, 1) - tf.reduce_max(y, 1, keepdims=True),
    lambda x, y, w: tf.where(y > 0, x, tf.ones([rows(x), WIDTH])),
    lambda x, y, w: x + tf.gather(w, tf.argmax(y, 1)),
    lambda x, y, w: tf.tensordot(tf.stack([x, y], 1), w, 1)[:, 0],
    lambda x, y, w: tf.cond(w[0, 0] > 0, lambda: x @ w, lambda: x * y),
    looped,
]
MIXING = [
    lambda x, y, w: x - tf.reduce_mean(y, 0),
    lambda x, y, w: x / (1 + tf.reduce_sum(tf.square(y))),
    lambda x, y, w: x * tf.reduce_max(y, 0),
    lambda x, y, w: tf.nn.softmax(tf.matmul(x, y, transpose_b=True)) @ x,
    lambda x, y, w: x @ tf.matmul(x, y, transpose_a=True),
    lambda x, y, w: tf.reduce_mean(tf.tanh(x[:, None] - y[None]), 0),
    lambda x, y, w: tf.cumsum(x) + y,
    lambda x, y, w: tf.roll(x, 1, 0) * y[::-1],
    lambda x, y, w: tf.nn.softmax(x, 0) + y[0],
    lambda x, y, w: tf.gather(x, tf.argsort(y[:, 0])),
    lambda x, y, w: tf.concat([x, y], 0)[1::2],
    lambda x, y, w: tf.reshape(tf.transpose(x), [-1, WIDTH]),
    lambda x, y, w: x * tf.cast(tf.range(rows(x))[:, None] + tf.size(y), tf.float32) / 20,
    lambda x, y, w: tf.gather(tf.math.unsorted_segment_sum(x, ids := tf.argmax(y, 1), 4), ids),
    lambda x, y, w: tf.scan(lambda total, row: total / 2 + row, x),
    lambda x, y, w: tf.cond(tf.reduce_any(y > 0.9), lambda: x - tf.reduce_mean(x), lambda: -x),
    lambda x, y, w: tf.while_loop(
        lambda n, z: n < 2, lambda n, z: (n + 1, z - tf.reduce_mean(z * y, 0)), (0, x)
    )[1],
    lambda x, y, w: clipped_backwards(x),
]
ENDS = [
    tf.reduce_mean,
    tf.reduce_sum,
    tf.nn.l2_loss,
    tf.reduce_logsumexp,
    tf.math.reduce_variance,
    lambda x: tf.reduce_sum(x) / tf.cast(rows(x), tf.float32),
    lambda x: tf.reduce_sum(x) / tf.reduce_sum(1 + tf.abs(x)),
    lambda x: tf.reduce_mean(x) * tf.reduce_mean(x[:, 0]) + 2,
    lambda x: tf.reduce_sum(tf.nn.top_k(tf.reshape(x, [-1]), 2).values),
    lambda x: tf.reduce_sum(tf.boolean_mask(x, x[:, 0] > 0)),
]


def random_loss(seed, x, y, kinds=(ROW_WISE, MIXING)):
    rng = random.Random(seed)
    made = [y, x @ weight(f"loss{seed}/first", WIDTH, WIDTH)]
    for index in range(rng.randint(2, 4)):
        op = rng.choice(rng.choice(kinds))
        result = op(made[-1], rng.choice(made), weight(f"loss{seed}/w{index}", WIDTH, WIDTH))
        made.append(tf.tanh(tf.ensure_shape(result, x.shape)))
    return rng.choice(ENDS)(made[-1])


def with_literal_size(seed, size, x, y):
    """Rows stay apart in half of these, which then take a batch for each replica."""
    x, y = (tf.reshape(each, [size, WIDTH]) for each in (x, y))
    return random_loss(seed, x, y, [ROW_WISE, MIXING][: 1 + seed % 2])


def compared_when_tied(seed):
    """Either a step covers the batch of all replicas, or it is the step of one process."""
    values = np.random.RandomState(seed).randn(2, 2 * OWN * REPLICAS + OWN, WIDTH).astype("float32")
    examples = sliced(tuple(values))

    def one_device(warnings):
        size = OWN if warnings else OWN * REPLICAS
        return functools.partial(with_literal_size, seed, size), examples.batch(size, True)

    loss = functools.partial(with_literal_size, seed, OWN)
    return compared_as_logged(loss, examples.batch(OWN * REPLICAS, True), one_device)


first, count, tied = map(int, sys.argv[1:])
results = {}
for start in range(first, first + count * LOSSES_IN_A_MODEL, LOSSES_IN_A_MODEL):
    values = np.random.RandomState(start).randn(2, 15, WIDTH).astype("float32")
    examples = sliced(tuple(values))
    # Seven rows do not divide evenly, and a last batch of one leaves replicas empty.
    batches = examples.batch(7, drop_remainder=len(results) % 3 == 2)
    batches = batches.map(lambda *batch: batch) if len(results) % 2 else batches
    seeds = range(start, start + LOSSES_IN_A_MODEL)
    results[start] = compared(
        lambda x, y, seeds=seeds: tf.add_n([random_loss(seed, x, y) for seed in seeds]), batches
    )
results |= {f"tied {seed}": compared_when_tied(seed) for seed in range(first, first + tied)}
print("RESULT", json.dumps(results))
