"""The conversion of ../legacy/mirrored.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import Checkpoint, ScopedModel, Summaries, multi_worker_strategy, scoped
from keras_support.v1 import slim

IMAGES = np.random.RandomState(0).randn(31, 3, 3, 2).astype("float32")


def input_fn():
    return tf.data.Dataset.from_tensor_slices(IMAGES).batch(
        6 * multi_worker_strategy().num_replicas_in_sync
    )


class MirroredModel(ScopedModel):
    updates_statistics = True

    def __init__(self, params=None, **kwargs):
        super().__init__(params, **kwargs)
        self.kernel = self.add_weight(name="kernel", shape=[2, 2, 2, 4])
        self.flatten = keras.layers.Flatten()
        self.batch_normalization = scoped.BatchNormalization()
        self.dense = scoped.Dense(4, use_bias=False)
        self.batch_normalization_1 = scoped.BatchNormalization()
        self.batch_norm = slim.BatchNorm(fused=False, updates_collections=None)
        self.loss_dense = scoped.Dense(2)

    def call(self, features, training=False):
        kernel = self.kernel.value
        mean, variance = tf.nn.moments(kernel, [0, 1, 2])
        kernel = tf.nn.batch_normalization(kernel, mean, variance, None, None, 1e-3)
        net = tf.nn.conv2d(features, kernel, [1, 1, 1, 1], "VALID")
        net = tf.tanh(self.batch_normalization(net, training=True))
        net = self.dense(self.flatten(net))
        net = tf.tanh(self.batch_normalization_1(net, training=True))
        return self.batch_norm(net)

    def compute_loss(self, features, labels, net, sample_weight=None, training=True):
        return tf.reduce_mean(tf.square(self.loss_dense(tf.tanh(net)) - features[:, 0, 0]))


strategy = multi_worker_strategy()
with strategy.scope():
    model = MirroredModel()
    model.compile(optimizer=keras.optimizers.SGD(0.1), replica_math="mirrored")
model.attach(Checkpoint(), Summaries())
model.fit(input_fn())
