"""Gives each weight a value that depends on its name alone, so two runs can be compared."""
import zlib

import numpy as np
import tensorflow as tf


def values_for(variable):
    rng = np.random.RandomState(zlib.crc32(variable.name.encode()) % 1000)
    return 0.4 * rng.randn(*variable.get_shape().as_list())


def same_start(sess):
    sess.run(tf.global_variables_initializer())
    sess.run([tf.assign(v, values_for(v)) for v in tf.trainable_variables()])
