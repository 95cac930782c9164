"""The conversion of ../legacy/arithmetic.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    Checkpoint,
    ScopedModel,
    Summaries,
    get_layer,
    losses,
    metrics,
    multi_worker_strategy,
    replicas_in_scope,
)
from keras_support.v1 import columns, ops, resize_images


def input_fn():
    rng = np.random.RandomState(0)
    features = {
        "x": rng.randn(7, 4).astype("float32"),
        "wide": rng.randn(7, 4),
        "image": rng.randn(7, 3, 3, 1).astype("float32"),
        "weight": np.array([[0.0], [2.0], [0.5], [1.0], [0.0], [3.0], [1.0]], "float32"),
        "count": rng.randint(-9, 9, size=(7, 4)),
        "words": np.array(
            [["a", "a"], ["b", ""], ["z", "c"], ["", ""], ["c", "a"], ["y", "b"], ["b", "b"]]
        ),
        "text": np.array(["a,b c", "a", "b  c", "c,", "a b", "b,c", "c"]),
    }
    labels = rng.randint(2, size=(7, 4)).astype("float32")
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(4 * replicas_in_scope())


def head(values, name):
    return get_layer(keras.layers.Dense, 4, name=name)(keras.layers.Flatten()(values))


class Model(ScopedModel):
    def __init__(self, params=None):
        super().__init__(params)
        self.error = metrics.MeanAbsoluteError(name="error")
        self.area = metrics.AUC(curve="PR", name="area")
        self.precision = metrics.Precision(name="precision")

    def call(self, features, training=False):
        return {}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        x, weight, count = features["x"], features["weight"], features["count"]
        known = columns.categorical_column_with_vocabulary_list(
            "words", ["a", "b", "c"], num_oov_buckets=2
        )
        hashed = columns.categorical_column_with_hash_bucket("words", 5)
        crossed = columns.crossed_column([known, "text"], 7)
        total = head(
            get_layer(
                columns.DenseFeatures, [columns.indicator_column(known)], default_name="input_layer"
            )(features),
            "vocabulary",
        )
        total += head(
            get_layer(
                columns.DenseFeatures,
                [columns.embedding_column(hashed, 3)],
                default_name="input_layer",
            )(features),
            "embedded",
        )
        total += head(
            get_layer(
                columns.DenseFeatures,
                [columns.indicator_column(crossed)],
                default_name="input_layer",
            )(features),
            "crossed",
        )
        numbers = [columns.numeric_column("x", [4]), columns.numeric_column("weight")]
        total += head(
            get_layer(columns.DenseFeatures, numbers, default_name="input_layer")(features),
            "ordered",
        )
        total += head(ops.where(weight[:, 0] > 0, x, -x), "where")
        total += head(resize_images(features["image"], [4, 4]), "resized")
        total += head(tf.cast(ops.div(count, 2), tf.float32), "divided")
        total += head(tf.nn.leaky_relu(x), "leaky")
        total += head(tf.cast((features["wide"] + 1e6) - 1e6, tf.float32), "precise")
        total += (
            head(
                x * tf.cast(tf.size(ops.string_split(features["text"], ", ").values), tf.float32),
                "split",
            )
            / 9
        )
        total += head(tf.cast(tf.reduce_mean(count, 1, keepdims=True), tf.float32), "integer_mean")
        total /= 4

        loss = losses.mean_squared_error(labels, total, weight)
        loss += losses.absolute_difference(labels, total, weight, reduction=losses.Reduction.MEAN)
        loss += losses.huber_loss(labels, total, reduction=losses.Reduction.SUM) / 16
        loss += losses.sigmoid_cross_entropy(labels, total)
        loss += losses.log_loss(labels, tf.sigmoid(total) * weight / 3)
        loss += losses.cosine_distance(labels, total, axis=1)
        loss += tf.reduce_mean(tf.square(total[:, :1] - labels[:, 0]))
        soft = tf.nn.softmax(head(x, "teacher"))
        loss += tf.reduce_mean(
            tf.nn.softmax_cross_entropy_with_logits(labels=tf.stop_gradient(soft), logits=total)
        )
        outputs["x"] = x
        return loss

    def compute_metrics(self, features, labels, outputs, sample_weight=None):
        x = outputs["x"]
        scores = tf.sigmoid(x)
        self.error.update_state(labels[:, 0], x[:, 0])
        self.area.update_state(labels, scores)
        self.precision.update_state(labels, scores)
        return self.get_metrics_result()


strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile(optimizer=keras.optimizers.SGD(0.01))
model.attach(Checkpoint("model"), Summaries())
with strategy.scope():
    train_dataset = input_fn()
model.fit(train_dataset, steps_per_epoch=1)
with strategy.scope():
    train_dataset = input_fn()
model.fit(train_dataset, steps_per_epoch=1)
model.evaluate(input_fn())
