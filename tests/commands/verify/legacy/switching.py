"""Points an iterator at other data in the very call that reads from it."""
import numpy as np
import tensorflow as tf

rows = np.arange(48, dtype="float32").reshape(24, 2) / 48
train = tf.data.Dataset.from_tensor_slices(rows).repeat().batch(4)
held_out = tf.data.Dataset.from_tensor_slices(-rows).batch(4)
source = tf.data.Iterator.from_structure(tf.float32, [None, 2])
use_train, use_held_out = source.make_initializer(train), source.make_initializer(held_out)
weight = tf.get_variable("weight", [2, 1])
loss = tf.reduce_mean(tf.square(tf.matmul(source.get_next(), weight) - 1))
descend = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(8):
        sess.run(use_train)
        sess.run(descend)
        print(sess.run([use_held_out, loss])[1], sess.run(loss))
