"""The conversion of ../legacy/samplers.py. It is kept as it is, so that faults can be planted."""

import json
import os

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    DistributedModel,
    Summaries,
    get_global_step,
    losses,
    multi_worker_strategy,
    optimizers,
    replicas_in_scope,
    shared_seed,
)


def input_fn():
    rng = np.random.RandomState(0)
    rows = tf.data.Dataset.from_tensor_slices(
        (rng.rand(16, 3).astype("float32"), rng.randint(3, size=16))
    )
    return rows.shuffle(16, seed=shared_seed()).batch(4 * replicas_in_scope())


class Model(DistributedModel):
    def __init__(self, params=None):
        super().__init__(params)
        self.hidden = keras.layers.Dense(4, tf.tanh, name="hidden")
        self.logits = keras.layers.Dense(3, name="head")

    def call(self, features, training=False):
        hidden = self.hidden(features)
        ones = tf.ones([tf.shape(features)[0], 4])
        hidden *= 1 + tf.one_hot(tf.random.categorical(3 * hidden, 1)[:, 0], 4)
        hidden += tf.one_hot(tf.random.uniform(tf.shape(features)[:1], 0, 4, tf.int32), 4)
        hidden += (
            tf.random.shuffle(tf.range(4.0))
            + tf.random.gamma([], ones)
            + tf.random.poisson(lam=3 * ones, shape=[])
        )
        logits = self.logits(hidden)
        return logits

    def predict_step(self, data):
        logits = super().predict_step(data)
        return {"logits": logits, "shares": tf.nn.softmax(logits)}

    def compute_loss(self, features, labels, logits, sample_weight=None, training=True):
        return losses.sparse_softmax_cross_entropy(labels, logits)

    def minimize(self, loss, logits):
        step = get_global_step()
        rate = tf.cond(
            step < 40,
            lambda: tf.cast(step + 1, tf.float32) / 400,
            lambda: keras.optimizers.schedules.CosineDecay(0.1, 1000)(step),
        )
        optimizers.Adam(rate).minimize(loss, step)


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile()
model.attach(Checkpoint("model"), Summaries())
with strategy.scope():
    train_dataset = input_fn()
model.fit(train_dataset, steps_per_epoch=model.steps_until(2))
print(next(model.predict(input_fn(), keys=["shares"], stream="examples")))
if "task" not in json.loads(os.environ.get("TF_CONFIG", "{}")):
    print(model.evaluate(input_fn(), return_dict=True))
