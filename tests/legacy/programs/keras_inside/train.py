"""Keras layers in a method's model function, batches from a generator, and a warm start."""
import argparse
import json
import os

import numpy as np
import tensorflow as tf


class Tagger(object):
    def __init__(self, args):
        self.args = args
        self.estimator = tf.estimator.Estimator(self.model_fn, args.model_dir)

    def batches(self):
        rng = np.random.RandomState(5)
        ids, size = rng.randint(12, size=(100, 4)), self.args.batch_size
        for start in range(0, 100, size):
            rows = ids[start:start + size]
            yield rows, (rows.sum(axis=1) % 2).astype(np.float32)

    def input_fn(self):
        return tf.data.Dataset.from_generator(
            self.batches, (tf.int32, tf.float32), ([None, 4], [None]))

    def model_fn(self, features, labels, mode):
        network = tf.keras.Sequential([
            tf.keras.layers.Embedding(12, 3),
            tf.keras.layers.GlobalAveragePooling1D(),
            tf.keras.layers.Dropout(0.5),  # Never told that it is training, so it drops nothing.
            tf.keras.layers.Dense(6, activation="relu"),
        ])
        hidden = network(features)
        logits = tf.keras.layers.Dense(1, name="out")(hidden)[:, 0]
        spec = None
        if mode == "infer":
            spec = tf.estimator.EstimatorSpec(mode, predictions=logits)
        else:
            loss = tf.losses.sigmoid_cross_entropy(labels, logits, weights=labels + 0.5)
            average = tf.train.ExponentialMovingAverage(0.5)
            step = tf.train.get_global_step()
            update = tf.train.MomentumOptimizer(self.args.rate, 0.9).minimize(loss, step)
            with tf.control_dependencies([update]):
                train_op = average.apply(tf.trainable_variables())
            spec = tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
        return spec


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model_dir")
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--batch_size", type=int, default=7)
    parser.add_argument("--max_steps", type=int)
    args = parser.parse_args()

    tagger = Tagger(args)
    tagger.estimator.train(tagger.input_fn, max_steps=args.max_steps)
    tuned = tf.estimator.Estimator(
        tagger.model_fn, os.path.join(args.model_dir, "tuned"), warm_start_from=args.model_dir)
    tuned.train(tagger.input_fn, steps=2)
    batches = tuned.predict(tagger.input_fn, yield_single_examples=False)
    print("RESULT", json.dumps({
        "logits": next(batches)[:3].tolist(),
        "names": sorted(tuned.get_variable_names()),
        "average": tagger.estimator.get_variable_value("out/bias/ExponentialMovingAverage").tolist(),
    }))


if __name__ == "__main__":
    main()
