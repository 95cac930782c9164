"""Hooks, a scaffold, early stopping, exporters and every kind of signature."""
import json
import os

import numpy as np
import tensorflow as tf
from tensorflow.contrib import predictor
from tensorflow.core.protobuf import saved_model_pb2

FOUND = {"doubled": [], "scores": [], "saved": []}
ROWS = {"Word": ["a", "b", "c", "b"], "size/cm": np.float32([1, 2, 3, 4])}


def input_fn():
    return tf.data.Dataset.from_tensors((ROWS, np.float32([1, 0, 2, 0]))).repeat()


class Listener(tf.train.CheckpointSaverListener):
    def after_save(self, session, step):
        if step:
            FOUND["saved"].append(int(step))


class Scores(tf.train.SessionRunHook):
    def after_create_session(self, session, coord):
        self.name = session.graph.get_tensor_by_name("score:0")

    def before_run(self, run_context):
        del run_context
        return tf.train.SessionRunArgs(fetches=[self.name])

    def after_run(self, context, values):
        FOUND["scores"].append(values.results[0].tolist())
        context.request_stop()


def model_fn(features, labels, mode):
    words = tf.contrib.lookup.index_table_from_file("words.txt", num_oov_buckets=1)
    table = tf.get_variable("table", [3], initializer=tf.zeros_initializer())
    score = tf.add(tf.gather(table, words.lookup(features["Word"])), features["size/cm"] / 10, name="score")
    averages = tf.train.ExponentialMovingAverage(0.5)
    load_table = table.assign([0.5, -0.5, 1.0])

    def init_fn(scaffold, session):
        session.run(load_table)

    if mode == tf.estimator.ModeKeys.PREDICT:
        outputs = {
            "serving_default": tf.estimator.export.PredictOutput({"Score": score}),
            "classify": tf.estimator.export.ClassificationOutput(tf.stack([score, -score], 1)),
            "regress": tf.estimator.export.RegressionOutput(score),
        }
        scaffold = tf.train.Scaffold(saver=tf.train.Saver(averages.variables_to_restore()))
        return tf.estimator.EstimatorSpec(mode, score, export_outputs=outputs, scaffold=scaffold)
    loss = tf.losses.mean_squared_error(labels, score)
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    doubled = 2 * loss

    class Doubled(tf.train.SessionRunHook):
        def before_run(self, run_context):
            return tf.train.SessionRunArgs(doubled)

        def after_run(self, run_context, run_values):
            FOUND["doubled"].append(float(run_values.results))

    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.3).minimize(loss, tf.train.get_global_step())]):
        train_op = averages.apply()
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=train_op, training_hooks=[Doubled()],
        scaffold=tf.train.Scaffold(init_fn=init_fn))


def raw_input_fn():
    inputs = {"Word": tf.placeholder(tf.string, [None]), "size/cm": tf.placeholder(tf.float32, [None])}
    return tf.estimator.export.build_raw_serving_input_receiver_fn(inputs)()


def signatures(path):
    with open(os.path.join(path, b"saved_model.pb"), "rb") as file:
        graph = saved_model_pb2.SavedModel.FromString(file.read()).meta_graphs[0]
    return {
        name: [sorted(each.inputs), sorted(each.outputs), each.method_name]
        for name, each in graph.signature_def.items() if not name.startswith("__")
    }


with open("words.txt", "w") as file:
    file.write("a\nb\n")
spec = {"Word": tf.FixedLenFeature([], tf.string, "b"), "size/cm": tf.FixedLenFeature([], tf.float32, 5.0)}
parsing_input_fn = tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)
config = tf.estimator.RunConfig(save_checkpoints_steps=2)
estimator = tf.estimator.Estimator(model_fn, "model", config)
good_enough = tf.estimator.experimental.stop_if_lower_hook(
    estimator, "loss", 0.05, run_every_secs=None, run_every_steps=3)
estimator.train(input_fn, [good_enough], steps=3, saving_listeners=[Listener()])
estimator.evaluate(input_fn, hooks=[Scores()])
exporters = [
    tf.estimator.LatestExporter("latest", raw_input_fn, exports_to_keep=1),
    tf.estimator.BestExporter("best", raw_input_fn, event_file_pattern=None),
]
tf.estimator.train_and_evaluate(
    estimator,
    tf.estimator.TrainSpec(input_fn, max_steps=50, hooks=[good_enough]),
    tf.estimator.EvalSpec(input_fn, steps=1, exporters=exporters, throttle_secs=0))
FOUND["step"] = int(estimator.get_variable_value("global_step"))
FOUND["exports"] = {name: len(os.listdir(os.path.join("model/export", name))) for name in ("latest", "best")}

raw = estimator.export_saved_model("raw", raw_input_fn, assets_extra={"more/words.txt": "words.txt"})
parsing = estimator.export_savedmodel("parsing", parsing_input_fn, strip_default_attrs=True)
os.remove("words.txt")
FOUND["signatures"] = [signatures(raw), signatures(parsing)]
FOUND["extra"] = os.path.exists(os.path.join(raw, b"assets.extra/more/words.txt"))
FOUND["served"] = [
    predictor.from_saved_model(raw)({"Word": ["a", "z"], "size/cm": [1, 2]})["Score"].tolist(),
    predictor.from_saved_model(parsing, "classify")({"inputs": [b""]})["scores"].tolist(),
]
print("RESULT", json.dumps(FOUND))
