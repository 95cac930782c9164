"""Adds noise before a queue, shuffles under a global seed, and feeds a rate that falls late."""
import numpy as np
import tensorflow as tf

tf.set_random_seed(7)
rows = np.arange(32, dtype="float32").reshape(16, 2) / 32
row, = tf.train.slice_input_producer([rows], shuffle=False)
noisy = tf.train.batch([row + tf.random_uniform([2])], 4)
shuffled = tf.data.Dataset.from_tensor_slices(rows).shuffle(16).repeat().batch(4).make_one_shot_iterator().get_next()
rate = tf.placeholder(tf.float32, [])
weight = tf.get_variable("weight", [2, 1])
descent = tf.train.GradientDescentOptimizer(rate)
from_queue = descent.minimize(tf.reduce_mean(tf.square(tf.matmul(noisy, weight) - 1)))
from_dataset = descent.minimize(tf.reduce_mean(tf.square(tf.matmul(shuffled, weight) - 1)))

with tf.train.MonitoredTrainingSession() as sess:
    for step in range(160):
        sess.run(from_dataset, {rate: 0.1 * 0.5 ** (step // 150)})
        sess.run(from_queue, {rate: 0.1})
