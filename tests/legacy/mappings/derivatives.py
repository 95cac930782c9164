"""Ops whose gradients today's TensorFlow defines otherwise at some points."""

import tensorflow as tf


def twice(function, x):
    x = tf.constant(x)
    (slopes,) = tf.gradients(tf.reduce_sum(tf.sin(function(x) + 0.5)), [x])
    return [function(x), slopes, tf.gradients(tf.reduce_sum(tf.square(slopes - 1.0)), [x])]


def case_at_zero(training):
    x, y = tf.constant([0.0, 0.0, 0.5]), tf.constant([0.0, 0.3, 0.3])
    product = tf.math.xlogy(x, y)
    return {"xlogy": [product, tf.gradients(product, [x, y])], "elu": twice(tf.nn.elu, [-1.0, 0.0, 2.0])}


def case_keras_layer_normalization(training):
    rows = [[[0.1, 0.9, -0.4], [0.3, 0.2, 0.8]]]
    last = tf.keras.layers.LayerNormalization(name="last")
    middle = tf.keras.layers.LayerNormalization(axis=1, epsilon=0.1, center=False, name="middle")
    return {"last": twice(last, rows), "middle": twice(middle, rows)}
