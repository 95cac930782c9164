"""The conversion of ../legacy/served.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    DistributedModel,
    ServingInput,
    Summaries,
    export_model,
    losses,
    metrics,
    multi_worker_strategy,
    signature_input,
)

BATCH_SIZE = 3
SPEC = {"size": tf.io.FixedLenFeature([2], tf.float32), "tags": tf.io.VarLenFeature(tf.int64)}


def records(count, seed):
    rng = np.random.RandomState(seed)
    for _ in range(count):
        example = tf.train.Example()
        example.features.feature["size"].float_list.value[:] = rng.randn(2)
        example.features.feature["tags"].int64_list.value[:] = range(rng.randint(1, 5))
        yield example.SerializeToString()


def parsed(serialized):
    features = tf.io.parse_example(serialized, SPEC)
    return features, features["size"][:, :1] * 2.0


def train_input():
    return (
        tf.data.Dataset.from_tensor_slices(list(records(19, 0)))
        .batch(BATCH_SIZE * multi_worker_strategy().num_replicas_in_sync)
        .map(parsed)
    )


def test_input():
    return tf.data.Dataset.from_tensor_slices(list(records(14, 1))).batch(4).map(parsed)


class Model(DistributedModel):
    def __init__(self, params=None):
        super().__init__(params)
        self.guess = keras.layers.Dense(1, name="head")
        self.error = metrics.MeanAbsoluteError(name="error")

    def call(self, features, training=False):
        width = tf.reduce_sum(tf.cast(tf.sparse.to_dense(features["tags"]), tf.float32), 1, True)
        guess = self.guess(tf.concat([features["size"], width], 1))
        return guess

    def predict_step(self, data):
        guess = super().predict_step(data)
        return {"guess": guess}

    def compute_loss(self, features, labels, guess, sample_weight=None, training=True):
        return losses.mean_squared_error(labels, guess)

    def compute_metrics(self, features, labels, guess, sample_weight=None):
        self.error.update_state(labels, guess)
        return self.get_metrics_result()


def from_examples():
    examples = signature_input(tf.string, [None])
    return ServingInput(parsed(examples)[0], {"examples": examples})


def from_sizes():
    size = signature_input(tf.float32, [None, 2])
    tags = tf.sparse.from_dense(tf.ones_like(size, tf.int64))
    return ServingInput({"size": size, "tags": tags}, {"size": size})


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile(optimizer=keras.optimizers.SGD(0.01))
model.attach(Checkpoint("model"), Summaries())
model.fit(train_input())
model.evaluate(test_input(), distributed=True)
export_model(model, "examples", from_examples)
export_model(model, "sizes", from_sizes)
