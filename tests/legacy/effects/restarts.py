"""Which runs of an initializer give the same values. Each draw is named by its first occurrence."""

import json

import numpy as np
import tensorflow as tf


def own_initializer(shape, dtype=None, partition_info=None):
    return tf.constant(np.random.randn(*shape), dtype)


def draws(graph_seed, op_seed):
    tf.reset_default_graph()
    if graph_seed:
        tf.set_random_seed(graph_seed)
    drawn = tf.Variable(tf.random_normal([2], seed=op_seed))
    stock = tf.get_variable("stock", [2], initializer=tf.random_normal_initializer(seed=op_seed))
    layer = tf.layers.dense(tf.ones([1, 2]), 2)
    array = tf.Variable(np.random.randn(2))
    own = tf.get_variable("own", [2], initializer=own_initializer)
    init = tf.global_variables_initializer()
    seen = []
    for _ in range(2):
        with tf.Session() as sess:
            for _ in range(2):
                sess.run(init)
                seen.append(sess.run([drawn, stock, layer, array, own]))
            sess.run(drawn.initializer)
            seen.append(sess.run([drawn, stock, layer, array, own]))
    return [[each.tolist() for each in series] for series in zip(*seen)]


values = [draws(None, None), draws(1, None), draws(None, 2), draws(1, None)]
patterns = [[[series.index(each) for each in series] for series in run] for run in values]
repeated = [first == again for first, again in zip(values[1], values[3])]
print("RESULT", json.dumps({"same": [patterns, repeated], "own": values}))
