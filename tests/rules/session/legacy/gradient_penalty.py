"""A loss that depends on a gradient through normalizations, and a tape inside the graph."""
import json

import numpy as np
import tensorflow as tf

from same_start import same_start


def critic(images):
    with tf.variable_scope("critic", reuse=tf.AUTO_REUSE):
        h = tf.layers.conv2d(images, 3, 2, use_bias=False, name="conv")
        h = tf.layers.batch_normalization(h, epsilon=0.1, training=True, name="norm")
        h = tf.layers.dense(tf.layers.flatten(tf.tanh(h)), 4, name="hidden")
        mean, variance = tf.nn.moments(h, [1], keep_dims=True)
        return tf.layers.dense(tf.tanh((h - mean) / tf.sqrt(variance + 0.1)), 1, name="score")


images = tf.placeholder(tf.float32, [None, 3, 3, 1])
slopes = tf.gradients(critic(images), [images])[0]
with tf.GradientTape() as tape:
    tape.watch(images)
    score = critic(images)
taped = tape.gradient(score, images)
loss = tf.reduce_mean(tf.square(slopes - 1.0)) + tf.reduce_mean(tf.square(taped))
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as sess:
    same_start(sess)
    rng = np.random.RandomState(0)
    losses = [float(sess.run([train, loss], {images: rng.randn(6, 3, 3, 1)})[1]) for _ in range(3)]
    weights = [sess.run(each).ravel()[:3].tolist() for each in tf.trainable_variables()]
    print("RESULT", json.dumps([losses, weights]))
