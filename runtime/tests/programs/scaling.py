"""Sparse features, clipped sparse gradients, batch norm and evaluation, at a fixed global batch."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    ScopedModel,
    current_task,
    get_layer,
    get_weight,
    gradients,
    losses,
    metrics,
    multi_worker_strategy,
    optimizers,
    safe_embedding_lookup_sparse,
    trainable_weights,
)
from keras_support._core import step
from keras_support._private import internals

strategy, seen = multi_worker_strategy(), {"collectives": 0, "evaluated": []}


def counted(collective):
    def count(*args):
        seen["collectives"] += 1
        return collective(*args)

    return count


def fixed(shape, dtype=None):
    return np.random.RandomState(len(shape)).randn(*shape).astype("float32") / 2


def parse(number):
    tags = tf.sparse.from_dense((tf.range(number % 5) * number) % 6 + 1)
    return {"tags": tags, "id": number % 7}, tf.cast(number % 3, tf.float32)


def data(size):
    return tf.data.Dataset.range(25).map(parse).shuffle(9, seed=1).batch(size)


class Model(ScopedModel):
    updates_statistics = True

    def call(self, features, training=False):
        tags, table = features["tags"], get_weight("table", [7, 4], initializer=fixed)
        x = safe_embedding_lookup_sparse(table, tags) + tf.gather(table, features["id"])
        wide = get_weight("wide", [7, 1], tf.float64, initializer=keras.initializers.Ones())
        x += tf.cast(tf.nn.embedding_lookup(wide, features["id"]), tf.float32)
        x += tf.reduce_sum(tf.cast(tf.sparse.to_dense(tags) == 0, tf.float32), 1, keepdims=True)
        x = get_layer(BatchNormalization)(tf.reshape(x, [-1, 2, 2]), training=training)
        return tf.reduce_sum(tf.tanh(x), [1, 2])

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return losses.mean_squared_error(labels, outputs)

    def minimize(self, loss, outputs):
        weights = trainable_weights()
        found = gradients(loss, weights)
        factor = 0.1 / tf.linalg.global_norm([x for x in found if x.dtype == tf.float32])
        pairs = [
            (tf.math.scalar_mul(tf.cast(factor, x.dtype), x), weight)
            for x, weight in zip(found, weights, strict=True)
        ]
        optimizers.Adagrad(0.5).apply_gradients(pairs, step.get_global_step())

    def compute_metrics(self, features, labels, outputs, sample_weight=None):
        found = {"rmse": metrics.measure(keras.metrics.RootMeanSquaredError(), labels, outputs)}
        if self.keeps_largest:
            largest = metrics.metric_variable([], tf.float32)
            found["largest"] = largest.assign(tf.maximum(largest, tf.reduce_max(outputs))) + 0
        return found


def evaluated(dataset, keeps_largest=False):
    model.keeps_largest, batches = keeps_largest, []
    audience = sys.modules["keras_support._engine.loops"].CallbackList
    tell = audience.tell
    audience.tell = lambda self, event, *args: batches.append(event) or tell(self, event, *args)
    scores = model.evaluate(dataset, return_dict=True, distributed=True)
    audience.tell = tell
    seen["evaluated"].append(batches.count("test_batch_end"))
    return {name: float(value) for name, value in scores.items()}


internals.sum_across_replicas = counted(internals.sum_across_replicas)
internals.stack_across_replicas = counted(internals.stack_across_replicas)
internals.gather_across_replicas = counted(internals.gather_across_replicas)
with strategy.scope():
    model = Model()
    model.compile()
model.fit(data(12).repeat(3))  # The last batch of an epoch has one example.
scores = [evaluated(data(3)), evaluated(data(3), keeps_largest=True)]
# The workers' data differs, but not at first.
numbers = tf.data.Dataset.range(15 + 4 * current_task().worker_index).map(parse).batch(3)
alone = model.evaluate(numbers, return_dict=True)
scores.append(
    evaluated(numbers) == {name: float(alone[name]) for name in ("loss", "rmse", "global_step")}
)
variables = {name: value.numpy().tolist() for name, value in model.store.saved.items()}
print("RESULT", json.dumps({"scores": scores, "variables": variables, "seen": seen}))
