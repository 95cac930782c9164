"""Hand-written towers: a split batch, a loop over devices, and averaged gradients."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

BATCH = 64
TOWERS = 2

tf.disable_eager_execution()
x = tf.placeholder(tf.float32, [None, 100])
y = tf.placeholder(tf.int64, [None])
optimizer, found = tf.train.MomentumOptimizer(0.01, 0.9), []
for index, (rows, labels) in enumerate(zip(tf.split(x, TOWERS), tf.split(y, TOWERS))):
    with tf.device("/gpu:%d" % index), tf.variable_scope("net", reuse=index > 0):
        hidden = tf.layers.dense(rows, 128, tf.nn.relu, name="hidden")
        logits = tf.layers.dense(hidden, 3, name="logits")
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        found.append(optimizer.compute_gradients(loss))
means = [(tf.reduce_mean([g for g, _ in pairs], 0), pairs[0][1]) for pairs in zip(*found)]
train_op = optimizer.apply_gradients(means)

rng = np.random.RandomState(0)
with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(int(sys.argv[2])):
        feed = {x: rng.randn(BATCH, 100), y: rng.randint(3, size=BATCH)}
        sess.run(train_op, feed)
        if step % 100 == 0:
            print("loss = %s, step = %d" % (sess.run(loss, feed), step), flush=True)
