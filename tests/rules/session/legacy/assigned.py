"""Runs that only give a variable a value."""

import json

import numpy as np
import tensorflow as tf


class Learner:
    def __init__(self):
        self.weight = tf.Variable([1.0, 2.0])
        self.rate = tf.Variable(0.0, trainable=False)
        self.new_rate = tf.placeholder(tf.float32, [])
        self.rate_update = tf.assign(self.rate, self.new_rate)
        loss = tf.reduce_sum(tf.square(self.weight))
        self.train_op = tf.train.GradientDescentOptimizer(self.rate).minimize(loss)

    def set_rate(self, session, value):
        session.run(self.rate_update, feed_dict={self.new_rate: value})


learner, seen = Learner(), []
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        learner.set_rate(sess, 0.1 / (step + 1))
        sess.run(learner.train_op)
        seen.append(sess.run(learner.weight).tolist())
        sess.run(tf.assign(learner.weight, np.float32(seen[-1]) + step))
    learner.rate.assign(1).eval()
    sess.run(learner.train_op)
    seen.append(sess.run(learner.weight).tolist())
print("RESULT", json.dumps(seen))
