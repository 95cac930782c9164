"""The conversion of ../legacy/tagger.py. It is kept as it is, so that faults can be planted."""

import argparse
import json
import os
import shutil

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    Checkpoint,
    Dropout,
    ScopedModel,
    Summaries,
    get_global_step,
    get_weight,
    gradients,
    losses,
    metrics,
    multi_worker_strategy,
    optimizers,
    shared_seed,
    trainable_weights,
)

parser = argparse.ArgumentParser()
parser.add_argument("--model_dir", default="model")
parser.add_argument("--batch_size", type=int, default=8)
parser.add_argument("--steps", type=int, default=4)
args = parser.parse_args()

FIELDS = {"left", "right", "top"}


def examples(count, seed):
    rng = np.random.RandomState(seed)
    features = {name: rng.randn(count, 3).astype("float32") for name in sorted(FIELDS)}
    features["ids"] = rng.randint(9, size=(count, 2))
    return features, rng.randint(3, size=count)


def train_input():
    return (
        tf.data.Dataset.from_tensor_slices(examples(21, 0))
        .shuffle(21, seed=shared_seed())
        .batch(args.batch_size * multi_worker_strategy().num_replicas_in_sync)
        .repeat()
    )


def test_input():
    return tf.data.Dataset.from_tensor_slices(examples(10, 1)).batch(8)


class Model(ScopedModel):
    updates_statistics = True

    def __init__(self, params=None):
        super().__init__(params)
        self.table = self.add_weight(
            name="table", shape=[9, 4], initializer=keras.initializers.TruncatedNormal(stddev=1.0)
        )
        self.hidden = keras.layers.Dense(6, name="hidden")
        self.batch_normalization = BatchNormalization(momentum=0.9, name="batch_normalization")
        self.dropout = Dropout(0.3)
        self.logits = keras.layers.Dense(3, name="head")
        self.accuracy = metrics.Accuracy(name="accuracy")

    def call(self, features, training=False):
        table = self.table.value
        net = tf.reduce_sum(tf.nn.embedding_lookup(table, features["ids"]), axis=1)
        for field in sorted(FIELDS):
            net += tf.matmul(features[field], get_weight(field, [3, 4]))
        net = self.hidden(net)
        net = tf.nn.tanh(self.batch_normalization(net, training=training))
        net = self.dropout(net, training=training)
        logits = self.logits(net)
        return {"logits": logits, "table": table}

    def predict_step(self, data):
        outputs = super().predict_step(data)
        return {"scores": tf.nn.softmax(outputs["logits"])}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        loss = losses.sparse_softmax_cross_entropy(labels, outputs["logits"])
        loss += 0.01 * tf.nn.l2_loss(outputs["table"])
        return loss

    def compute_metrics(self, features, labels, outputs, sample_weight=None):
        self.accuracy.update_state(labels, tf.argmax(outputs["logits"], 1))
        return self.get_metrics_result()

    def minimize(self, loss, outputs):
        step = get_global_step()
        rate = keras.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5, staircase=True)(step)
        weights = trainable_weights()
        clipped, _ = tf.clip_by_global_norm(gradients(loss, weights), 0.5)
        optimizers.Adam(rate).apply_gradients(zip(clipped, weights, strict=False), step)


shutil.rmtree(os.path.join(args.model_dir, "notes"), ignore_errors=True)
strategy = multi_worker_strategy()
with strategy.scope():
    model = Model()
    model.compile()
model.attach(Checkpoint(args.model_dir), Summaries())
model.fit(train_input(), steps_per_epoch=args.steps)
scores = model.evaluate(test_input(), return_dict=True)
first = next(model.predict(test_input(), stream="examples"))
with open(os.path.join(args.model_dir, "scores.txt"), "w") as file:
    file.write(str(scores))
print(json.dumps({"loss": float(scores["loss"]), "first": first["scores"].tolist()}))
