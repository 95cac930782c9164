"""The conversion of ../legacy/switching.py. It is kept as it is, so that faults can be planted."""

import numpy as np
import tensorflow as tf

from keras_support import get_weight, multi_worker_strategy, optimizers
from keras_support.v1 import Batches, FedModel, compiled_step, traced

rows = np.arange(48, dtype="float32").reshape(24, 2) / 48


class SwitchingModel(FedModel):
    @traced
    def assemble(self):
        train = tf.data.Dataset.from_tensor_slices(rows).repeat().batch(4)
        held_out = tf.data.Dataset.from_tensor_slices(-rows).batch(4)
        source = Batches.from_structure(tf.float32, [None, 2])
        use_train, use_held_out = source.make_initializer(train), source.make_initializer(held_out)
        weight = get_weight("weight", [2, 1])
        loss = tf.reduce_mean(tf.square(tf.matmul(source.get_next(), weight) - 1))
        descend = optimizers.SGD(0.1).minimize(loss)
        return {
            "use_train": use_train,
            "use_held_out": use_held_out,
            "loss": loss,
            "descend": descend,
        }

    @compiled_step
    def train_use(self):
        return self.parts.use_train

    @compiled_step
    def train_descend(self):
        return self.parts.descend

    @compiled_step
    def eval_use_held_out_and_loss(self):
        return [self.parts.use_held_out, self.parts.loss]

    @compiled_step
    def eval_loss(self):
        return self.parts.loss


strategy = multi_worker_strategy()
with strategy.scope():
    model = SwitchingModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(8):
        model.train_use()
        model.train_descend()
        print(model.eval_use_held_out_and_loss()[1], model.eval_loss())
