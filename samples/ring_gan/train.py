"""A GAN with two optimizers and a shared critic. Written for TensorFlow 2.15's compat.v1."""
import argparse
import json

import numpy as np
import tensorflow.compat.v1 as tf


def generator(noise, training):
    with tf.variable_scope("generator"):
        hidden = tf.layers.dense(noise, 8, use_bias=False)
        hidden = tf.nn.relu(tf.layers.batch_normalization(hidden, momentum=0.5, training=training))
        return tf.layers.dense(hidden, 2)


def critic(points):
    with tf.variable_scope("critic", reuse=tf.AUTO_REUSE):
        return tf.layers.dense(tf.layers.dense(points, 8, tf.nn.tanh), 1, use_bias=False)


def gan_model_fn(features, mode, params):
    fake = generator(features["noise"], mode == tf.estimator.ModeKeys.TRAIN)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"point": fake})

    real_score, fake_score = critic(features["point"]), critic(fake)
    slope = tf.gradients(fake_score, fake)[0]
    penalty = tf.reduce_mean(tf.square(tf.norm(slope, axis=1) - 1))
    critic_loss = tf.reduce_mean(fake_score) - tf.reduce_mean(real_score) + penalty
    generator_loss = -tf.reduce_mean(fake_score)

    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"generator_loss": tf.metrics.mean(generator_loss)}
        return tf.estimator.EstimatorSpec(mode, loss=critic_loss, eval_metric_ops=metrics)

    critic_weights = [v for v in tf.trainable_variables() if v.name.startswith("critic")]
    critic_adam, generator_adam = tf.train.AdamOptimizer(0.02, 0.5), tf.train.AdamOptimizer(0.01, 0.5)
    critic_gradients = critic_adam.compute_gradients(critic_loss, critic_weights)
    generator_gradients = generator_adam.compute_gradients(
        generator_loss, tf.trainable_variables("generator"))
    # Both gradients are taken before either network moves.
    ready = [gradient for gradient, _ in critic_gradients + generator_gradients]
    with tf.control_dependencies(ready + tf.get_collection(tf.GraphKeys.UPDATE_OPS, "generator")):
        updates = [
            critic_adam.apply_gradients(critic_gradients),
            generator_adam.apply_gradients(generator_gradients),
            tf.assign_add(tf.train.get_global_step(), 1),
        ]
    return tf.estimator.EstimatorSpec(mode, loss=critic_loss, train_op=tf.group(updates))


def input_fn(params):
    rng = np.random.RandomState(0)
    angles = rng.uniform(0, 2 * np.pi, 90)
    data = {"point": np.stack([np.cos(angles), np.sin(angles)], 1), "noise": rng.normal(size=(90, 3))}
    dataset = tf.data.Dataset.from_tensor_slices({k: v.astype("float32") for k, v in data.items()})
    return dataset.batch(params["batch_size"]).repeat()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model_dir", required=True)
    parser.add_argument("--batch_size", type=int, default=12)
    parser.add_argument("--max_steps", type=int, default=12)
    args = parser.parse_args()

    gan = tf.estimator.Estimator(gan_model_fn, args.model_dir, params={"batch_size": args.batch_size})
    gan.train(input_fn, max_steps=args.max_steps)
    scores = gan.evaluate(lambda: input_fn({"batch_size": 30}), steps=3)
    result = {name: float(value) for name, value in scores.items()}
    result["point"] = next(gan.predict(input_fn))["point"].tolist()
    print("RESULT", json.dumps(result))
