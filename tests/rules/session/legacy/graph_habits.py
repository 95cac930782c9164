"""State named after ops, inputs compared with numbers, and a dataset restarted as it is read."""

import json
import os
import sys

import numpy as np
import tensorflow as tf


class Block:
    def __init__(self, settings):
        self.factor = settings["factor"]

    def __call__(self, x, shift=0.0):
        if shift != 0.0:
            x = x + shift + 1
        if self.factor not in (None, 1.0):
            x = x * (self.factor + 1)
        return tf.layers.dense(x, 1, kernel_initializer=tf.constant_initializer(0.5))


x = tf.placeholder(tf.float32, [None, 2])
number = tf.placeholder(tf.float32, ())
score = Block({"factor": number})(x, shift=number) + Block({"factor": 1.0})(x)
with tf.name_scope("cost"):
    size = tf.reduce_mean(tf.abs(score))
    spread = tf.reduce_mean(tf.square(score))
error = tf.losses.mean_squared_error(tf.ones_like(score), score)
total = error + 0.1 * spread
with tf.name_scope("fit"):
    train_op = tf.train.AdamOptimizer(0.1).minimize(total)
smooth = tf.train.ExponentialMovingAverage(0.5, zero_debias=True)
averaged = [spread, size, error]
train_op = tf.group(train_op, smooth.apply(averaged))
saver = tf.train.Saver()

source = tf.data.Iterator.from_structure(tf.int64, tf.TensorShape([]))
row = source.get_next()
use_low = source.make_initializer(tf.data.Dataset.range(3))
use_high = source.make_initializer(tf.data.Dataset.range(100, 103))
with tf.control_dependencies([use_low]):
    first_low = source.get_next()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train_op, {x: np.arange(8).reshape(4, 2) / 8, number: 0.0})
    path = saver.save(sess, os.path.join(sys.argv[1], "model"))
    means = [float(each) for each in sess.run([smooth.average(each) for each in averaged])]
    sess.run(use_high)
    rows = [int(sess.run(row)), int(sess.run(first_low)), int(sess.run(row))]
names = [name for name, _ in tf.train.list_variables(path)]
print("RESULT", json.dumps([names, means, rows]))
