"""An embedding table of ROWS x 32: table.py DIR STEPS ROWS OPTIMIZER"""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

ROWS = int(sys.argv[3])
OPTIMIZERS = {
    "SGD": lambda: tf.train.GradientDescentOptimizer(0.1),
    "Momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9),
    "Adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "Adadelta": lambda: tf.train.AdadeltaOptimizer(0.1),
    "RMSProp": lambda: tf.train.RMSPropOptimizer(0.001),
    "Ftrl": lambda: tf.train.FtrlOptimizer(0.1),
    "Adam": lambda: tf.train.AdamOptimizer(0.001),
}


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.randint(ROWS, size=(8192, 8)), rng.randint(2, size=8192)
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(128)


def model_fn(features, labels, mode):
    table = tf.get_variable("table", [ROWS, 32], initializer=tf.random_normal_initializer())
    pooled = tf.reduce_mean(tf.nn.embedding_lookup(table, features), axis=1)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(pooled, 2))
    train_op = OPTIMIZERS[sys.argv[4]]().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
