"""The model of rnn.py with a GRU, which runs as a loop, fed by a loop around a Session."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

BATCH = 32

tf.disable_eager_execution()
words = tf.placeholder(tf.int64, [None, 20])
length = tf.placeholder(tf.int32, [None])
y = tf.placeholder(tf.int64, [None])
vectors = tf.nn.embedding_lookup(tf.get_variable("embedding", [2000, 32]), words)
cell = tf.nn.rnn_cell.GRUCell(64)
_, state = tf.nn.dynamic_rnn(cell, vectors, sequence_length=length, dtype=tf.float32)
loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(state, 4))
weights = tf.trainable_variables()
gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 5.0)
train_op = tf.train.AdamOptimizer(0.001).apply_gradients(zip(gradients, weights))

rng = np.random.RandomState(0)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(int(sys.argv[2])):
        feed = {words: rng.randint(2000, size=(BATCH, 20)), length: rng.randint(5, 21, BATCH)}
        feed[y] = rng.randint(4, size=BATCH)
        sess.run(train_op, feed)
        if step % 100 == 0:
            print("loss = %s, step = %d" % (sess.run(loss, feed), step), flush=True)
