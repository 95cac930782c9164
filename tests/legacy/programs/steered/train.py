"""A subclass of Estimator, with hooks that start its input, feed its rate and clip its weights."""

import argparse
import json

import numpy as np
import tensorflow as tf


class StartInput(tf.train.SessionRunHook):
    start = None

    def after_create_session(self, session, coord):
        self.start(session)


class FeedRate(tf.train.SessionRunHook):
    def __init__(self, placeholder):
        self.placeholder, self.rate = placeholder, 0.3

    def before_run(self, run_context):
        self.rate *= 0.8
        return tf.train.SessionRunArgs([], feed_dict={self.placeholder: self.rate})


class Clip(tf.train.SessionRunHook):
    def begin(self):
        self.ops = [tf.assign(v, tf.clip_by_value(v, -0.6, 0.6)) for v in tf.trainable_variables()]

    def before_run(self, run_context):
        run_context.session.run(self.ops)


class Losses(tf.train.SessionRunHook):
    def __init__(self):
        self.seen = []

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(tf.get_collection("watched")[0])

    def after_run(self, run_context, run_values):
        self.seen.append(float(run_values.results))


class Classifier(tf.estimator.Estimator):
    def __init__(self, layers, **kwargs):
        self.layers = layers
        tf.estimator.Estimator.__init__(self, self.build, **kwargs)

    def build(self, features, labels, mode):
        for units in self.layers:
            features = tf.layers.dense(features, units, tf.tanh)
        fields = {"loss": tf.losses.sparse_softmax_cross_entropy(labels, features)}
        if mode == tf.estimator.ModeKeys.TRAIN:
            tf.add_to_collection("watched", fields["loss"])
            rate = tf.placeholder_with_default(1.0, [])
            optimizer = tf.train.GradientDescentOptimizer(rate)
            fields["train_op"] = optimizer.minimize(fields["loss"], tf.train.get_global_step())
            fields["training_hooks"] = [FeedRate(rate)]
        return tf.estimator.EstimatorSpec(mode, **fields)


def fed_input(rows, kinds, batch_size):
    hook = StartInput()

    def input_fn():
        x, y = tf.placeholder(tf.float32, rows.shape), tf.placeholder(tf.int32, kinds.shape)
        dataset = tf.data.Dataset.from_tensor_slices((x, y)).repeat().batch(batch_size)
        iterator = dataset.make_initializable_iterator()
        hook.start = lambda session: session.run(iterator.initializer, {x: rows, y: kinds})
        return iterator.get_next()

    return input_fn, hook


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model_dir")
    parser.add_argument("--batch_size", type=int)
    parser.add_argument("--max_steps", type=int, default=8)
    args = parser.parse_args()
    rows = np.random.RandomState(0).normal(size=(40, 4))
    kinds = rows[:, :3].argmax(1)
    train_fn, start_training = fed_input(rows, kinds, args.batch_size)
    eval_fn, start_evaluation = fed_input(rows, kinds, 10)
    losses = Losses()
    scores, _ = tf.estimator.train_and_evaluate(
        Classifier([5, 3], model_dir=args.model_dir),
        tf.estimator.TrainSpec(train_fn, args.max_steps, [start_training, Clip(), losses]),
        tf.estimator.EvalSpec(eval_fn, 4, hooks=[start_evaluation], start_delay_secs=0, throttle_secs=0),
    )
    scores = scores and {name: float(value) for name, value in scores.items()}
    print("RESULT", json.dumps({"scores": scores, "losses": losses.seen}))


if __name__ == "__main__":
    main()
