"""The conversion of ../legacy/queued.py. It is kept as it is, so that faults can be planted."""

import numpy as np
import tensorflow as tf

from keras_support import get_weight, multi_worker_strategy, optimizers
from keras_support.v1 import (
    Batches,
    FedModel,
    Monitor,
    batched,
    compiled_step,
    model_input,
    produce_slices,
    traced,
)

tf.random.set_seed(7)
rows = np.arange(32, dtype="float32").reshape(16, 2) / 32


class QueuedModel(FedModel):
    @traced
    def assemble(self):
        (row,) = produce_slices([rows], shuffle=False)
        noisy = batched([row + tf.random.uniform([2])], 4)
        shuffled = Batches(
            tf.data.Dataset.from_tensor_slices(rows).shuffle(16).repeat().batch(4)
        ).get_next()
        rate = model_input(tf.float32, [])
        weight = get_weight("weight", [2, 1])
        descent = optimizers.SGD(rate)
        from_queue = descent.minimize(tf.reduce_mean(tf.square(tf.matmul(noisy, weight) - 1)))
        from_dataset = descent.minimize(tf.reduce_mean(tf.square(tf.matmul(shuffled, weight) - 1)))
        return {"rate": rate, "from_queue": from_queue, "from_dataset": from_dataset}

    @compiled_step
    def train_from_dataset(self):
        return self.parts.from_dataset

    @compiled_step
    def train_from_queue(self):
        return self.parts.from_queue


strategy = multi_worker_strategy()
with strategy.scope():
    model = QueuedModel()
model.assemble()

with Monitor(model).watching():
    for step in range(160):
        model.train_from_dataset(feed={"rate": 0.1 * 0.5 ** (step // 150)})
        model.train_from_queue(feed={"rate": 0.1})
