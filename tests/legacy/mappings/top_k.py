import numpy as np
import tensorflow as tf


def rows(*shape):
    return np.random.RandomState(0).randn(*shape).astype(np.float32)


def case_unsorted_top_k(training):
    free = tf.boolean_mask(rows(2, 10), tf.random.uniform([10]) + np.arange(10) >= 1, axis=1)
    found = {
        "pooled": tf.nn.top_k(rows(2, 2, 40), k=8, sorted=False),
        "odd": tf.math.top_k(rows(2, 30), 5, False),
        "pair": tf.nn.top_k(rows(7), 2, sorted=False, name="pair"),
        "ties": tf.nn.top_k(np.round(rows(2, 25)), 6, sorted=False),
        "one_more": tf.nn.top_k(free, 8, sorted=False),
        "whole": tf.nn.top_k(free, 9, sorted=False),
        "sorted": tf.nn.top_k(free, 3),
    }
    return {name: [best.values, best.indices] for name, best in found.items()}


def case_k_max_pooling(training):
    features = tf.layers.dense(tf.constant(rows(3, 2)), 12)
    best, _ = tf.nn.top_k(features, 4, sorted=False)
    loss = tf.reduce_mean(tf.square(tf.layers.dense(best, 1)))
    return {"loss": loss, "train_op": tf.train.GradientDescentOptimizer(0.1).minimize(loss)}
