"""Trains a few steps, and saves a graph with a loop, branches, batch norm, dropout and Adam."""
import json
import sys

import numpy as np
import tensorflow as tf


def weight(name, *shape):
    values = np.random.RandomState(len(name)).randn(*shape) * 0.4
    return tf.get_variable(name, initializer=values.astype("float32"))


def start(*shape):
    return tf.constant_initializer(np.random.RandomState(0).randn(*shape) * 0.4)


ids = tf.placeholder(tf.int32, [None, 4], name="ids")
lengths = tf.placeholder(tf.int32, [None], name="lengths")
y = tf.placeholder(tf.float32, [None, 2], name="y")
keep = tf.placeholder(tf.float32, name="keep")
training = tf.placeholder_with_default(False, (), name="training")
step = tf.train.get_or_create_global_step()
words = tf.nn.embedding_lookup(weight("table", 6, 3), ids)
with tf.variable_scope("reader", initializer=start(5, 2)):
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(2), words, lengths, dtype=tf.float32)
image = tf.layers.batch_normalization(outputs[:, :, None], momentum=0.5, training=training, name="norm")
with tf.name_scope("output"):
    code = tf.add(tf.reduce_mean(tf.tanh(image), [1, 2]), state, name="code")
    dropped = tf.cond(training, lambda: tf.nn.dropout(code, keep), lambda: code)
    scores = tf.matmul(dropped, weight("w", 2, 2), name="scores")
loss = tf.reduce_mean(tf.square(scores - y), name="loss")
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.AdamOptimizer(0.05).minimize(loss, step, name="train")
tf.add_to_collection("scores", scores)
tf.add_to_collection("sizes", 2)
saver = tf.train.Saver()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    rng = np.random.RandomState(1)
    feed = {ids: rng.randint(0, 6, (5, 4)), lengths: [3, 1, 2, 3, 2], y: rng.randn(5, 2), keep: 1.0, training: True}
    losses = [float(sess.run([train_op, loss], feed)[1]) for _ in range(2)]
    saver.save(sess, sys.argv[1] + "/model", global_step=step)
print("RESULT", json.dumps(losses))
