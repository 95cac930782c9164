"""Updates inside `tf.cond` whose loss is computed outside it, and habits of older programs."""
import json

import numpy as np
import tensorflow as tf

from same_start import values_for

rng = np.random.RandomState(3)
ids, x = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None, 2, 3])
phase = tf.placeholder(tf.int32, [])
step = tf.train.get_or_create_global_step()
with tf.variable_op_scope([x], None, "network"):
    table, mixing = tf.get_variable("table", [5, 2]), tf.get_variable("mixing", [2, 2])
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(2), x, dtype=tf.float32)
with tf.op_scope([state], None, "loss"):
    hidden = tf.matmul(tf.gather(table, ids) + state, mixing)
    loss = tf.reduce_mean(tf.square(hidden - 1.0))


def with_penalty():
    penalty = tf.reduce_sum(tf.square(mixing)) + tf.reduce_mean(tf.abs(hidden))
    return tf.train.GradientDescentOptimizer(0.05).minimize(loss + penalty, step)


plain = tf.train.GradientDescentOptimizer(0.1)
train_op = tf.cond(phase > 0, with_penalty, lambda: plain.minimize(loss, step))
start = tf.group([v.assign(values_for(v)) for v in tf.trainable_variables()])
supervisor = tf.train.Supervisor(init_fn=lambda s: s.run(start))

history = []
with supervisor.managed_session() as sess:
    for number in (0, 1, 0, 1):
        feed = {ids: rng.randint(5, size=4), x: rng.randn(4, 2, 3), phase: number}
        sess.run(train_op, feed)
        history.append([float(sess.run(loss, feed)), int(step.eval(sess))])
print("RESULT", json.dumps(history))
