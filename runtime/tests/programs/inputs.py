"""Inputs that differ between two workers, rightly or not. Each scene trains a model of its own.

The arguments name scenes to leave out.
"""

import json
import os
import random
import sys
import tempfile

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    ScopedModel,
    current_task,
    get_weight,
    gradients,
    multi_worker_strategy,
    replica_batches,
    sharded,
    v1,
)
from keras_support._core import random_states

strategy, index, seen = multi_worker_strategy(), current_task().worker_index, {}
Dataset = tf.data.Dataset
ROWS = np.arange(32)
SIGNATURE = tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int64)


class Counts(ScopedModel):
    """A row's weight falls whenever it is trained on. A row of zeros would make the loss NaN."""

    def call(self, features):
        return tf.math.log(features) * 0.0

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        weights = get_weight("weights", [32], initializer="zeros")
        return tf.reduce_mean(tf.gather(weights, labels) + outputs)


def scene(name, dataset, steps=None):
    if name in sys.argv:
        return
    with strategy.scope():
        model = Counts()
        model.compile(optimizer=keras.optimizers.SGD(1.0))
    try:
        model.fit(dataset, steps_per_epoch=steps)
        seen[name] = [model.global_step, (-model.store.saved["weights"].numpy()).tolist()]
    except RuntimeError as error:
        seen[name] = str(error)


def pairs(rows=ROWS, scale=1.0):
    return Dataset.from_tensor_slices((np.float32(rows + 1) * np.float32(scale), rows))


def generated(rows, noise=lambda: 0.0):
    each = lambda: ((row + 1 + noise(), row) for row in rows())  # noqa: E731
    return Dataset.from_generator(each, output_signature=SIGNATURE)


def noisy(x, y):
    return x + tf.random.uniform([]), y


def unweighted(x, y):
    return tf.ones_like(x), y


def in_python(x, y):
    x, y = tf.numpy_function(lambda x, y: (x + np.float32(index), y), [x, y], [x.dtype, y.dtype])
    return tf.reshape(x, []), tf.reshape(y, [])


def files(rows):
    folder = tempfile.mkdtemp(dir=".")
    for row in rows:
        with open(os.path.join(folder, str(row)), "w") as file:
            file.write(str(row))
    return Dataset.from_tensor_slices([os.path.abspath(f"{folder}/{row}") for row in rows])


def read(path):
    row = tf.strings.to_number(tf.io.read_file(path), tf.int64)
    return tf.cast(row + 1, tf.float32), row


OWN_ORDER = ROWS[::-1] if index else ROWS
scene("another order", pairs(OWN_ORDER).batch(4))
scene("another order, augmented", pairs(OWN_ORDER).map(noisy).batch(4))
scene("another order, through Python", pairs(OWN_ORDER).map(in_python).batch(4))
scene("another order, in whole batches", replica_batches(pairs(OWN_ORDER).batch(2), strategy))
scene("other ids from a map", pairs().map(lambda x, y: (x, (y + index) % 32)).batch(4))
scene("another length", pairs(ROWS[: 16 + 16 * index]).batch(4))
scene("parting later", generated(lambda: [*ROWS, *np.tile(OWN_ORDER, 60)]).batch(4))

LONG = np.tile(ROWS, 10)
ONE_OTHER = np.where(np.arange(320) == 286, index, LONG)  # In no batch that is kept.
scene("one other row", pairs(ONE_OTHER).batch(4))
scene(
    "one other row, undecoded", pairs(ONE_OTHER).map(lambda x, y: (x + 1, y)).batch(4).repeat(), 78
)
scene("one other float", Dataset.from_tensor_slices((np.float32(ONE_OTHER + 1), LONG)).batch(4))
scene("one other row, in whole batches", replica_batches(pairs(ONE_OTHER).batch(2), strategy))

scene("augmented", pairs().map(noisy).batch(4))
scene("augmented and padded", pairs().map(noisy).filter(lambda x, y: y >= 0).padded_batch(4))
scene("augmented in Python", pairs().map(in_python).batch(4))
scene("augmented in a generator", generated(lambda: ROWS, random.SystemRandom().random).batch(4))
scene("rounded otherwise", pairs(scale=1 + 2e-7 * index).batch(4))
apart = Dataset.from_tensor_slices([f"{row}{' ' * index}" for row in ROWS])
scene("stored otherwise", apart.map(lambda x: (1.0, tf.strings.to_number(x, tf.int64))).batch(4))
scene("copies of the files", files(ROWS).map(read).batch(4))

np.random.rand(index)
scene("after one worker drew", generated(lambda: np.random.permutation(32)).batch(4))
scene("reading ahead", generated(lambda: ROWS, np.random.rand).batch(4).prefetch(1 + 3 * index), 1)
if index == 0:
    with random_states.put_back(strategy):
        np.random.rand()
seen["the next draw"] = np.random.rand()

once = iter(ROWS)
scene("uneven shards", sharded(pairs(ROWS[:6] if index else ROWS[6:]).batch(4), strategy))
scene("an empty shard", sharded(pairs().take(32 * index).batch(4), strategy))
scene("no shard has rows", sharded(pairs(OWN_ORDER).take(0).batch(4), strategy))
scene("shards of a generator", sharded(generated(lambda: ROWS[index::2]).batch(2), strategy))
scene("a generator that takes no shard", sharded(generated(lambda: once).batch(2), strategy))
scene("copies that take no shard", sharded(files(ROWS).map(read).batch(2), strategy))


def session_scene(name, dataset=None, rows_at=lambda step: ROWS[:4], by_gradient=True):
    if name in sys.argv:
        return
    with strategy.scope():
        model = v1.FedModel()
    with model.tracing():
        fed, duration = v1.model_input(tf.int64, [None], "rows"), v1.model_input(tf.float32, [])
        x, y = v1.Batches(dataset()).get_next() if dataset else (1.0, fed)
        weights = get_weight("weights", [32], initializer="zeros")
        (slope,) = gradients(tf.reduce_mean(tf.gather(weights, y) * x), [weights])
        slope = slope if by_gradient else tf.reduce_mean(tf.one_hot(y, 32), 0)
        fetches = weights.assign_sub(tf.convert_to_tensor(slope)), duration * 2
    try:
        for step in range(20):
            v1.compiled_step(lambda _: fetches)(model, feed={fed: rows_at(step), duration: index})
        seen[name] = "trained"
    except tf.errors.OutOfRangeError:
        seen[name] = [step, (-weights.numpy()).tolist()]
    except RuntimeError as error:
        seen[name] = str(error)


session_scene("fed alike")
session_scene("fed apart later", rows_at=lambda step: (OWN_ORDER if step == 6 else ROWS)[:4])
session_scene("counted apart", rows_at=lambda step: OWN_ORDER[:4], by_gradient=False)
session_scene("read with noise", lambda: pairs().repeat().map(noisy).batch(4))
session_scene("read in another order", lambda: pairs(OWN_ORDER).repeat().map(noisy).batch(4))
session_scene("read in turns", lambda: pairs().batch(4).skip(1).shard(2, index).map(unweighted))
session_scene("read with one shard", lambda: pairs().batch(4).shard(1, 0).map(unweighted))
session_scene("made up", lambda: Dataset.from_tensors((tf.random.uniform([4]), ROWS[:4])).repeat())
print("RESULT", json.dumps(seen))
