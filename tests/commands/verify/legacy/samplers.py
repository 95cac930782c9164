"""Draws from each sampler, predicts one output of two, and evaluates only outside a cluster."""
import json
import os

import numpy as np
import tensorflow as tf


def input_fn():
    rng = np.random.RandomState(0)
    rows = tf.data.Dataset.from_tensor_slices((rng.rand(16, 3).astype("float32"), rng.randint(3, size=16)))
    return rows.shuffle(16).batch(4)


def model_fn(features, labels, mode):
    hidden = tf.layers.dense(features, 4, tf.tanh, name="hidden")
    ones = tf.ones([tf.shape(features)[0], 4])
    hidden *= 1 + tf.one_hot(tf.random.categorical(3 * hidden, 1)[:, 0], 4)
    hidden += tf.one_hot(tf.random.uniform(tf.shape(features)[:1], 0, 4, tf.int32), 4)
    hidden += tf.random.shuffle(tf.range(4.0)) + tf.random.gamma([], ones) + tf.random.poisson(3 * ones, [])
    logits = tf.layers.dense(hidden, 3, name="head")
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"logits": logits, "shares": tf.nn.softmax(logits)})
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.get_global_step()
    rate = tf.cond(step < 40, lambda: tf.cast(step + 1, tf.float32) / 400, lambda: tf.train.cosine_decay(0.1, step, 1000))
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.train.AdamOptimizer(rate).minimize(loss, step))


estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(input_fn, max_steps=2)
print(next(estimator.predict(input_fn, predict_keys=["shares"])))
if "task" not in json.loads(os.environ.get("TF_CONFIG", "{}")):
    print(estimator.evaluate(input_fn))
