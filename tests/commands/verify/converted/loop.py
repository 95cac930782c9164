"""The conversion of ../legacy/loop.py. It is kept as it is, so that faults can be planted."""

import numpy as np
import tensorflow as tf

from keras_support import multi_worker_strategy, new_weight, optimizers
from keras_support.v1 import FedModel, compiled_step, model_input, traced


class LoopModel(FedModel):
    @traced
    def assemble(self):
        x = model_input(tf.float32, [None, 3])
        y = model_input(tf.float32, [None, 1])
        keep = model_input(tf.float32)
        inner = new_weight(tf.random.normal([3, 4]), name="inner")
        outer = new_weight(tf.random.normal([4, 1]), name="outer")
        guess = tf.matmul(tf.nn.dropout(tf.tanh(tf.matmul(x, inner)), rate=1 - keep), outer)
        loss = tf.reduce_mean(tf.square(guess - y))
        train_inner = optimizers.Adam(0.01).minimize(loss, var_list=[inner])
        train_outer = optimizers.SGD(0.1).minimize(loss, var_list=[outer])
        return {
            "x": x,
            "y": y,
            "keep": keep,
            "guess": guess,
            "loss": loss,
            "train_inner": train_inner,
            "train_outer": train_outer,
        }

    @compiled_step
    def eval_train_inner(self):
        return self.parts.train_inner

    @compiled_step
    def eval_train_outer_and_loss(self):
        return [self.parts.train_outer, self.parts.loss]

    @compiled_step
    def eval_guess(self):
        return self.parts.guess


strategy = multi_worker_strategy()
with strategy.scope():
    model = LoopModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(3):
        feed = {"x": np.random.randn(6, 3), "y": np.random.randn(6, 1), "keep": 0.7}
        model.eval_train_inner(feed=feed)
        print(model.eval_train_outer_and_loss(feed=feed)[1])
    print(model.eval_guess(feed={"x": np.ones([2, 3]), "keep": 1.0}))
