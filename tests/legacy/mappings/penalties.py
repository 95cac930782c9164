"""Gradient penalties, which differentiate a normalization twice."""

import numpy as np
import tensorflow as tf

layers = tf.contrib.layers


def penalty(normalize, *shape):
    x = tf.constant(np.random.RandomState(len(shape)).uniform(-1, 1, shape), tf.float32)
    with tf.variable_scope(None, "critic") as scope:
        hidden = normalize(tf.layers.dense(x, 4))
        score = tf.layers.dense(tf.tanh(hidden + 0.5), 1, use_bias=False)
    (slopes,) = tf.gradients(tf.reduce_sum(score), [x])
    loss = tf.reduce_mean(tf.square(slopes - 1.0))
    kernels = [each for each in tf.trainable_variables(scope.name + "/") if "kernel" in each.name]
    return [loss, tf.gradients(loss, kernels)]


def by_hand(x, axes):
    mean, variance = tf.nn.moments(x, axes, keep_dims=True)
    return (x - mean) * tf.rsqrt(variance + 0.1)


def case_of_each_example(training):
    return {
        "layer": penalty(layers.layer_norm, 3, 2, 3),
        "instance": penalty(lambda x: layers.instance_norm(x, epsilon=0.1), 2, 2, 2, 3),
        "group": penalty(lambda x: layers.group_norm(x, 2, epsilon=0.1), 2, 2, 2, 3),
        "by hand": penalty(lambda x: by_hand(x, [1]), 3, 3),
    }


def case_of_the_batch(training):
    def plain(x, **options):
        return tf.layers.batch_normalization(x, epsilon=0.1, training=training, **options)

    def slim(x, **options):
        return layers.batch_norm(x, epsilon=0.1, scale=True, is_training=training, **options)

    shapes = [(5, 3), (3, 2, 3), (2, 2, 2, 3)]
    return {
        "plain": [penalty(plain, *shape) for shape in shapes],
        "unfused": penalty(lambda x: plain(x, fused=False), 2, 2, 2, 3),
        "slim": [penalty(slim, *shape) for shape in shapes],
        "own": [penalty(lambda x: slim(x, updates_collections="mine"), *each) for each in shapes],
        "by hand": penalty(lambda x: by_hand(x, [0]), 5, 3),
    }


def case_of_a_cell(training):
    def step(x):
        cell = tf.contrib.rnn.LayerNormBasicLSTMCell(4)
        return cell(x, cell.zero_state(3, tf.float32))[0]

    return {"found": penalty(step, 3, 3)}
