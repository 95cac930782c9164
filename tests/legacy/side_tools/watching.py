"""Hooks that hand their session on or fetch a collection, and scaffolds with ops of their own."""
import os

import numpy as np
import tensorflow as tf
from tensorflow.python.client import timeline

SEEN = {"collected": [], "reported": [], "fetched": [], "steps": []}
START = np.array([0.5, -1.0], np.float32)


def fetch(session, tensor):
    return np.asarray(session.run(tensor)).tolist()


class Collect(tf.train.SessionRunHook):
    def before_run(self, run_context):
        parts = tf.get_collection("parts")
        last = run_context.session.graph.get_collection("parts")[-1]
        return tf.train.SessionRunArgs([parts, last])

    def after_run(self, run_context, run_values):
        parts, last = run_values.results
        SEEN["collected"].append([[each.tolist() for each in parts], last.tolist()])


class Keep(tf.train.SessionRunHook):
    def __init__(self, weight, folder):
        self.weight, self.folder, self._session = weight, folder, None

    def begin(self):
        self.step = tf.train.get_global_step()
        self.saver = tf.train.Saver([self.weight], max_to_keep=2)

    def after_create_session(self, session, coord):
        self._session = session

    def after_run(self, run_context, run_values):
        self.report(run_context.session)
        SEEN["fetched"].append(fetch(run_context.session, self.weight))
        self.stop_at(3, context=run_context)

    def now(self):
        return int(self._session.run(self.step))

    def report(self, session):
        SEEN["reported"].append(session.run(self.weight).tolist())
        path = os.path.join(self.folder, "kept", "best")
        self.saver.save(session, path, global_step=self.now(), write_meta_graph=False)

    def stop_at(self, last, context):
        SEEN["steps"].append(self.now())
        if self.now() >= last:
            context.request_stop()


class Trace(tf.train.SessionRunHook):
    def __init__(self, folder):
        self.path = os.path.join(folder, "trace.json")
        self.options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(None, options=self.options)

    def after_run(self, run_context, run_values):
        trace = timeline.Timeline(run_values.run_metadata.step_stats)
        with open(self.path, "w") as file:
            file.write(trace.generate_chrome_trace_format(show_memory=True))


def note(tensor):
    tf.add_to_collection("parts", tensor)


def model_fn(features, labels, mode, params):
    weight = tf.get_variable("weight", [2], initializer=tf.zeros_initializer())
    guess = features * weight
    for factor in (1.0, 2.0):
        note(factor * guess)
    loss = tf.reduce_mean(tf.square(guess - 1.0))
    tf.summary.audio("sound", tf.tanh(guess), 8000, max_outputs=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(labels=labels, predictions=guess)
    if mode == tf.estimator.ModeKeys.EVAL:
        halve = [tf.assign(each, each / 2) for each in tf.trainable_variables()]
        ready = tf.group(tf.initializers.local_variables(), tf.tables_initializer(), halve)
        scaffold = tf.train.Scaffold(local_init_op=ready)
        return tf.estimator.EstimatorSpec(mode, loss=loss, scaffold=scaffold)
    start = tf.placeholder(tf.float32, [2])
    load = weight.assign(start)
    scaffold = tf.train.Scaffold(init_fn=lambda _, session: session.run(load, {start: START}))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    hooks = [Keep(weight, params["folder"]), Trace(params["folder"])]
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=train_op, scaffold=scaffold, training_hooks=hooks)


def rows():
    return tf.data.Dataset.from_tensors(np.array([[1.0, 2.0], [3.0, 0.5]], np.float32)).repeat(9)


def main(folder):
    os.makedirs(os.path.join(folder, "kept"))
    estimator = tf.estimator.Estimator(model_fn, folder, params={"folder": folder})
    with tf.contrib.tfprof.ProfileContext(folder, enabled=False) as context:
        estimator.train(rows)
    hooks = [Collect(), tf.contrib.training.StopAfterNEvalsHook(2)]
    SEEN["losses"] = [float(estimator.evaluate(rows, hooks=hooks)["loss"]) for _ in range(2)]
    kept = tf.train.get_checkpoint_state(os.path.join(folder, "kept")).all_model_checkpoint_paths
    SEEN["kept"] = [[os.path.basename(x), tf.train.load_variable(x, "weight").tolist()] for x in kept]
    paths = tf.gfile.Glob(os.path.join(folder, "events*"))
    values = [x for path in paths for event in tf.train.summary_iterator(path) for x in event.summary.value]
    SEEN["sounds"] = [[x.tag, x.audio.sample_rate] for x in values if x.HasField("audio")]
    return SEEN
