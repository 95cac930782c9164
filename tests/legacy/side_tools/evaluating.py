"""The loops of contrib, profiling that is on or off, the projector, and rare summaries."""
import argparse
import os

import numpy as np
import tensorflow as tf
from tensorflow.contrib.tensorboard.plugins import projector
from tensorflow.python.client import timeline

slim = tf.contrib.slim
parser = argparse.ArgumentParser()
parser.add_argument("--count-flops", action="store_true")
ROWS = np.arange(12, dtype=np.float32).reshape(6, 2)


def network():
    rows = tf.data.Dataset.from_tensor_slices(ROWS).batch(2).make_one_shot_iterator().get_next()
    return rows * tf.get_variable("scale", initializer=[1.0, 2.0])


def written(folder):
    paths = sorted(tf.gfile.Glob(os.path.join(folder, "events*")))
    events = [event for path in paths for event in tf.train.summary_iterator(path)]
    return [[x.tag, event.step, x.simple_value] for event in events for x in event.summary.value]


def train(folder):
    with tf.Graph().as_default():
        loss = tf.reduce_mean(tf.square(network()))
        step = tf.train.get_or_create_global_step()
        train_op = tf.contrib.training.create_train_op(loss, tf.train.GradientDescentOptimizer(0.001))
        hooks = [tf.train.StopAtStepHook(last_step=2)]
        return float(tf.contrib.training.train(train_op, folder, hooks=hooks))


def evaluate_once(folder):
    with tf.Graph().as_default():
        mean, update = tf.metrics.mean(network())
        step = tf.train.get_or_create_global_step()
        tf.summary.scalar("average", mean)
        logs = os.path.join(folder, "once")
        value = slim.evaluation.evaluate_once(
            "", tf.train.latest_checkpoint(folder), logs, num_evals=2, eval_op=update, final_op=mean)
    return [float(value), written(logs)]


def evaluate_all(folder):
    with tf.Graph().as_default():
        mean, update = tf.metrics.mean(network())
        values = tf.contrib.training.evaluate_repeatedly(
            folder, eval_ops=[update], final_ops={"mean": mean}, max_number_of_evaluations=1)
    return float(values["mean"])


def inspect(folder, args):
    with tf.Graph().as_default():
        table = tf.get_variable("words/table", initializer=ROWS)
        shift = tf.get_variable("shift", initializer=1.0)
        total = tf.reduce_sum(table) + shift
        tf.summary.audio("sound", tf.tanh(table), 8000, max_outputs=1)
        tf.summary.text("title", tf.constant("rows"))
        merged = tf.summary.merge_all()
        builder = tf.profiler.ProfileOptionBuilder
        counted = tf.profiler.profile(options=builder.trainable_variables_parameter())
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            writer = tf.summary.FileWriter(folder, sess.graph)
            metadata = tf.RunMetadata()
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
            value, summary = sess.run([total, merged], options=options, run_metadata=metadata)
            writer.add_summary(summary, 1)
            writer.add_run_metadata(metadata, "first")
            with open(os.path.join(folder, "trace.json"), "w") as file:
                file.write(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())
            devices = [each.device for each in metadata.step_stats.dev_stats]
            settings = builder(builder.time_and_memory()).with_empty_output().build()
            settings["max_depth"] = 2
            tf.profiler.profile(sess.graph, run_meta=metadata, cmd="op", options=settings)
            if args.count_flops:
                flops = tf.profiler.profile(sess.graph, options=builder.float_operation())
                print(flops.total_float_ops)
            config = projector.ProjectorConfig()
            embedding = config.embeddings.add()
            embedding.tensor_name = table.name
            embedding.metadata_path = "words.tsv"
            embedding.sprite.single_image_dim.extend([2, 3])
            projector.visualize_embeddings(writer, config)
            writer.close()
    with open(os.path.join(folder, "projector_config.pbtxt")) as file:
        return [float(value), counted.total_parameters, written(folder), file.read()]


def main(folder):
    with tf.test.mock.patch.dict(os.environ, SIDE_TOOLS="on"):
        results = {"patched": os.environ["SIDE_TOOLS"], "trained": train(folder)}
    results["once"] = evaluate_once(folder)
    results["all"] = evaluate_all(folder)
    results["inspected"] = inspect(os.path.join(folder, "inspected"), parser.parse_args([]))
    return results
