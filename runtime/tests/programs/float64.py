"""A layer that `__init__` made meets float64 input in a replica's own thread."""

import json

import keras
import tensorflow as tf

from keras_support import DistributedModel, multi_worker_strategy


class Model(DistributedModel):
    def __init__(self):
        super().__init__()
        self.following = keras.layers.Dense(1, name="following")
        self.given = keras.layers.Dense(1, name="given", dtype="float32")

    def call(self, features, training=False):
        return self.given(self.following(features))

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return tf.reduce_mean(outputs)


with multi_worker_strategy().scope():
    model = Model()
    model.compile(optimizer=keras.optimizers.SGD(0.1))
model.fit(tf.data.Dataset.from_tensors(tf.ones([4, 1], tf.float64)))
print("RESULT", json.dumps([model.following.kernel.dtype, model.given.kernel.dtype]))
