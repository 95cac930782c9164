"""The conversion of ../legacy/halves.py. It is kept as it is, so that faults can be planted."""

import numpy as np
import tensorflow as tf

from keras_support import get_weight, multi_worker_strategy, optimizers
from keras_support.v1 import FedModel, compiled_step, model_input, traced


class HalvesModel(FedModel):
    @traced
    def assemble(self):
        x = model_input(tf.float32, [None, 16])
        inner, outer = get_weight("inner", [16, 16]), get_weight("outer", [16, 2])
        hidden = tf.tanh(tf.matmul(tf.cast(x, tf.float16), tf.cast(inner, tf.float16)))
        guess = tf.cast(tf.matmul(hidden, tf.cast(outer, tf.float16)), tf.float32)
        loss = tf.reduce_mean(tf.square(guess - 1))
        train_op = optimizers.SGD(0.1).minimize(loss)
        return {"x": x, "guess": guess, "train_op": train_op}

    @compiled_step
    def train_batch(self):
        return self.parts.train_op

    @compiled_step
    def eval_guess(self):
        return self.parts.guess


strategy = multi_worker_strategy()
with strategy.scope():
    model = HalvesModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(3):
        model.train_batch(feed={"x": np.random.randn(16, 16)})
    print(model.eval_guess(feed={"x": np.random.randn(2, 16)}))
