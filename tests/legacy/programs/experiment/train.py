"""contrib.learn's Experiment, and then a warm start from it with another vocabulary."""

import argparse
import json
import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib import learn

parser = argparse.ArgumentParser()
parser.add_argument("--model_dir")
parser.add_argument("--batch_size", type=int)
parser.add_argument("--max_steps", type=int, default=8)
args = parser.parse_args()
IDS = np.arange(30) % 4
VALUES = np.sin(np.arange(30.0) * 0.3 + IDS).astype(np.float32)


def net(ids, targets, mode):
    table = tf.get_variable("table", [4, 2])
    guesses = tf.layers.dense(tf.nn.embedding_lookup(table, ids["id"]), 1)[:, 0]
    loss = tf.losses.mean_squared_error(targets, guesses)
    train_op = tf.contrib.layers.optimize_loss(loss, tf.train.get_global_step(), 0.1, "Adagrad")
    return learn.ModelFnOps(mode, {"guess": guesses}, loss, train_op)


def rows(batch_size, epochs):
    return learn.io.numpy_input_fn({"id": IDS}, VALUES, batch_size, epochs, shuffle=False)


def experiment_fn(output_dir):
    error = learn.MetricSpec(tf.metrics.mean_absolute_error, "guess")
    return learn.Experiment(
        learn.Estimator(net, output_dir),
        rows(args.batch_size, None),
        rows(7, 1),
        eval_metrics={"error": error},
        train_steps=args.max_steps,
        train_steps_per_iteration=2,
    )


def vocabulary(words):
    path = os.path.join(tempfile.mkdtemp(), "words")
    with open(path, "w") as file:
        file.write("\n".join(words))
    return path


def frozen(features, labels, mode):
    loss = tf.reduce_mean(tf.nn.embedding_lookup(tf.get_variable("table", [5, 2]), features["id"]))
    step = tf.assign_add(tf.train.get_global_step(), 1)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


scores, _ = learn.learn_runner.run(experiment_fn, args.model_dir, "continuous_train_and_eval")
change = tf.estimator.VocabInfo(
    vocabulary("dxab"), 4, 1, vocabulary("abcd"), backup_initializer=tf.ones_initializer()
)
start = tf.estimator.WarmStartSettings(args.model_dir, None, {"table": change})
second = tf.estimator.Estimator(frozen, tempfile.mkdtemp(), warm_start_from=start)
second.train(rows(2, None), steps=1)
scores = {name: float(value) for name, value in scores.items()}
print("RESULT", json.dumps([scores, second.get_variable_value("table").tolist()]))
