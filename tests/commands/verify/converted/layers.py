"""The conversion of ../legacy/layers.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    Checkpoint,
    Dropout,
    ScopedModel,
    Summaries,
    get_global_step,
    get_layer,
    get_weight,
    initializers,
    losses,
    multi_worker_strategy,
    optimizers,
    regularization_loss,
    update_statistics,
    variable_scope,
)
from keras_support.v1 import rnn, slim


def input_fn():
    rng = np.random.RandomState(0)
    features = {
        "image": rng.randn(8, 4, 4, 2).astype("float32"),
        "steps": rng.randn(8, 3, 4).astype("float32"),
        "length": rng.randint(1, 4, size=8),
    }
    return tf.data.Dataset.from_tensor_slices((features, rng.randn(8, 1).astype("float32"))).batch(
        4 * multi_worker_strategy().num_replicas_in_sync
    )


def head(values, name):
    return get_layer(keras.layers.Dense, 1, name="after_" + name)(keras.layers.Flatten()(values))


class Model(ScopedModel):
    def call(self, features, training=False):
        return {}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        image, steps, length = features["image"], features["steps"], features["length"]
        row = steps[:, 0]
        total = head(Dropout(0.5)(row, training=False), "idle_dropout")
        total += head(tf.nn.dropout(row, rate=0.1), "dropout")
        total += head(get_layer(BatchNormalization, name="fused")(image, training=True), "fused")
        total += head(get_layer(BatchNormalization, name="stale")(row, training=True), "stale")
        frozen = get_layer(BatchNormalization, trainable=False, name="frozen")(row, training=True)
        total += head(frozen, "frozen")
        tiny = get_layer(BatchNormalization, epsilon=1e-8, name="tiny")(image * 1e-3, training=True)
        total += head(tiny, "tiny")
        total += head(slim.batch_norm(row, scope="slim_norm"), "slim_norm")
        total += head(slim.fully_connected(row, 3, scope="slim_dense"), "slim_dense")
        total += head(slim.layer_norm(steps, scope="layer_norm"), "layer_norm")
        lstm = rnn.LSTMCell(3)
        total += head(
            rnn.dynamic_rnn(lstm, steps, length, dtype=tf.float32, scope="lstm")[0], "lstm"
        )
        gru = rnn.DropoutWrapper(rnn.GRUCell(3), output_keep_prob=0.8)
        total += head(rnn.dynamic_rnn(gru, steps, dtype=tf.float32, scope="gru")[0], "gru")

        plain = get_weight("plain", [4])
        normal = get_weight("normal", [4], initializer=keras.initializers.RandomNormal(stddev=1.0))
        uniform = get_weight(
            "uniform", [4], initializer=keras.initializers.RandomUniform(minval=0.0, maxval=1.0)
        )
        he = get_weight("he", [4, 4], initializer=initializers.variance_scaling())
        first, second = get_weight("first", [4, 4]), get_weight("second", [4, 4])
        total += head(tf.matmul(row * normal + plain * uniform, he + first * second), "weights")
        with variable_scope("inherited", initializer=keras.initializers.Constant(0.3)):
            total += get_layer(keras.layers.Dense, 1)(row)
        with variable_scope("penalized", regularizer=keras.regularizers.L2(0.1 / 2)):
            total += get_layer(keras.layers.Dense, 1, bias_initializer=keras.initializers.Ones())(
                row
            )
        total += get_layer(keras.layers.Dense, 1, kernel_regularizer=tf.nn.l2_loss, name="ignored")(
            row
        )
        for position in range(2):
            total += get_layer(keras.layers.Dense, 1, name="shared", reuse=position > 0)(
                steps[:, position]
            )

        loss = losses.mean_squared_error(labels, total) + regularization_loss("penalized")
        return loss

    def minimize(self, loss, outputs):
        with tf.control_dependencies(update_statistics("fused|slim_norm")):
            optimizers.SGD(0.01).minimize(loss, get_global_step())


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile()
model.attach(Checkpoint("model"), Summaries())
model.fit(input_fn())
