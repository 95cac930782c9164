"""Two convolutions with batch norm, pooling and dropout."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.rand(1024, 28, 28, 1).astype("float32"), rng.randint(10, size=1024)
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(32)


def model_fn(features, labels, mode):
    training = mode == tf.estimator.ModeKeys.TRAIN
    net = features
    for filters in (16, 32):
        net = tf.layers.conv2d(net, filters, 3, padding="same", use_bias=False)
        net = tf.nn.relu(tf.layers.batch_normalization(net, training=training))
        net = tf.layers.max_pooling2d(net, 2, 2)
    net = tf.layers.dense(tf.layers.flatten(net), 64, activation=tf.nn.relu)
    logits = tf.layers.dense(tf.layers.dropout(net, 0.3, training=training), 10)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        optimizer = tf.train.MomentumOptimizer(0.01, 0.9)
        train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
