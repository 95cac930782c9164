import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).normal(size=(6, 2)).astype(np.float32)


def batches():
    return tf.data.Dataset.from_tensor_slices(({"x": X, "key": np.arange(6)}, X[:, 0])).batch(3)


def model_fn(features, labels, mode):
    guess = tf.layers.dense(features["x"], 1)[:, 0]
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"guess": guess})
    loss = tf.losses.mean_squared_error(labels, guess)
    train_op = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, {"guess": guess}, loss=loss, train_op=train_op)


def case_each_keeps_its_own_outputs(model_dir):
    plain = tf.estimator.Estimator(model_fn, model_dir)
    keyed = tf.contrib.estimator.forward_features(plain, "key")
    scored = tf.estimator.add_metrics(plain, lambda labels: {"mean": tf.metrics.mean(labels)})
    both = tf.estimator.add_metrics(
        tf.contrib.estimator.forward_features(scored, "key"),
        lambda predictions: {"guess": tf.metrics.mean(predictions["guess"])},
    )
    scored.train(batches, steps=1)
    plain.train(batches, steps=1)
    return [[each.evaluate(batches), list(each.predict(batches))[0]] for each in (plain, keyed, scored, both)]
