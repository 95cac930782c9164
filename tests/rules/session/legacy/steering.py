"""Gradients that are summed over batches by hand, a second session, and an export."""
import json
import sys

import numpy as np
import tensorflow as tf

import steering_network as net
from same_start import same_start

sess = tf.InteractiveSession()
loss = tf.reduce_mean(tf.square(net.y_ - net.y))
optimizer = tf.train.AdamOptimizer(0.05)
pairs = optimizer.compute_gradients(loss)
totals = [tf.Variable(tf.zeros(v.shape), trainable=False) for _, v in pairs]
zero = [total.assign(tf.zeros_like(total)) for total in totals]
add = [total.assign_add(tf.clip_by_norm(g, 1.0)) for total, (g, _) in zip(totals, pairs)]
train_step = optimizer.apply_gradients([(total, v) for total, (_, v) in zip(totals, pairs)])
same_start(sess)

rng, history = np.random.RandomState(5), []
for i in range(2):
    sess.run(zero)
    for size in (3, 4):
        feed = {net.x: rng.randint(6, size=(size, 2)), net.y_: rng.randn(size, 1)}
        sess.run(add, feed)
    train_step.run()
    history.append(float(loss.eval(feed)))
history.append(sess.run(net.y, {net.x: [[1, 2]]}).tolist())
tf.saved_model.simple_save(sess, sys.argv[1] + "/export", {"x": net.x}, {"y": net.y})
sess.close()

with tf.Session() as again:
    again.run(tf.global_variables_initializer())
    history.append(float(np.abs(again.run(net.table)).sum()))
print("RESULT", json.dumps(history))
