import json
import sys
import zlib

import numpy as np
import tensorflow as tf

import words

parts = dict(words.parts, gfile=tf.gfile.ListDirectory(words.FOLDER))
X = np.float32(
    [
        [zlib.crc32(str(each).encode()) % 97 / 97.0 for each in (parts[key] * 2)[:8]]
        for key in sorted(parts)
    ]
).T


def input_fn():
    return tf.data.Dataset.from_tensor_slices((X, X[:, :1])).repeat().batch(2)


def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=4)
print("RESULT", json.dumps({key: str(value) for key, value in parts.items()}))
