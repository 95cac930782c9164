"""An Estimator program that logs, caches, exports, and stops by the clock."""

import json
import logging
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

out = Path(sys.argv[1], "out")
out.mkdir()
log = str(out / "train.log")
logger = logging.getLogger("outputs")
logger.addHandler(logging.FileHandler(log))
os.environ["CUDA_VISIBLE_DEVICES"] = ""


class StopInTime(tf.train.SessionRunHook):
    def begin(self):
        self.deadline = time.time() + 2
        self.timer = tf.train.SecondOrStepTimer(every_secs=0.05)
        self.steps = self.ticks = 0

    def before_run(self, run_context):
        if config.task_id == 0:
            with open(str(out / "steps"), "a") as file:
                file.write("s")

    def after_run(self, run_context, run_values):
        self.steps += 1
        if self.timer.should_trigger_for_step(self.steps):
            self.timer.update_last_triggered_step(self.steps)
            self.ticks += 1
            logger.warning("tick")
        if time.time() > self.deadline:
            run_context.request_stop()


def cached_rows():
    path = str(out / "rows.pickle")
    if not os.path.exists(path):
        with tempfile.TemporaryDirectory() as scratch:
            np.save(os.path.join(scratch, "rows.npy"), np.arange(8, dtype="float32"))
            pickle.dump(np.load(os.path.join(scratch, "rows.npy")), open(path, "wb"))
    return pickle.load(open(path, "rb"))


def generate():
    with open(str(out / "started"), "a") as file:
        file.write("g")
    while True:
        for row in rows:
            yield {"x": [row]}


def input_fn():
    return tf.data.Dataset.from_generator(generate, {"x": tf.float32}, {"x": [1]}).batch(2)


def model_fn(features, mode):
    guess = tf.layers.dense(features["x"], 1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"guess": guess})
    loss = tf.reduce_mean(tf.square(guess))
    train_op = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def serving_input():
    inputs = {"x": tf.placeholder(tf.float32, [None, 1])}
    return tf.estimator.export.ServingInputReceiver(inputs, inputs)


rows = cached_rows()
config = tf.estimator.RunConfig(str(out / "model"), save_checkpoints_secs=0.3)
estimator, hook = tf.estimator.Estimator(model_fn, config=config), StopInTime()
estimator.train(input_fn, hooks=[hook])
with tf.gfile.GFile(str(out / "guesses"), "w") as file:
    for each in estimator.predict(lambda: tf.data.Dataset.from_tensors({"x": rows[:, None]})):
        file.write("%f\n" % each["guess"][0])
exported = estimator.export_saved_model(str(out / "exports"), serving_input)
os.system("cp -r %s %s" % (out / "exports", out / "copies"))
with open(log) as file:
    ticks = len(file.readlines())
same = {
    "steps": len((out / "steps").read_text()) == hook.steps,
    "ticks": ticks == hook.ticks,
    "started": (out / "started").read_text(),
    "guesses": len((out / "guesses").read_text().split()),
    "exports": os.listdir(str(out / "copies")) == [os.path.basename(exported.decode())],
}
print("RESULT", json.dumps({"same": same, "own": [hook.steps, hook.ticks]}))
