"""What must not hang or pass silently on a cluster. Each scene needs the same two workers."""

import json
import sys

import keras
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    current_task,
    get_weight,
    multi_worker_strategy,
    sharded,
)

strategy, index, seen = multi_worker_strategy(), current_task().worker_index, {}
data = tf.data.Dataset.range(10, output_type=tf.float32)


class Sums(ScopedModel):
    def call(self, features):
        return features * tf.add_n([get_weight(name, []) for name in self.params["names"]])

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return tf.reduce_mean(outputs)


class StopsAlone(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.stop_training = index == 1 and batch == 2


def made(names="ab"):
    with strategy.scope():
        model = Sums({"names": names})
        model.compile(optimizer=keras.optimizers.SGD(0.1))
    return model


model = made()
model.attach(Checkpoint(sys.argv[1]))
model.fit(data.batch(4).repeat(2))
seen["steps of ten rows in fours, twice"] = model.global_step
if index == 0:
    model.evaluate(data.batch(4))
model.fit(data.batch(4).repeat(), callbacks=[StopsAlone()])
seen["steps until one worker stopped"] = model.global_step - 6
model.fit(sharded(data.take(4 + 6 * index).batch(2), strategy))
seen["steps of uneven shards"] = model.global_step - 9
seen["weights"] = [float(weight) for weight in model.get_weights()]
try:
    made("ab" if index else "ba").fit(data.batch(4))
except RuntimeError as error:
    seen["error"] = str(error)
print("RESULT", json.dumps(seen))
