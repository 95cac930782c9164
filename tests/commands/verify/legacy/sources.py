"""Trains on two iterators at once, and then on batches that were made beforehand."""
import numpy as np
import tensorflow as tf

rows = np.arange(96, dtype="float32").reshape(48, 2) / 96


def two_iterators():
    left = tf.data.Dataset.from_tensor_slices(rows).batch(4).make_one_shot_iterator()
    right = tf.data.Dataset.from_tensor_slices(rows[:, :1] ** 2).batch(4).make_one_shot_iterator()
    return left.get_next(), right.get_next()


def ready_batches():
    return tf.data.Dataset.from_tensor_slices((rows.reshape(12, 4, 2), rows[:, 1:].reshape(12, 4, 1)))


def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


estimator = tf.estimator.Estimator(model_fn)
estimator.train(two_iterators, steps=2)
estimator.train(ready_batches, steps=2)
