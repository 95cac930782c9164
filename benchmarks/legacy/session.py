"""The model of dense.py, fed by a loop around a Session."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

BATCH = 32

tf.disable_eager_execution()
x = tf.placeholder(tf.float32, [None, 20])
y = tf.placeholder(tf.int64, [None])
logits = tf.layers.dense(tf.layers.dense(x, 32, activation=tf.nn.relu), 3)
loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
train_op = tf.train.AdamOptimizer(0.001).minimize(loss)

rng = np.random.RandomState(0)
features, labels = rng.randn(4096, 20).astype("float32"), rng.randint(3, size=4096)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(int(sys.argv[2])):
        rows = slice(step * BATCH % 4096, step * BATCH % 4096 + BATCH)
        _, value = sess.run([train_op, loss], {x: features[rows], y: labels[rows]})
        if step % 100 == 0:
            print("loss = %s, step = %d" % (value, step), flush=True)
