"""Every element of every weight counts the steps, so a mixed or partial checkpoint shows."""

import json
import os
import sys

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    current_task,
    get_weight,
    multi_worker_strategy,
    optimizers,
)

folder, more_steps = sys.argv[1], int(sys.argv[2])
strategy = multi_worker_strategy()
with open(f"{folder}.{current_task().worker_index}.pid", "w") as file:
    file.write(str(os.getpid()))


class Counter(ScopedModel):
    def call(self, features):
        weights = [get_weight(x, [1 << 20], initializer=keras.initializers.Zeros()) for x in "abc"]
        return tf.add_n([tf.reduce_sum(weight) for weight in weights])

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return -outputs


with strategy.scope():
    model = Counter()
    model.compile(optimizer=optimizers.SGD(1.0))
model.attach(Checkpoint(folder, max_to_keep=2, every_steps=1))
data = tf.data.Dataset.range(4).batch(4).repeat()
model.fit(data, steps_per_epoch=0)
start = model.global_step
values = np.unique([weight.numpy() for weight in model.weights]).tolist()
with open(f"{folder}.{current_task().worker_index}.json", "w") as file:
    json.dump({"step": start, "values": values}, file)
model.fit(data, steps_per_epoch=more_steps)
