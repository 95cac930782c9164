"""A maker whose gradient waits for the judge's update, with the judge's weight used in many ways."""

import json

import numpy as np
import tensorflow as tf

START = tf.constant_initializer([0.3, -0.2, 0.5, 0.1])


def judges(made, flag):
    def weight(shape):
        return tf.get_variable("w", shape, initializer=START)

    def dense():
        return tf.layers.dense(made, 2, kernel_initializer=START)

    def reshaped():
        return tf.matmul(made, tf.reshape(weight([4]), [2, 2]))

    def scaled():  # The product is a copy, which no update changes.
        return tf.matmul(made, weight([2, 2]) * 1.5)

    def branches():
        w = weight([2, 2])

        def inner():
            return tf.cond(flag, lambda: tf.matmul(made, w), lambda: made)

        return tf.cond(flag, inner, lambda: made)

    def loop():
        w = weight([2, 2])
        return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, tf.matmul(h, w)), (0, made))[1]

    def keras():
        return tf.keras.layers.Dense(2, kernel_initializer=START)(made)

    return [dense, reshaped, scaled, branches, loop, keras]


x = tf.placeholder(tf.float32, [None, 2])
flag = tf.placeholder_with_default(True, [])
steps, biases = [], []
for index in range(6):
    with tf.variable_scope("maker%d" % index):
        made = tf.layers.dense(x, 2, kernel_initializer=START)
    with tf.variable_scope("judge%d" % index):
        score = judges(made, flag)[index]()
    makers = tf.trainable_variables("maker%d" % index)
    first = tf.train.GradientDescentOptimizer(0.5).minimize(
        tf.reduce_mean(tf.square(score - 1)), var_list=tf.trainable_variables("judge%d" % index)
    )
    with tf.control_dependencies([first]):
        loss = tf.reduce_mean(tf.square(score - 3))
        steps.append(tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=makers))
    biases.append(makers[1])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {x: np.arange(8).reshape(4, 2) / 8}
    for _ in range(2):
        sess.run(steps[:4] + steps[5:], feed)
        sess.run(steps[4], feed)
    print("RESULT", json.dumps([each.tolist() for each in sess.run(biases)]))
