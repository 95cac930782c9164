"""Several iterators, a shard that is off, ops that are not fetched, and averages in hooks."""

import argparse
import json

import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--model_dir")
parser.add_argument("--batch_size", type=int)
parser.add_argument("--max_steps", type=int, default=7)
parser.add_argument("--shards", type=int, default=1)
args = parser.parse_args()

ROWS = np.random.RandomState(0).randn(60, 4)
LINES = [",".join("%.3f" % x for x in row) for row in ROWS]
PENALTY = tf.contrib.layers.l1_regularizer(0.01)
SEEN = {}


def parse(line):
    return np.array(line.decode().split(","), np.float32)


def read(dataset, size):
    return dataset.batch(size).make_one_shot_iterator().get_next()


def input_fn(size, training):
    lines = tf.data.Dataset.from_tensor_slices(LINES)
    if args.shards > 1:
        lines = lines.shard(args.shards, args.shards - 1)
    rows = read(lines.map(lambda line: tf.py_func(parse, [line], tf.float32)), size)
    features = {"rows": rows}
    if training:
        extra = tf.data.Dataset.from_tensor_slices(np.float32(ROWS[::-1, :1])).repeat()
        features["extra"] = read(extra, size) * 0.5
    else:
        features["extra"] = tf.zeros([tf.shape(rows)[0], 1])
    return features, tf.reduce_sum(tf.reshape(rows, [-1, 4]), 1, keepdims=True)


def first_two(values):
    assert len(values) >= 2, "this was not fetched"
    return values[:2]


class UseAverages(tf.train.SessionRunHook):
    def begin(self):
        averages = tf.train.ExponentialMovingAverage(0.5)
        self.load = tf.contrib.framework.assign_from_checkpoint_fn(
            tf.train.latest_checkpoint(args.model_dir), averages.variables_to_restore()
        )

    def after_create_session(self, session, coord):
        self.load(session)


class ShowAverages(tf.train.SessionRunHook):
    def __init__(self, averages):
        self.averages = averages

    def begin(self):
        self.shadows = [self.averages.average(x) for x in tf.trainable_variables()]

    def end(self, session):
        SEEN["shadows"] = [float(x.sum()) for x in session.run(self.shadows)]


def model_fn(features, labels, mode, params):
    rows = features["rows"]
    rows.set_shape([None, 4])
    guess = tf.layers.dense(tf.concat([rows, features["extra"]], 1), 1, kernel_regularizer=PENALTY)
    with tf.control_dependencies([tf.assert_greater(tf.shape(guess)[0], 1)]):
        checked = tf.identity(guess)
    predictions = {"shown": tf.py_func(first_two, [guess], tf.float32), "checked": checked}
    predictions["labels"] = labels
    tf.losses.mean_squared_error(labels, guess)
    loss = tf.losses.get_total_loss()
    if not params["averages"]:
        return tf.estimator.EstimatorSpec(mode, predictions, loss)
    update = tf.train.MomentumOptimizer(0.05, 0.5).minimize(loss, tf.train.get_global_step())
    averages = tf.train.ExponentialMovingAverage(0.5)
    with tf.control_dependencies([update]):
        train_op = averages.apply(tf.trainable_variables())
    return tf.estimator.EstimatorSpec(
        mode, predictions, loss, train_op, evaluation_hooks=[ShowAverages(averages)]
    )


estimator = tf.estimator.Estimator(model_fn, args.model_dir, params={"averages": True})
estimator.train(lambda: input_fn(args.batch_size, True), max_steps=args.max_steps)
SEEN["trained"] = float(estimator.evaluate(lambda: input_fn(1, False), steps=5)["loss"])
scorer = tf.estimator.Estimator(model_fn, args.model_dir, params={"averages": False})
for name, hooks in [("averaged", [UseAverages()]), ("plain", [])]:
    SEEN[name] = float(scorer.evaluate(lambda: input_fn(1, False), steps=5, hooks=hooks)["loss"])
print("RESULT", json.dumps(SEEN))
