"""Bags of ids, embedded as in sparse.py, fed as sparse tensors by a loop around a Session."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

BATCH = 128
NAMES = ["user", "item", "query", "site"]

tf.disable_eager_execution()
bags = [tf.sparse_placeholder(tf.int64, [None, 3]) for name in NAMES]
y = tf.placeholder(tf.float32, [None, 1])
vectors = [
    tf.nn.embedding_lookup_sparse(tf.get_variable(name, [100000, 16]), bag, None, combiner="mean")
    for name, bag in zip(NAMES, bags)
]
logits = tf.layers.dense(tf.layers.dense(tf.concat(vectors, 1), 64, tf.nn.relu), 1)
loss = tf.losses.sigmoid_cross_entropy(y, logits)
train_op = tf.train.AdagradOptimizer(0.05).minimize(loss)

rng = np.random.RandomState(0)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(int(sys.argv[2])):
        feed = {y: rng.randint(2, size=(BATCH, 1))}
        for bag in bags:
            places = np.argwhere(np.arange(3) < rng.randint(1, 4, (BATCH, 1)))
            feed[bag] = places, rng.randint(100000, size=len(places)), (BATCH, 3)
        sess.run(train_op, feed)
        if step % 100 == 0:
            print("loss = %s, step = %d" % (sess.run(loss, feed), step), flush=True)
