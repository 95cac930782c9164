"""A script whose steps share a network, a loss, summaries and an update, each made just once."""
import json
import os
import sys

import numpy as np
import tensorflow as tf

from same_start import same_start

x = tf.placeholder(tf.float32, [None, 3])
weights = {"in": tf.Variable(tf.zeros([3, 4]))}


def embed(rows):
    return tf.tanh(tf.matmul(rows, weights["in"]))


gain = tf.placeholder_with_default(1.0, [])
hidden = tf.layers.batch_normalization(embed(x) * gain, momentum=0.5, training=True)
logits = tf.layers.dense(hidden, 2)
y = tf.placeholder(tf.int64, [None])
with tf.name_scope("cost"):
    cost = tf.losses.sparse_softmax_cross_entropy(y, logits)
step = tf.Variable(0, trainable=False)
with tf.name_scope("fit"), tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.AdamOptimizer(0.1).minimize(cost, step)
with tf.name_scope("hits"):
    hits = tf.equal(tf.argmax(logits, 1), y)
    hits = tf.reduce_mean(tf.cast(hits, tf.float32))
tf.summary.scalar("price", cost)
tf.summary.scalar("right", hits)
summary = tf.summary.merge_all()
saver = tf.train.Saver()

rng, history = np.random.RandomState(0), []
with tf.Session() as s:
    same_start(s)
    path = saver.save(s, os.path.join(sys.argv[1], "first"))
    for _ in range(2):
        feed = {x: rng.randn(6, 3), y: rng.randint(2, size=6)}
        value, _ = s.run([cost, train_op], feed)
        _, text = s.run([train_op, summary], feed)
        history += [float(value), {v.tag: v.simple_value for v in tf.Summary.FromString(text).value}]
    history.append(float(hits.eval({x: np.eye(3), y: [0, 1, 1]})))
    history.append(s.run(logits, {x: np.eye(3), gain: 2.0}).tolist())
    history.append(s.run(logits, {x: np.eye(3)}).tolist())
    history.append(int(s.run(step)))
print("RESULT", json.dumps([history, [name for name, _ in tf.train.list_variables(path)]]))
