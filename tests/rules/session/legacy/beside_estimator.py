"""Sessions that share a file, an input function and a model function with an Estimator."""

import functools
import json
import sys

import numpy as np
import tensorflow as tf

START = tf.constant_initializer([0.3, -0.2])


def input_fn(repeats=None):
    data = tf.data.Dataset.from_tensors(([1.0, 2.0], [3.0])).repeat(repeats).batch(2)
    return data.make_one_shot_iterator().get_next()


def model_fn(features, labels, mode, params):
    made = tf.layers.dense(features / params["scale"], 2, kernel_initializer=START, name="maker")
    score = tf.layers.dense(made, 1, kernel_initializer=START, name="judge")
    loss = tf.losses.mean_squared_error(labels, score)
    tf.summary.scalar("loss", loss)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"score": tf.metrics.mean(score)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
    first = tf.train.GradientDescentOptimizer(0.2).minimize(
        tf.reduce_mean(tf.square(score - 1)), var_list=tf.trainable_variables("judge")
    )
    with tf.control_dependencies([first]), tf.name_scope("fit"):
        second = tf.train.AdamOptimizer(0.1, epsilon=1.0).minimize(
            loss, tf.train.get_global_step(), tf.trainable_variables("maker")
        )
    smooth = tf.train.ExponentialMovingAverage(0.5).apply([loss])
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.group(second, smooth))


def evaluate(folder, params):
    tf.reset_default_graph()
    features, labels = input_fn(3)
    spec = model_fn(features, labels, tf.estimator.ModeKeys.EVAL, params)
    mean, update = spec.eval_metric_ops["score"]
    summaries = tf.summary.merge_all()
    saver, seen = tf.train.Saver(), []
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        saver.restore(sess, tf.train.latest_checkpoint(folder))
        while True:
            try:
                loss, rows, _, summary = sess.run([spec.loss, labels, update, summaries])
            except tf.errors.OutOfRangeError:
                return [seen, float(sess.run(mean))]
            seen.append([float(loss), len(rows), b"loss" in summary])


if __name__ == "__main__":
    with tf.Session() as sess:
        scale = float(np.max(sess.run(input_fn()[0])))
    config = tf.estimator.RunConfig(sys.argv[1])
    estimator = tf.estimator.Estimator(model_fn, config=config, params={"scale": scale})
    estimator.train(functools.partial(input_fn, None), steps=3)
    names = [name for name, _ in tf.train.list_variables(sys.argv[1])]
    print("RESULT", json.dumps([names, evaluate(sys.argv[1], {"scale": scale})]))
