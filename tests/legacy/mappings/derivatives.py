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


def case_elu_in_layers(training):
    chosen, layers, x = ["elu", "tanh"][0], tf.keras.layers, [[-1.0, 0.0, 2.0]]
    made = layers.Activation("elu"), layers.Activation(chosen), layers.ELU(), layers.ELU(0.5)
    return {"elu": [twice(layer, x) for layer in made]}


def case_stitch_with_repeated_indices(training):
    rows, row = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.constant([5.0, 6.0])
    merged = tf.dynamic_stitch([[0, 1], 1], [rows, row])
    whole = tf.dynamic_stitch([[1], [0]], [[7], [8]])
    return {"merged": [merged, whole], "slopes": tf.gradients(tf.square(merged), [rows, row])}
