"""Reports how many rows each replica multiplies, and what dropout leaves on each worker."""

import json

import numpy as np
import tensorflow as tf

from keras_support import current_task, multi_worker_strategy, new_weight, optimizers
from keras_support._distribute.copying import Copier
from keras_support.v1 import FedModel, compiled_step, model_input, traced

seen = []
clone = Copier.clone


def watching_clone(self, op, inputs, *args, **options):
    if op.name == "first":
        tf.numpy_function(lambda rows: seen.append(len(rows)), [inputs[0]], [])
    return clone(self, op, inputs, *args, **options)


class Regression(FedModel):
    @traced
    def assemble(self):
        x = model_input(tf.float32, [None, 3])
        weight = new_weight(tf.random.normal([3, 8]))
        hidden = tf.nn.dropout(tf.matmul(x, weight, name="first"), 0.5)
        loss = tf.reduce_mean(tf.square(hidden))
        train = optimizers.SGD(0.1).minimize(loss)
        return {"x": x, "weight": weight, "hidden": hidden, "train": train}

    @compiled_step
    def train_batch(self):
        return self.parts.train, self.parts.hidden, self.parts.weight


Copier.clone = watching_clone
with multi_worker_strategy().scope():
    model = Regression()
model.assemble()
steps = [model.train_batch(feed={"x": np.ones([rows, 3])}) for rows in (7, 7, 1)]
Copier.clone = clone
values = [[part.tolist() for part in step[1:]] for step in steps]

with multi_worker_strategy().scope():
    other = Regression()
other.assemble()
try:
    refusal = other.train_batch(feed={"x": np.full([4, 3], current_task().index)})[0]
except RuntimeError as error:
    refusal = str(error)
print("RESULT", json.dumps({"rows": seen, "values": values, "refusal": refusal}))
