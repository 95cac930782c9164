"""Uses each kind of variable and of cross-replica arithmetic, at a fixed global batch size."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    Summaries,
    get_layer,
    get_weight,
    gradients,
    keep_layer,
    multi_worker_strategy,
    name_scope,
    new_weight,
    regularization_loss,
    replica_batches,
    shared_seed,
    variable_scope,
)
from keras_support._distribute import replicas, updates

strategy = multi_worker_strategy()
rng = np.random.RandomState(0)
rows = {"x": rng.randn(25, 3).astype("float32"), "ids": rng.randint(7, size=25)}
data = tf.data.Dataset.from_tensor_slices((rows, rng.randn(25).astype("float32")))


def fixed(shape, dtype=None):
    return np.random.RandomState(len(shape)).randn(*shape).astype("float32") / 2


class Model(ScopedModel):
    def __init__(self):
        super().__init__()
        self.head = keras.layers.Dense(1, kernel_initializer=fixed, name="head>out")
        self.error = keras.metrics.RootMeanSquaredError(name="rmse")

    def call(self, features, training=False):
        with variable_scope("body", initializer=fixed, regularizer=keras.regularizers.L2(0.01)):
            x = get_layer(keras.layers.Dense, 4, activation="tanh")(features["x"])
            x += tf.nn.embedding_lookup(get_weight("table", [7, 4]), features["ids"])
        with name_scope("extra"):
            x *= new_weight(tf.ones([4]) * 0.9)
            x = keep_layer(keras.layers.Dense(4, kernel_initializer=fixed))(x)
        seen = get_weight("seen", [], tf.int32, trainable=False)
        updates.assign_add(seen, tf.size(features["ids"]))
        updates.scatter(
            "add", get_weight("hits", initializer=[0.0] * 7, trainable=False), features["ids"], 1.0
        )
        mean, variance = replicas.moments(x, [0])
        normalized = (x - mean) * tf.math.rsqrt(variance + 1.0)
        if training and "penalty" in sys.argv:  # It is differentiated twice, across replicas.
            normalized += gradients(tf.sin(normalized), [x])[0]
        return self.head(normalized + x)[:, 0]

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        ratio = tf.reduce_sum(tf.square(outputs - labels)) / tf.reduce_sum(tf.abs(labels))
        return ratio + tf.reduce_mean(tf.abs(outputs)) + regularization_loss()

    def compute_metrics(self, features, labels, outputs, sample_weight=None):
        self.error.update_state(labels, outputs)


with strategy.scope():
    model = Model()
    model.compile(
        optimizer=keras.optimizers.Adam(0.05, epsilon=1e-8), run_eagerly="eager" in sys.argv
    )
model.attach(Checkpoint(sys.argv[1], max_to_keep=2, every_steps=2), Summaries())
model.fit(data.batch(12).repeat(2))  # The last batch of an epoch has one example.
model.fit(replica_batches(data.batch(12 // strategy.num_replicas_in_sync), strategy))
model.fit(data.batch(12).repeat(), steps_per_epoch=model.steps_until(11))
scores = model.evaluate(data.batch(10), return_dict=True)
print(
    "RESULT",
    json.dumps(
        {
            "scores": {name: float(value) for name, value in scores.items()},
            "variables": {
                name: value.numpy().tolist() for name, value in model.store.saved.items()
            },
            "keras_weights": len(model.trainable_weights),
            "first": float(next(model.predict(data.batch(5).repeat(), stream="examples"))),
            "seeds": [shared_seed(), int(np.random.randint(1 << 30))],
        }
    ),
)
