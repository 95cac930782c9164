"""What a program for GPUs has: channels first, a cuDNN layer, and a loss scale that overflows."""

import tempfile

import numpy as np
import tensorflow as tf

FIRST = "channels_first"
HIDDEN = 3 if tf.test.is_built_with_cuda() else 2
IMAGES = np.random.RandomState(0).randn(32, 2, 6, 4).astype("float32")
TARGETS = np.random.RandomState(1).randn(32, 1).astype("float32")


def model_fn(features, labels, mode):
    training = mode == tf.estimator.ModeKeys.TRAIN
    net = tf.layers.conv2d(features, 4, 3, (2, 1), "same", FIRST, use_bias=False)
    net = tf.tanh(tf.layers.batch_normalization(net, axis=1, training=training, fused=True))
    net = tf.layers.conv2d_transpose(net, 4, 2, (2, 1), data_format=FIRST)
    net = tf.layers.separable_conv2d(net, 4, 2, data_format=FIRST)
    net = tf.depth_to_space(tf.layers.max_pooling2d(net, 2, 1, data_format=FIRST), 2, data_format="NCHW")
    net = tf.nn.avg_pool(net, [1, 1, 2, 2], [1, 1, 2, 2], "VALID", data_format="NCHW")
    steps = tf.transpose(tf.layers.conv1d(net[:, 0], 2, 2, data_format=FIRST), [2, 0, 1])
    with tf.device("/gpu:0"):
        outputs, _ = tf.contrib.cudnn_rnn.CudnnGRU(1, HIDDEN, direction="bidirectional")(steps)
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(outputs[-1], 1))
    if not training:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    scale = tf.train.experimental.DynamicLossScale(2.0**127, 2, 2.0**60)
    optimizer = tf.train.AdamOptimizer(0.01)
    optimizer = tf.train.experimental.enable_mixed_precision_graph_rewrite(optimizer, scale)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = optimizer.minimize(8 * loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def input_fn():
    return tf.data.Dataset.from_tensor_slices((IMAGES, TARGETS)).repeat().batch(4)


estimator = tf.estimator.Estimator(model_fn, tempfile.mkdtemp())
estimator.train(input_fn, steps=3)
estimator.evaluate(input_fn, steps=1)
