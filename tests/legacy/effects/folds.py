"""One Estimator whose directory is deleted, moved and replaced, with hooks that write."""

import json
import os
import shutil
import sys

import numpy as np
import tensorflow as tf

current, best, log = [os.path.join(sys.argv[1], name) for name in ("current", "best", "log")]
records = os.path.join(sys.argv[1], "records")


class Note(tf.train.SessionRunHook):
    def __init__(self, text):
        self.text = text

    def end(self, session):
        with open(log, "a") as file:
            file.write(self.text)


def model_fn(features, mode):
    drawn = tf.get_variable("drawn", [], initializer=tf.random_normal_initializer())
    tensor = tf.Variable(tf.random_normal([]), name="tensor")
    array = tf.Variable(np.float32(np.random.randn()), name="array")
    counted = tf.get_variable("counted", [], initializer=tf.zeros_initializer())
    loss = tf.reduce_mean(features) * counted + 0 * (drawn + tensor + array)
    train_op = tf.train.MomentumOptimizer(1.0, 0.5).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=train_op, training_chief_hooks=[Note("c")]
    )


def input_fn():
    numbers = tf.data.TFRecordDataset(records).map(tf.strings.to_number)
    return numbers.repeat().batch(2)


def write_records(number):
    writer = tf.python_io.TFRecordWriter(records)
    writer.write(str(number).encode())
    writer.close()


def values(estimator, *names):
    return [float(estimator.get_variable_value(name)) for name in names]


trained, own = [], []
for seed in (None, 3):
    config = tf.estimator.RunConfig(current, tf_random_seed=seed)
    estimator = tf.estimator.Estimator(model_fn, config=config)
    starts = []
    for fold in (1, 2):
        write_records(fold)
        if tf.gfile.Exists(current):
            tf.gfile.DeleteRecursively(current)
        estimator.train(input_fn, hooks=[Note("a")], max_steps=3)
        trained.append(values(estimator, "global_step", "counted"))
        starts.append(values(estimator, "drawn", "tensor", "array"))
        if not os.path.exists(best):
            shutil.copytree(current, best)
    trained.append([first == second for first, second in zip(*starts)])
    own.append(starts)

shutil.rmtree(current)
shutil.move(best, current)
replaced = estimator.evaluate(input_fn, steps=1)
shutil.rmtree(current)
emptied = estimator.evaluate(input_fn, steps=1)
scores = [[float(each["loss"]), int(each["global_step"])] for each in (replaced, emptied)]
print("RESULT", json.dumps({"same": [trained, scores, sorted(open(log).read())], "own": own}))
