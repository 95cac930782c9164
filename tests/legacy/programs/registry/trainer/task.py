"""Run as `python -m trainer.task`. The model comes from a registry, and its settings travel."""
import argparse
import json

import numpy as np
import pandas as pd
import tensorflow as tf

from . import models


def houses(count, seed):
    rng = np.random.RandomState(seed)
    frame = pd.DataFrame({"rooms": rng.uniform(1, 5, count), "age": rng.uniform(0, 2, count)})
    return frame, (frame.rooms - frame.age).astype("float32")


def make_config(args):
    session = tf.compat.v1.ConfigProto()
    session.gpu_options.allow_growth = True
    config = tf.estimator.RunConfig(session_config=session, save_checkpoints_steps=4)
    return config.replace(model_dir=args.model_dir, keep_checkpoint_max=2)


def build_estimator(args, config) -> tf.estimator.Estimator:
    return tf.estimator.Estimator(models.MODELS[args.model], config=config, params={"rate": 0.3})


def make_specs(args):
    pandas_input_fn = tf.compat.v1.estimator.inputs.pandas_input_fn
    frame, prices = houses(70, 1)
    train = pandas_input_fn(frame, prices, args.batch_size, num_epochs=None, shuffle=False)
    frame, prices = houses(25, 2)
    test = pandas_input_fn(frame, prices, batch_size=10, shuffle=False)
    return tf.estimator.TrainSpec(train, args.max_steps), tf.estimator.EvalSpec(test, throttle_secs=0)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model_dir")
    parser.add_argument("--model", default="deep")
    parser.add_argument("--batch_size", type=int, default=8)
    parser.add_argument("--max_steps", type=int, default=14)
    args = parser.parse_args()

    config = make_config(args)
    estimator = build_estimator(args, config)
    train_spec, eval_spec = make_specs(args)
    scores, _ = tf.estimator.train_and_evaluate(estimator, train_spec, eval_spec)
    # A second Estimator finds what the first one trained.
    again = build_estimator(args, config)
    new = lambda: {"rooms": tf.constant([2.0, 3.0]), "age": tf.constant([1.0, 0.5])}
    prices = [float(row["price"]) for row, _ in zip(again.predict(new), range(3))]
    print("RESULT", json.dumps({"prices": prices, **{k: float(v) for k, v in scores.items()}}))


if __name__ == "__main__":
    main()
