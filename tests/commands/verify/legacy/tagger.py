"""A small classifier with one of most things that verify has to arrange."""
import argparse
import json
import os
import shutil

import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--model_dir", default="model")
parser.add_argument("--batch_size", type=int, default=8)
parser.add_argument("--steps", type=int, default=4)
args = parser.parse_args()

FIELDS = {"left", "right", "top"}


def examples(count, seed):
    rng = np.random.RandomState(seed)
    features = {name: rng.randn(count, 3).astype("float32") for name in sorted(FIELDS)}
    features["ids"] = rng.randint(9, size=(count, 2))
    return features, rng.randint(3, size=count)


def train_input():
    return tf.data.Dataset.from_tensor_slices(examples(21, 0)).shuffle(21).batch(args.batch_size).repeat()


def test_input():
    return tf.data.Dataset.from_tensor_slices(examples(10, 1)).batch(8)


def model_fn(features, labels, mode):
    training = mode == tf.estimator.ModeKeys.TRAIN
    table = tf.get_variable("table", [9, 4], initializer=tf.truncated_normal_initializer())
    net = tf.reduce_sum(tf.nn.embedding_lookup(table, features["ids"]), axis=1)
    for field in sorted(FIELDS):
        net += tf.matmul(features[field], tf.get_variable(field, [3, 4]))
    net = tf.layers.dense(net, 6, name="hidden")
    net = tf.nn.tanh(tf.layers.batch_normalization(net, momentum=0.9, training=training))
    net = tf.layers.dropout(net, 0.3, training=training)
    logits = tf.layers.dense(net, 3, name="head")
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"scores": tf.nn.softmax(logits)})
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    loss += 0.01 * tf.nn.l2_loss(table)
    if mode == tf.estimator.ModeKeys.EVAL:
        accuracy = tf.metrics.accuracy(labels, tf.argmax(logits, 1))
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops={"accuracy": accuracy})
    step = tf.train.get_global_step()
    rate = tf.train.exponential_decay(0.05, step, 2, 0.5, staircase=True)
    weights = tf.trainable_variables()
    clipped, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 0.5)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.AdamOptimizer(rate).apply_gradients(zip(clipped, weights), step)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


shutil.rmtree(os.path.join(args.model_dir, "notes"), ignore_errors=True)
estimator = tf.estimator.Estimator(model_fn, args.model_dir)
estimator.train(train_input, steps=args.steps)
scores = estimator.evaluate(test_input)
first = next(estimator.predict(test_input))
with open(os.path.join(args.model_dir, "scores.txt"), "w") as file:
    file.write(str(scores))
print(json.dumps({"loss": float(scores["loss"]), "first": first["scores"].tolist()}))
