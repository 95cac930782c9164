"""A hook gives an evaluation the moving averages of the weights."""
import numpy as np
import tensorflow as tf

ROWS = np.random.RandomState(0).randn(12, 3).astype("float32")


def input_fn():
    return tf.data.Dataset.from_tensor_slices(ROWS).batch(4)


def model_fn(features, labels, mode):
    guess = tf.layers.dense(features, 3, kernel_initializer=tf.zeros_initializer())
    loss = tf.reduce_mean(tf.square(guess - features))
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    update = tf.train.GradientDescentOptimizer(0.5).minimize(loss, tf.train.get_global_step())
    with tf.control_dependencies([update]):
        train_op = tf.train.ExponentialMovingAverage(0.5).apply(tf.trainable_variables())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


class Averages(tf.train.SessionRunHook):
    def begin(self):
        names = tf.train.ExponentialMovingAverage(0.5).variables_to_restore()
        path = tf.train.latest_checkpoint("model")
        self.load = tf.contrib.framework.assign_from_checkpoint_fn(path, names)

    def after_create_session(self, session, coord):
        self.load(session)


estimator = tf.estimator.Estimator(model_fn, "model")
for _ in range(2):
    estimator.train(input_fn)
    estimator.evaluate(input_fn, hooks=[Averages()])
