"""A tiny model on large JPEGs, trained and evaluated: decoding.py DIR STEPS DATA files|records"""

import glob
import sys

import tensorflow.compat.v1 as tf


def decode(jpeg):
    image = tf.image.decode_jpeg(jpeg, channels=3)
    pixels = tf.reshape(tf.image.resize_nearest_neighbor([image], [8, 8]), [192])
    return tf.cast(pixels, tf.float32) / 255, tf.cast(pixels[0] % 2, tf.int32)


def images():
    if sys.argv[4] == "records":
        return tf.data.TFRecordDataset(sys.argv[3] + "/all.tfrecord").map(decode)
    paths = sorted(glob.glob(sys.argv[3] + "/*.jpg"))
    return tf.data.Dataset.from_tensor_slices(paths).map(tf.read_file).map(decode)


def train_input():
    return images().shuffle(64).repeat().batch(16)


def eval_input():
    return images().repeat().batch(16)


def model_fn(features, labels, mode):
    logits = tf.layers.dense(features, 2)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.logging.set_verbosity(tf.logging.INFO)
estimator = tf.estimator.Estimator(model_fn, sys.argv[1])
estimator.train(train_input, steps=int(sys.argv[2]))
print("trained", flush=True)
estimator.evaluate(eval_input, steps=400)
