"""Two small dense layers, where the cost of a step is all overhead."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.randn(4096, 20).astype("float32"), rng.randint(3, size=4096)
    return tf.data.Dataset.from_tensor_slices(data).shuffle(1024).repeat().batch(32)


def model_fn(features, labels, mode):
    hidden = tf.layers.dense(features, 32, activation=tf.nn.relu)
    logits = tf.layers.dense(hidden, 3)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = tf.train.AdamOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
