"""Has a term for each kind of loss, metric, column and plain op whose modern twin differs."""
import numpy as np
import tensorflow as tf

columns = tf.feature_column


def input_fn():
    rng = np.random.RandomState(0)
    features = {
        "x": rng.randn(7, 4).astype("float32"),
        "wide": rng.randn(7, 4),
        "image": rng.randn(7, 3, 3, 1).astype("float32"),
        "weight": np.array([[0.0], [2.0], [0.5], [1.0], [0.0], [3.0], [1.0]], "float32"),
        "count": rng.randint(-9, 9, size=(7, 4)),
        "words": np.array([["a", "a"], ["b", ""], ["z", "c"], ["", ""], ["c", "a"], ["y", "b"], ["b", "b"]]),
        "text": np.array(["a,b c", "a", "b  c", "c,", "a b", "b,c", "c"]),
    }
    labels = rng.randint(2, size=(7, 4)).astype("float32")
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(4)


def head(values, name):
    return tf.layers.dense(tf.layers.flatten(values), 4, name=name)


def model_fn(features, labels, mode):
    x, weight, count = features["x"], features["weight"], features["count"]
    known = columns.categorical_column_with_vocabulary_list("words", ["a", "b", "c"], num_oov_buckets=2)
    hashed = columns.categorical_column_with_hash_bucket("words", 5)
    crossed = columns.crossed_column([known, "text"], 7)
    total = head(columns.input_layer(features, [columns.indicator_column(known)]), "vocabulary")
    total += head(columns.input_layer(features, [columns.embedding_column(hashed, 3)]), "embedded")
    total += head(columns.input_layer(features, [columns.indicator_column(crossed)]), "crossed")
    numbers = [columns.numeric_column("x", [4]), columns.numeric_column("weight")]
    total += head(columns.input_layer(features, numbers), "ordered")
    total += head(tf.where(weight[:, 0] > 0, x, -x), "where")
    total += head(tf.image.resize_images(features["image"], [4, 4]), "resized")
    total += head(tf.to_float(tf.div(count, 2)), "divided")
    total += head(tf.nn.leaky_relu(x), "leaky")
    total += head(tf.to_float((features["wide"] + 1e6) - 1e6), "precise")
    total += head(x * tf.to_float(tf.size(tf.string_split(features["text"], ", ").values)), "split") / 9
    total += head(tf.to_float(tf.reduce_mean(count, 1, keepdims=True)), "integer_mean")
    total /= 4

    loss = tf.losses.mean_squared_error(labels, total, weight)
    loss += tf.losses.absolute_difference(labels, total, weight, reduction=tf.losses.Reduction.MEAN)
    loss += tf.losses.huber_loss(labels, total, reduction=tf.losses.Reduction.SUM) / 16
    loss += tf.losses.sigmoid_cross_entropy(labels, total)
    loss += tf.losses.log_loss(labels, tf.sigmoid(total) * weight / 3)
    loss += tf.losses.cosine_distance(labels, total, axis=1)
    loss += tf.reduce_mean(tf.square(total[:, :1] - labels[:, 0]))
    soft = tf.nn.softmax(head(x, "teacher"))
    loss += tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=soft, logits=total))
    if mode == tf.estimator.ModeKeys.EVAL:
        scores = tf.sigmoid(x)
        found = {
            "error": tf.metrics.mean_absolute_error(labels[:, 0], x[:, 0]),
            "area": tf.metrics.auc(labels, scores, curve="PR"),
            "precision": tf.metrics.precision(labels, scores),
        }
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=found)
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(input_fn, steps=1)
estimator.train(input_fn, steps=1)
estimator.evaluate(input_fn)
