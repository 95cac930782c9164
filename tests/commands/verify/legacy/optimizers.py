"""Trains one table with each optimizer, on ids that repeat within a batch and skip some rows."""
import numpy as np
import tensorflow as tf


def input_fn():
    rng = np.random.RandomState(0)
    ids = np.repeat(rng.randint(12, size=(4, 3)), 2, axis=1)
    return tf.data.Dataset.from_tensor_slices((ids, rng.randn(4, 6, 4).astype("float32")))


def model_fn(features, labels, mode):
    step = tf.train.get_global_step()
    falling = tf.train.piecewise_constant(step, [1], [0.1, 0.01])
    chosen = {
        "sgd": tf.train.GradientDescentOptimizer(0.1),
        "momentum": tf.train.MomentumOptimizer(0.1, 0.9),
        "scheduled": tf.train.MomentumOptimizer(falling, 0.9),
        "adagrad": tf.train.AdagradOptimizer(0.1),
        "adam": tf.train.AdamOptimizer(0.01),
        "rmsprop": tf.train.RMSPropOptimizer(0.01),
        "ftrl": tf.train.FtrlOptimizer(0.1),
        "adadelta": tf.train.AdadeltaOptimizer(1.0),
        "proximal": tf.train.ProximalAdagradOptimizer(0.1, l1_regularization_strength=0.05),
        "lazy": tf.contrib.opt.LazyAdamOptimizer(0.01),
        "decayed": tf.contrib.opt.AdamWOptimizer(0.01, 0.01),
    }
    tables = [tf.get_variable(name, [12, 4]) for name in chosen]
    errors = [tf.nn.embedding_lookup(table, features) - labels for table in tables]
    loss = 0.01 * tf.add_n([tf.reduce_mean(tf.square(error)) for error in errors])
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, tables), 0.01)
    updates = []
    for name, gradient, table in zip(chosen, gradients, tables):
        updates.append(chosen[name].apply_gradients([(gradient, table)]))
    with tf.control_dependencies(updates):
        averaged = tf.train.ExponentialMovingAverage(0.9).apply(tables[:1])
    with tf.control_dependencies([averaged]):
        train_op = tf.assign_add(step, 1)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.estimator.Estimator(model_fn, "model").train(input_fn)
