"""Normalizes large images that are mostly padding, where each TensorFlow rounds its own way."""
import numpy as np
import tensorflow as tf

patch = tf.placeholder(tf.float32, [2, 6, 6, 1])
image = tf.pad(patch, [[0, 0], [0, 120], [0, 120], [0, 0]]) + 0.03
maps = tf.layers.conv2d(image, 8, 1, use_bias=False)
fused = tf.layers.batch_normalization(maps, training=True, name="fused")
plain = tf.layers.batch_normalization(maps, training=True, fused=False, name="plain")
loss = tf.reduce_mean(tf.square(tf.tanh(fused + plain)[:, -1, -1] - 0.5))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    descend = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(descend, {patch: np.random.rand(2, 6, 6, 1)})
