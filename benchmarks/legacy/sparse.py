"""Hashed strings, embedded through feature columns."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

NAMES = ["user", "item", "query", "site"]


def input_fn():
    rng = np.random.RandomState(0)
    features = {name: rng.randint(10**6, size=(8192, 3)).astype(str) for name in NAMES}
    data = features, rng.randint(2, size=(8192, 1)).astype("float32")
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(128)


def model_fn(features, labels, mode):
    ids = [tf.feature_column.categorical_column_with_hash_bucket(name, 100000) for name in NAMES]
    columns = [tf.feature_column.embedding_column(column, 16) for column in ids]
    hidden = tf.layers.dense(tf.feature_column.input_layer(features, columns), 64, tf.nn.relu)
    logits = tf.layers.dense(hidden, 1) + tf.feature_column.linear_model(features, ids)
    loss = tf.losses.sigmoid_cross_entropy(labels, logits)
    train_op = tf.train.AdagradOptimizer(0.05).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))
