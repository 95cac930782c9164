"""Two optimizers take turns in a loop around a session."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 3])
y = tf.placeholder(tf.float32, [None, 1])
keep = tf.placeholder(tf.float32)
inner = tf.Variable(tf.random_normal([3, 4]), name="inner")
outer = tf.Variable(tf.random_normal([4, 1]), name="outer")
guess = tf.matmul(tf.nn.dropout(tf.tanh(tf.matmul(x, inner)), keep), outer)
loss = tf.reduce_mean(tf.square(guess - y))
train_inner = tf.train.AdamOptimizer(0.01).minimize(loss, var_list=[inner])
train_outer = tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[outer])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        feed = {x: np.random.randn(6, 3), y: np.random.randn(6, 1), keep: 0.7}
        sess.run(train_inner, feed)
        print(sess.run([train_outer, loss], feed)[1])
    print(sess.run(guess, {x: np.ones([2, 3]), keep: 1.0}))
