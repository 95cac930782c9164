"""The conversion of ../legacy/padded.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    get_layer,
    multi_worker_strategy,
    optimizers,
    update_statistics,
)
from keras_support.v1 import FedModel, compiled_step, model_input, traced


class PaddedModel(FedModel):
    @traced
    def assemble(self):
        patch = model_input(tf.float32, [2, 6, 6, 1])
        image = tf.pad(patch, [[0, 0], [0, 120], [0, 120], [0, 0]]) + 0.03
        maps = get_layer(keras.layers.Conv2D, 8, 1, use_bias=False)(image)
        fused = get_layer(BatchNormalization, name="fused")(maps, training=True)
        plain = get_layer(BatchNormalization, fused=False, name="plain")(maps, training=True)
        loss = tf.reduce_mean(tf.square(tf.tanh(fused + plain)[:, -1, -1] - 0.5))
        with tf.control_dependencies(update_statistics()):
            descend = optimizers.SGD(0.1).minimize(loss)
        return {"patch": patch, "descend": descend}

    @compiled_step
    def train_descend(self):
        return self.parts.descend


strategy = multi_worker_strategy()
with strategy.scope():
    model = PaddedModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(3):
        model.train_descend(feed={"patch": np.random.rand(2, 6, 6, 1)})
