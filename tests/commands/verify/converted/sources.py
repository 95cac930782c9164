"""The conversion of ../legacy/sources.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    Summaries,
    dataset_from,
    get_layer,
    losses,
    multi_worker_strategy,
    replica_batches,
)
from keras_support.data import StepIterator

rows = np.arange(96, dtype="float32").reshape(48, 2) / 96


def two_iterators():
    left = StepIterator(tf.data.Dataset.from_tensor_slices(rows).batch(4))
    right = StepIterator(tf.data.Dataset.from_tensor_slices(rows[:, :1] ** 2).batch(4))
    return left.get_next(), right.get_next()


def ready_batches():
    return tf.data.Dataset.from_tensor_slices(
        (rows.reshape(12, 4, 2), rows[:, 1:].reshape(12, 4, 1))
    )


class Model(ScopedModel):
    def call(self, features, training=False):
        return {}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return losses.mean_squared_error(labels, get_layer(keras.layers.Dense, 1)(features))


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile(optimizer=keras.optimizers.SGD(0.1))
model.attach(Checkpoint(), Summaries())
model.fit(replica_batches(dataset_from(two_iterators), strategy), steps_per_epoch=2)
model.fit(replica_batches(ready_batches(), strategy), steps_per_epoch=2)
