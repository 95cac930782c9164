"""Computes in half precision, on weights that are kept in single."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 16])
inner, outer = tf.get_variable("inner", [16, 16]), tf.get_variable("outer", [16, 2])
hidden = tf.tanh(tf.matmul(tf.cast(x, tf.float16), tf.cast(inner, tf.float16)))
guess = tf.cast(tf.matmul(hidden, tf.cast(outer, tf.float16)), tf.float32)
loss = tf.reduce_mean(tf.square(guess - 1))
train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train_op, {x: np.random.randn(16, 16)})
    print(sess.run(guess, {x: np.random.randn(2, 16)}))
