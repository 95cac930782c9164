"""Counts what mock GPUs are sent and send back, and checks where training stops on them."""

import ctypes
import json
import time

import keras
import mock_gpu
import numpy as np
import tensorflow as tf
from comparing import strategy, weight

from keras_support import ScopedModel, assign_add, get_global_step, optimizers
from keras_support.v1 import Batches, FedModel, compiled_step, model_input, rnn

library = ctypes.CDLL(mock_gpu.LIBRARY)
X = np.random.RandomState(0).rand(64, 1000).astype("float32")
BATCHES = tf.data.Dataset.from_tensors((X,)).repeat()
WORDS = {"words": np.int64(X[:8, :3] * 6), "length": np.int64(X[:8, 3] * 3 + 1)}


def copies():
    time.sleep(0.3)  # Until the GPUs hold their next rows.
    return np.array([library.mock_copies(0), library.mock_bytes(1) / X.nbytes])


def loss_of(x):
    return tf.reduce_sum(tf.square(x @ weight("w", 1000, 2))) / tf.reduce_sum(x) / 100


class Model(ScopedModel):
    def call(self, x):
        return x

    def compute_loss(self, x, y, outputs, sample_weight=None, training=True):
        if self.params.get("skips") and training:
            assign_add(get_global_step(), self.params["skips"](get_global_step()))
        return loss_of(x)


class Recurrent(Model):
    def compute_loss(self, x, y, outputs, sample_weight=None, training=True):
        vectors = tf.nn.embedding_lookup(weight("table", 6, 4), x["words"])
        steps, _ = rnn.dynamic_rnn(rnn.GRUCell(3), vectors, dtype=tf.float32)
        _, last = rnn.dynamic_rnn(rnn.LSTMCell(3), steps, x["length"], dtype=tf.float32)
        return tf.reduce_mean(tf.square(last.h))


class Counting(keras.callbacks.Callback):
    def on_train_begin(self, logs):
        self.counts = []

    def on_epoch_end(self, epoch, logs):
        self.counts.append(copies())


def made(replica_math="global", kind=Model, **params):
    with strategy.scope():
        model = kind(params)
        model.compile(optimizer=optimizers.SGD(0.1), replica_math=replica_math)
    return model


def in_fit(replica_math, kind=Model, batches=BATCHES):
    """A call costs the same few copies however many steps it runs."""
    counting = Counting()
    made(replica_math, kind).fit(batches, epochs=3, steps_per_epoch=50, callbacks=[counting])
    return ((counting.counts[2] - counting.counts[1]) / 50).tolist()


def in_own_loop(is_fed):
    with strategy.scope():
        model = FedModel()
    with model.tracing():
        batches = Batches(tf.data.Dataset.from_tensors(X).repeat())
        x = model_input(tf.float32, [None, 1000]) if is_fed else batches.get_next()
        update = optimizers.SGD(0.1).minimize(loss_of(x))
    step = compiled_step(lambda: update)
    feed = {x: X} if is_fed else {}
    step(feed=feed), step(feed=feed)
    before = copies()
    step(feed=feed)
    return (copies() - before).tolist()


def in_evaluation():
    model = made()
    model.evaluate(BATCHES, steps=1)
    before = copies()
    model.evaluate(BATCHES, steps=50)
    return ((copies() - before) / 50).tolist()


def last_step(skips):
    model = made(skips=skips)
    model.fit(BATCHES, steps_per_epoch=20)
    return model.global_step


def nan_message():
    try:
        made().fit(
            BATCHES.take(6).concatenate(BATCHES.map(lambda x: (x * np.nan,))), steps_per_epoch=20
        )
    except FloatingPointError as error:
        return str(error)


found = {
    "copies": {
        "fit": in_fit("global"),
        "had a strategy": in_fit("mirrored"),
        "fed": in_own_loop(True),
        "iterator": in_own_loop(False),
        "evaluate": in_evaluation(),
    },
    "lookup and loops": in_fit(
        "global", Recurrent, tf.data.Dataset.from_tensors((WORDS,)).repeat()
    ),
    "last steps": [last_step(lambda _: 2), last_step(lambda step: step % 2 + 1)],
    "nan": nan_message(),
}
print("RESULT", json.dumps(found))
