"""One step in which each replica keeps its own loss and batch statistics."""

import json

import keras
import tensorflow as tf

from keras_support import BatchNormalization, ScopedModel, get_layer, multi_worker_strategy
from keras_support._distribute import dense_all_reduce

strategy, collectives = multi_worker_strategy(), []
totals = dense_all_reduce.totals
dense_all_reduce.totals = lambda parts: collectives.append(1) or totals(parts)


class Model(ScopedModel):
    updates_statistics = True

    def call(self, features, training=False):
        for _ in range(3):
            get_layer(BatchNormalization, momentum=0.0, fused=False)(features, training=training)
        return features * get_layer(keras.layers.Dense, 1, kernel_initializer="ones")(features)

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return tf.reduce_mean(outputs)


with strategy.scope():
    model = Model()
    model.compile(optimizer=keras.optimizers.SGD(0.1), replica_math="mirrored")
history = model.fit(tf.data.Dataset.from_tensors(tf.reshape([1.0, 3.0, 10.0, 20.0], [4, 1, 1])))
saved = model.store.saved
moving = [float(saved[f"batch_normalization_2/moving_{x}"][0]) for x in ("mean", "variance")]
loss = float(history.history["loss"][0])
print("RESULT", json.dumps({"moving": moving, "loss": loss, "collectives": len(collectives)}))
