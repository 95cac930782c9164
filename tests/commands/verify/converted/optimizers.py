"""The conversion of ../legacy/optimizers.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    Summaries,
    assign_add,
    get_global_step,
    get_weight,
    multi_worker_strategy,
    optimizers,
    replica_batches,
)
from keras_support import gradients as keras_gradients
from keras_support.v1 import AdamW, ExponentialMovingAverage, LazyAdam


def input_fn():
    rng = np.random.RandomState(0)
    ids = np.repeat(rng.randint(12, size=(4, 3)), 2, axis=1)
    return tf.data.Dataset.from_tensor_slices((ids, rng.randn(4, 6, 4).astype("float32")))


class Model(ScopedModel):
    def call(self, features, training=False):
        return {}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        step = get_global_step()
        falling = keras.optimizers.schedules.PiecewiseConstantDecay([1], [0.1, 0.01])(step)
        chosen = {
            "sgd": optimizers.SGD(0.1),
            "momentum": optimizers.Momentum(0.1, 0.9),
            "scheduled": optimizers.Momentum(falling, 0.9),
            "adagrad": optimizers.Adagrad(0.1),
            "adam": optimizers.Adam(0.01),
            "rmsprop": optimizers.RMSProp(0.01),
            "ftrl": optimizers.Ftrl(0.1),
            "adadelta": optimizers.Adadelta(1.0),
            "proximal": optimizers.ProximalAdagrad(0.1, l1_regularization_strength=0.05),
            "lazy": LazyAdam(0.01),
            "decayed": AdamW(0.01, 0.01),
        }
        tables = [get_weight(name, [12, 4]) for name in chosen]
        errors = [tf.nn.embedding_lookup(table, features) - labels for table in tables]
        loss = 0.01 * tf.add_n([tf.reduce_mean(tf.square(error)) for error in errors])
        outputs["tables"] = tables
        outputs["chosen"] = chosen
        outputs["step"] = step
        return loss

    def minimize(self, loss, outputs):
        tables = outputs["tables"]
        chosen = outputs["chosen"]
        gradients, _ = tf.clip_by_global_norm(keras_gradients(loss, tables), 0.01)
        updates = []
        for name, gradient, table in zip(chosen, gradients, tables, strict=False):
            updates.append(chosen[name].apply_gradients([(gradient, table)]))
        with tf.control_dependencies(updates):
            averaged = ExponentialMovingAverage(0.9).apply(tables[:1])
        with tf.control_dependencies([averaged]):
            assign_add(outputs["step"], 1)


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile()
model.attach(Checkpoint("model"), Summaries())
model.fit(replica_batches(input_fn(), strategy))
