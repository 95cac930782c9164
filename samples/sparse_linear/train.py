"""A linear click model over sparse features, trained with Adagrad. Written for TensorFlow 1.15."""
import argparse
import json

import numpy as np
import tensorflow as tf

VOCABULARY_SIZES = {"country": 20, "device": 6, "keywords": 200}
FEATURES = {"country", "device", "keywords"}


def make_impressions(count, seed):
    """Each impression has up to three ids per feature; -1 pads the rest."""
    rng, effects = np.random.RandomState(seed), np.random.RandomState(0)
    features, score = {}, np.zeros(count)
    for name, size in sorted(VOCABULARY_SIZES.items()):
        ids = rng.randint(-1, size, size=(count, 3))
        score += np.where(ids >= 0, effects.normal(size=size)[ids], 0).sum(axis=1)
        features[name] = ids
    return features, (score + rng.logistic(size=count) > 0).astype(np.float32)


def to_sparse(features, labels):
    def sparse(ids):
        present = tf.where(ids >= 0)
        return tf.SparseTensor(present, tf.gather_nd(ids, present), tf.shape(ids, out_type=tf.int64))

    return {name: sparse(ids) for name, ids in features.items()}, labels


def input_fn(count, seed, batch_size, epochs=1):
    dataset = tf.data.Dataset.from_tensor_slices(make_impressions(count, seed))
    return dataset.repeat(epochs).batch(batch_size).map(to_sparse)


def model_fn(features, labels, mode, params):
    logits = tf.get_variable("bias", [1], initializer=tf.zeros_initializer())
    # One table of weights for each feature.
    for name in FEATURES:
        weights = tf.get_variable(
            name + "_weights", [VOCABULARY_SIZES[name], 1],
            initializer=tf.truncated_normal_initializer(stddev=0.01))
        logits = logits + tf.nn.safe_embedding_lookup_sparse(weights, features[name], combiner="sum")
    logits = tf.squeeze(logits, axis=1)
    clicks = tf.sigmoid(logits)

    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"click": clicks})

    loss = tf.losses.sigmoid_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"auc": tf.metrics.auc(labels, clicks)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    optimizer = tf.train.AdagradOptimizer(params["learning_rate"])
    train_op = optimizer.minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model_dir", required=True)
    parser.add_argument("--batch_size", type=int, default=32)
    parser.add_argument("--max_steps", type=int, default=200)
    args = parser.parse_args()

    estimator = tf.estimator.Estimator(model_fn, args.model_dir, params={"learning_rate": 0.5})
    estimator.train(lambda: input_fn(2000, 1, args.batch_size, None), max_steps=args.max_steps)
    scores = estimator.evaluate(lambda: input_fn(500, 2, 100))
    first = next(estimator.predict(lambda: input_fn(1, 3, 1)))

    result = {name: float(value) for name, value in scores.items()}
    print("RESULT", json.dumps(dict(result, click=float(first["click"]))))


if __name__ == "__main__":
    main()
