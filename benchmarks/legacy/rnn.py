"""An LSTM over sentences of varying length, with clipped gradients."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf


def input_fn():
    rng = np.random.RandomState(0)
    features = {"words": rng.randint(2000, size=(2048, 20)), "length": rng.randint(5, 21, 2048)}
    data = features, rng.randint(4, size=2048)
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(32)


def model_fn(features, labels, mode):
    words = tf.nn.embedding_lookup(tf.get_variable("embedding", [2000, 32]), features["words"])
    cell = tf.nn.rnn_cell.LSTMCell(64)
    _, state = tf.nn.dynamic_rnn(cell, words, sequence_length=features["length"], dtype=tf.float32)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(state.h, 4))
    weights = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 5.0)
    optimizer = tf.train.AdamOptimizer(0.001)
    train_op = optimizer.apply_gradients(zip(gradients, weights), tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
