"""The conversion of ../legacy/tied.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import Checkpoint, DistributedModel, Summaries, losses, multi_worker_strategy

ROWS = np.random.RandomState(0).randn(20, 4).astype("float32")


def input_fn():
    return (
        tf.data.Dataset.from_tensor_slices(ROWS)
        .batch(4 * multi_worker_strategy().num_replicas_in_sync, drop_remainder=True)
        .repeat()
    )


class Model(DistributedModel):
    def __init__(self, params=None):
        super().__init__(params)
        self.guess = keras.layers.Dense(4, kernel_initializer="zeros", name="dense")

    def call(self, features, training=False):
        rows = tf.reshape(features, [4, 4])
        guess = self.guess(rows)
        return {"rows": rows, "guess": guess}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        params = self.params
        rows = outputs["rows"]
        guess = outputs["guess"]
        if params["in_batch"]:
            scores = tf.matmul(guess, rows, transpose_b=True)
            loss = losses.softmax_cross_entropy(tf.eye(4), scores)
        else:
            loss = tf.reduce_sum(tf.square(guess - rows))
        return loss


strategy = multi_worker_strategy()
for in_batch in (False, True):
    with strategy.scope():
        model = Model({"in_batch": in_batch})
        model.compile(optimizer=keras.optimizers.SGD(0.1))
    model.attach(Checkpoint(), Summaries())
    model.fit(input_fn(), steps_per_epoch=6)
