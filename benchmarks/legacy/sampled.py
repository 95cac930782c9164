"""Word vectors, trained with noise-contrastive estimation and a sampled softmax."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

WORDS, WIDTH, SAMPLED = 5000, 64, 64


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.randint(WORDS, size=8192), rng.randint(WORDS, size=(8192, 1))
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(128)


def model_fn(features, labels, mode):
    vectors = tf.nn.embedding_lookup(tf.get_variable("vectors", [WORDS, WIDTH]), features)
    weights, biases = tf.get_variable("weights", [WORDS, WIDTH]), tf.get_variable("biases", [WORDS])
    contrast = tf.nn.nce_loss(weights, biases, labels, vectors, SAMPLED, WORDS)
    softmax = tf.nn.sampled_softmax_loss(weights, biases, labels, vectors, SAMPLED, WORDS)
    loss = tf.reduce_mean(contrast + softmax)
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
