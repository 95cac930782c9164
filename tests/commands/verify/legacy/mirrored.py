"""Batch norms under a strategy, with a short last batch. A kernel's moments stay whole."""
import numpy as np
import tensorflow as tf

IMAGES = np.random.RandomState(0).randn(31, 3, 3, 2).astype("float32")


def input_fn():
    return tf.data.Dataset.from_tensor_slices(IMAGES).batch(6)


def model_fn(features, labels, mode):
    kernel = tf.get_variable("kernel", [2, 2, 2, 4])
    mean, variance = tf.nn.moments(kernel, [0, 1, 2])
    kernel = tf.nn.batch_normalization(kernel, mean, variance, None, None, 1e-3)
    net = tf.nn.conv2d(features, kernel, [1, 1, 1, 1], "VALID")
    net = tf.tanh(tf.layers.batch_normalization(net, training=True))
    net = tf.layers.dense(tf.layers.flatten(net), 4, use_bias=False)
    net = tf.tanh(tf.layers.batch_normalization(net, training=True))
    net = tf.contrib.layers.batch_norm(net, fused=False, updates_collections=None)
    loss = tf.reduce_mean(tf.square(tf.layers.dense(tf.tanh(net), 2) - features[:, 0, 0]))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


config = tf.estimator.RunConfig(train_distribute=tf.distribute.MirroredStrategy())
tf.estimator.Estimator(model_fn, config=config).train(input_fn)
