"""The conversion of ../legacy/averaged.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    DistributedModel,
    Summaries,
    get_global_step,
    multi_worker_strategy,
    optimizers,
    replicas_in_scope,
    trainable_weights,
)
from keras_support.callbacks import StepCallback, weights_loader, with_weights
from keras_support.v1 import ExponentialMovingAverage

ROWS = np.random.RandomState(0).randn(12, 3).astype("float32")


def input_fn():
    return tf.data.Dataset.from_tensor_slices(ROWS).batch(4 * replicas_in_scope())


class AveragedModel(DistributedModel):
    def __init__(self, params=None, **kwargs):
        super().__init__(params, **kwargs)
        self.guess = keras.layers.Dense(
            3, kernel_initializer=keras.initializers.Zeros(), name="dense"
        )

    def call(self, features, training=False):
        return self.guess(features)

    def compute_loss(self, features, labels, guess, sample_weight=None, training=True):
        return tf.reduce_mean(tf.square(guess - features))

    def minimize(self, loss, guess):
        update = self.optimizer.minimize(loss, get_global_step())
        with tf.control_dependencies([update]):
            ExponentialMovingAverage(0.5).apply(trainable_weights())


class Averages(StepCallback):
    @with_weights
    def on_built(self, logs=None):
        names = ExponentialMovingAverage(0.5).variables_to_restore()
        path = tf.train.latest_checkpoint("model")
        self.load = weights_loader(path, names)

    @with_weights
    def on_ready(self, logs=None):
        self.load()


strategy = multi_worker_strategy()
with strategy.scope():
    model = AveragedModel()
    model.compile(optimizer=optimizers.SGD(0.5))
model.attach(Checkpoint("model"), Summaries())
for _ in range(2):
    with strategy.scope():
        train_dataset = input_fn()
    model.fit(train_dataset)
    model.evaluate(input_fn(), callbacks=[Averages()], distributed=True)
