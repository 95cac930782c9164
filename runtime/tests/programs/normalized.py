"""Trains batch norm, an RNN and a bare variable on 7 examples, in global batches of 6 and 1."""

import json

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    Dropout,
    ScopedModel,
    get_layer,
    multi_worker_strategy,
    new_weight,
    optimizers,
    record,
    sequence_mask,
    update_statistics,
    variable_scope,
)
from keras_support.v1 import rnn, slim


def waves(shape, dtype):
    return np.sin(np.arange(np.prod(shape))).reshape(shape).astype(np.float32)


class Model(ScopedModel):
    def call(self, features, training=False):
        x, lengths = features
        x *= tf.reshape(sequence_mask(lengths, dtype=x.dtype), [-1, 3, 1, 1])
        with variable_scope("net", initializer=waves):
            x = get_layer(BatchNormalization, momentum=0.5)(x, training=training)[..., 0]
            _, state = rnn.dynamic_rnn(rnn.GRUCell(2), x, dtype=tf.float32)
            state = slim.batch_norm(state, 0.5, updates_collections=None, is_training=training)
            state = tf.cond(
                self.step_counter >= 0,
                lambda x=state: slim.batch_norm(tf.sin(x), epsilon=0.5, updates_collections=None),
                lambda x=state: x,
            )
        mask = Dropout(0.5, seed=1)(tf.ones_like(state[:, :1]) * tf.ones([1, 64]), training=True)
        record("masks", mask)
        return state * new_weight([1.0, 2.0], name="bare")

    def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
        return tf.reduce_mean(tf.square(y_pred - y))

    def minimize(self, loss, outputs):
        update_statistics()
        optimizers.SGD(0.1).minimize(loss, self.step_counter)


with multi_worker_strategy().scope():
    model = Model()
    model.compile()
random, logs = np.random.RandomState(0), []
examples = [random.normal(size=shape).astype(np.float32) for shape in ((7, 3, 2, 1), (7, 2))]
examples[0] = examples[0], [3, 1, 2, 1, 2, 1, 3]  # The second replica has no full-length one.
keeper = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, found: logs.append(found))
model.fit(tf.data.Dataset.from_tensor_slices(tuple(examples)).batch(6), callbacks=[keeper])
copies = {
    name: [part.numpy().tolist() for part in model.strategy.experimental_local_results(variable)]
    for name, variable in model.store.saved.items()
}
result = {
    "copies": copies,
    "masks": np.asarray(logs[0]["masks"]).tolist(),
    "trainable": [weight.value.name for weight in model.trainable_weights],
}
print("RESULT", json.dumps(result))
