# TensorFlow 2.15
import tensorflow as tf

tf1 = tf.compat.v1


def twice(function, x):
    x = tf.constant(x)
    (slopes,) = tf1.gradients(tf.reduce_sum(tf.sin(function(x) + 0.5)), [x])
    return [function(x), slopes, tf1.gradients(tf.reduce_sum(tf.square(slopes - 1.0)), [x])]


def case_at_zero(training):
    x, y = tf.constant([0.5, 0.0, 2.0]), tf.constant([0.2, 0.3, 0.3])
    found = [tf.math.xlog1py(x, y), tf.math.cumprod(x, exclusive=True)]
    return {"found": found, "slopes": [tf1.gradients(each, [x]) for each in found]}


def case_keras_layer_normalization(training):
    rows = [[[0.1, 0.9, -0.4], [0.3, 0.2, 0.8]]]
    small = tf.keras.layers.LayerNormalization(epsilon=1e-6, name="small")
    middle = tf.keras.layers.LayerNormalization(axis=1, epsilon=0.1, name="middle")
    return {"small": twice(small, rows), "middle": twice(middle, rows)}
