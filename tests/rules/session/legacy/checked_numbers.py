"""A check of every float that the graph has so far."""
import json

import tensorflow as tf

from same_start import same_start

x = tf.placeholder(tf.float32, [None, 2])
hidden = tf.layers.dense(x, 2)
loss = tf.reduce_mean(tf.log(x) * hidden)
checks = [tf.add_check_numerics_ops()]
with tf.control_dependencies(checks):
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

history = []
with tf.Session() as sess:
    same_start(sess)
    for rows in ([[1, 2], [3, 4]], [[-1, 2], [-3, 4]]):
        try:
            history.append(float(sess.run([train_op, loss], {x: rows})[1]))
        except tf.errors.InvalidArgumentError:
            history.append(-100.0)
print("RESULT", json.dumps(history))
