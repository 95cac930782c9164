"""Each fold trains a new Estimator, whose unseeded weights start somewhere else."""
import numpy as np
import tensorflow as tf

ROWS = np.random.RandomState(0).randn(16, 6).astype("float32")


def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 6))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def input_fn(fold):
    return tf.data.Dataset.from_tensor_slices((ROWS[fold::2], ROWS[fold::2])).batch(4)


for fold in range(2):
    tf.estimator.Estimator(model_fn).train(lambda: input_fn(fold))
