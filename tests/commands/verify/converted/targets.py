"""Before the first step, one variable is copied from a drawn one, and another moves towards it."""

import numpy as np
import tensorflow as tf

from keras_support import assign, multi_worker_strategy, new_weight, optimizers
from keras_support.v1 import FedModel, compiled_step, model_input, traced


class TargetsModel(FedModel):
    @traced
    def assemble(self):
        x = model_input(tf.float32, [None, 3])
        online = new_weight(tf.random.normal([3, 4]), name="online")
        target = new_weight(tf.zeros([3, 4]), name="target")
        slow = new_weight(tf.zeros([3, 4]), name="slow")
        follow = [assign(target, online), assign(slow, 0.9 * slow + 0.1 * online)]
        loss = tf.reduce_mean(tf.square(tf.matmul(x, online + slow - 0.5 * target)))
        train_op = optimizers.SGD(0.1).minimize(loss, var_list=[online])
        return {"x": x, "follow": follow, "loss": loss, "train_op": train_op}

    @compiled_step
    def eval_follow(self):
        return self.parts.follow

    @compiled_step
    def train_batch(self):
        return [self.parts.train_op, self.parts.loss]


strategy = multi_worker_strategy()
with strategy.scope():
    model = TargetsModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(2):
        model.eval_follow()
        print(model.train_batch(feed={"x": np.ones([2, 3])})[1])
