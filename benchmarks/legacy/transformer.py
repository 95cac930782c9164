"""Two blocks of self-attention, written with scopes and helper functions."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

LENGTH, WIDTH, HEADS = 32, 64, 4


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.randint(2000, size=(2048, LENGTH)), rng.randint(4, size=2048)
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(16)


def layer_norm(x, name):
    with tf.variable_scope(name):
        gamma = tf.get_variable("gamma", [WIDTH], initializer=tf.ones_initializer())
        beta = tf.get_variable("beta", [WIDTH], initializer=tf.zeros_initializer())
    mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
    return (x - mean) * tf.rsqrt(variance + 1e-6) * gamma + beta


def attention(x):
    def heads(name):
        projected = tf.layers.dense(x, WIDTH, name=name)
        return tf.transpose(tf.reshape(projected, [-1, LENGTH, HEADS, WIDTH // HEADS]), [0, 2, 1, 3])

    scores = tf.matmul(heads("query"), heads("key"), transpose_b=True) * (WIDTH // HEADS) ** -0.5
    mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), heads("value")), [0, 2, 1, 3])
    return tf.layers.dense(tf.reshape(mixed, [-1, LENGTH, WIDTH]), WIDTH, name="output")


def model_fn(features, labels, mode):
    training = mode == tf.estimator.ModeKeys.TRAIN
    x = tf.nn.embedding_lookup(tf.get_variable("words", [2000, WIDTH]), features)
    x += tf.get_variable("positions", [LENGTH, WIDTH])
    for index in range(2):
        with tf.variable_scope("block_%d" % index):
            x = layer_norm(x + tf.layers.dropout(attention(x), 0.1, training=training), "first")
            hidden = tf.layers.dense(x, 4 * WIDTH, activation=tf.nn.relu)
            x = layer_norm(x + tf.layers.dense(hidden, WIDTH), "second")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(x[:, 0], 4))
    train_op = tf.train.AdamOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
