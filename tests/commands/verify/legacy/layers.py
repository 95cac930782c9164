"""Has a branch for each kind of layer, initializer and regularizer. Each ends in its own head."""
import numpy as np
import tensorflow as tf


def input_fn():
    rng = np.random.RandomState(0)
    features = {
        "image": rng.randn(8, 4, 4, 2).astype("float32"),
        "steps": rng.randn(8, 3, 4).astype("float32"),
        "length": rng.randint(1, 4, size=8),
    }
    return tf.data.Dataset.from_tensor_slices((features, rng.randn(8, 1).astype("float32"))).batch(4)


def head(values, name):
    return tf.layers.dense(tf.layers.flatten(values), 1, name="after_" + name)


def model_fn(features, labels, mode):
    image, steps, length = features["image"], features["steps"], features["length"]
    row = steps[:, 0]
    total = head(tf.layers.dropout(row, 0.5), "idle_dropout")
    total += head(tf.nn.dropout(row, keep_prob=0.9), "dropout")
    total += head(tf.layers.batch_normalization(image, training=True, name="fused"), "fused")
    total += head(tf.layers.batch_normalization(row, training=True, name="stale"), "stale")
    frozen = tf.layers.batch_normalization(row, training=True, trainable=False, name="frozen")
    total += head(frozen, "frozen")
    tiny = tf.layers.batch_normalization(image * 1e-3, epsilon=1e-8, training=True, name="tiny")
    total += head(tiny, "tiny")
    total += head(tf.contrib.layers.batch_norm(row, scope="slim_norm"), "slim_norm")
    total += head(tf.contrib.layers.fully_connected(row, 3, scope="slim_dense"), "slim_dense")
    total += head(tf.contrib.layers.layer_norm(steps, scope="layer_norm"), "layer_norm")
    lstm = tf.nn.rnn_cell.LSTMCell(3)
    total += head(tf.nn.dynamic_rnn(lstm, steps, length, dtype=tf.float32, scope="lstm")[0], "lstm")
    gru = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(3), output_keep_prob=0.8)
    total += head(tf.nn.dynamic_rnn(gru, steps, dtype=tf.float32, scope="gru")[0], "gru")

    plain = tf.get_variable("plain", [4])
    normal = tf.get_variable("normal", [4], initializer=tf.random_normal_initializer())
    uniform = tf.get_variable("uniform", [4], initializer=tf.random_uniform_initializer())
    he = tf.get_variable("he", [4, 4], initializer=tf.contrib.layers.variance_scaling_initializer())
    first, second = tf.get_variable("first", [4, 4]), tf.get_variable("second", [4, 4])
    total += head(tf.matmul(row * normal + plain * uniform, he + first * second), "weights")
    with tf.variable_scope("inherited", initializer=tf.constant_initializer(0.3)):
        total += tf.layers.dense(row, 1)
    with tf.variable_scope("penalized", regularizer=tf.contrib.layers.l2_regularizer(0.1)):
        total += tf.layers.dense(row, 1, bias_initializer=tf.ones_initializer())
    total += tf.layers.dense(row, 1, kernel_regularizer=tf.nn.l2_loss, name="ignored")
    for position in range(2):
        total += tf.layers.dense(steps[:, position], 1, name="shared", reuse=position > 0)

    loss = tf.losses.mean_squared_error(labels, total) + tf.losses.get_regularization_loss("penalized")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS, "fused|slim_norm")):
        train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.estimator.Estimator(model_fn, "model").train(input_fn)
