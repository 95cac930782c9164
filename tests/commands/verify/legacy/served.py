"""Decodes its examples in `map`, is evaluated on every worker, and exports itself twice."""
import numpy as np
import tensorflow as tf

BATCH_SIZE = 3
SPEC = {"size": tf.io.FixedLenFeature([2], tf.float32), "tags": tf.io.VarLenFeature(tf.int64)}


def records(count, seed):
    rng = np.random.RandomState(seed)
    for _ in range(count):
        example = tf.train.Example()
        example.features.feature["size"].float_list.value[:] = rng.randn(2)
        example.features.feature["tags"].int64_list.value[:] = range(rng.randint(1, 5))
        yield example.SerializeToString()


def parsed(serialized):
    features = tf.io.parse_example(serialized, SPEC)
    return features, features["size"][:, :1] * 2.0


def train_input():
    return tf.data.Dataset.from_tensor_slices(list(records(19, 0))).batch(BATCH_SIZE).map(parsed)


def test_input():
    return tf.data.Dataset.from_tensor_slices(list(records(14, 1))).batch(4).map(parsed)


def model_fn(features, labels, mode):
    width = tf.reduce_sum(tf.cast(tf.sparse.to_dense(features["tags"]), tf.float32), 1, True)
    guess = tf.layers.dense(tf.concat([features["size"], width], 1), 1, name="head")
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"guess": guess})
    loss = tf.losses.mean_squared_error(labels, guess)
    if mode == tf.estimator.ModeKeys.EVAL:
        error = tf.metrics.mean_absolute_error(labels, guess)
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops={"error": error})
    step = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


def from_examples():
    examples = tf.placeholder(tf.string, [None])
    return tf.estimator.export.ServingInputReceiver(parsed(examples)[0], {"examples": examples})


def from_sizes():
    size = tf.placeholder(tf.float32, [None, 2])
    tags = tf.sparse.from_dense(tf.ones_like(size, tf.int64))
    return tf.estimator.export.ServingInputReceiver({"size": size, "tags": tags}, {"size": size})


estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(train_input)
estimator.evaluate(test_input)
estimator.export_saved_model("examples", from_examples)
estimator.export_saved_model("sizes", from_sizes)
