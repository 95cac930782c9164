"""Hooks that feed, fetch and take steps, a range producer, and a session that only restores."""
import json
import sys

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).randn(3, 4, 2).astype("f")
seen = []


def error():
    index = tf.train.range_input_producer(3, shuffle=False).dequeue()
    weights = tf.get_variable("w", initializer=[[0.5], [-1.0]])
    return tf.reduce_mean(tf.square(tf.matmul(tf.gather(X, index), weights) - 1))


class Halving(tf.train.SessionRunHook):
    def __init__(self, loss, rate):
        self.loss, self.rate, self.params = loss, rate, 0.2

    def begin(self):
        self.next_step = tf.train.get_global_step() + 1

    def after_create_session(self, session, coord):
        seen.append(int(session.run(self.next_step)))

    def before_run(self, run_context):
        return tf.train.SessionRunArgs({"loss": self.loss}, feed_dict={self.rate: self.params})

    def after_run(self, run_context, run_values):
        seen.append(float(run_values.results["loss"]))
        self.params /= 2
        if run_context.session.run(self.next_step) > 4:
            run_context.request_stop()


with tf.Graph().as_default():
    loss, rate = error(), tf.placeholder(tf.float32, [])
    step = tf.train.get_or_create_global_step()
    train_op = tf.train.GradientDescentOptimizer(rate).minimize(loss, step)
    final = tf.train.FinalOpsHook(step)
    with tf.train.MonitoredTrainingSession(checkpoint_dir=sys.argv[1], hooks=[Halving(loss, rate), final]) as sess:
        while not sess.should_stop():
            sess.run(train_op)
    seen.append(int(final.final_ops_values))

with tf.Graph().as_default():
    loss = error()
    with tf.train.MonitoredSession(tf.train.ChiefSessionCreator(checkpoint_dir=sys.argv[1])) as sess:
        seen.append(float(sess.run(loss)))
print("RESULT", json.dumps(seen))
