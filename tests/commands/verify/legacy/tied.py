"""Two models that hold their batch size as a number, so that no larger batch fits them."""
import numpy as np
import tensorflow as tf

ROWS = np.random.RandomState(0).randn(20, 4).astype("float32")


def input_fn():
    return tf.data.Dataset.from_tensor_slices(ROWS).batch(4, drop_remainder=True).repeat()


def model_fn(features, labels, mode, params):
    rows = tf.reshape(features, [4, 4])
    guess = tf.layers.dense(rows, 4, kernel_initializer=tf.zeros_initializer())
    if params["in_batch"]:
        scores = tf.matmul(guess, rows, transpose_b=True)
        loss = tf.losses.softmax_cross_entropy(tf.eye(4), scores)
    else:
        loss = tf.reduce_sum(tf.square(guess - rows))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


for in_batch in (False, True):
    tf.estimator.Estimator(model_fn, params={"in_batch": in_batch}).train(input_fn, steps=6)
