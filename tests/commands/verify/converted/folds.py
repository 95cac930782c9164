"""Each fold trains a new Estimator, whose unseeded weights start somewhere else."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    Summaries,
    get_layer,
    losses,
    multi_worker_strategy,
)

ROWS = np.random.RandomState(0).randn(16, 6).astype("float32")


class Model(ScopedModel):
    def call(self, features, training=False):
        return {}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return losses.mean_squared_error(labels, get_layer(keras.layers.Dense, 6)(features))


def input_fn(fold):
    return tf.data.Dataset.from_tensor_slices((ROWS[fold::2], ROWS[fold::2])).batch(
        4 * multi_worker_strategy().num_replicas_in_sync
    )


strategy = multi_worker_strategy()
for fold in range(2):
    with strategy.scope():
        model = Model()
        model.compile(optimizer=keras.optimizers.SGD(0.1))
    model.attach(Checkpoint(), Summaries())
    model.fit(input_fn(fold))
