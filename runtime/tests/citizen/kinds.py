"""One small classifier in each form that an Estimator's model is converted to."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    BatchNormalization,
    DistributedModel,
    Mode,
    ScopedModel,
    canned,
    columns,
    get_global_step,
    get_layer,
    get_weight,
    losses,
    measure,
    metrics,
    multi_worker_strategy,
    new_weight,
    optimizers,
    scoped,
    v1,
    variable_scope,
)

WORDS = ["ash", "elm", "oak"]


def examples(count=24):
    rng = np.random.RandomState(0)
    labels = rng.randint(3, size=count)
    x = np.float32(np.eye(3)[labels] + rng.normal(size=(count, 3)))
    return {"x": x, "word": np.array(WORDS)[rng.randint(3, size=count)]}, labels


class Lifted(DistributedModel):
    def __init__(self, params=None):
        super().__init__(params)
        self.hidden = keras.layers.Dense(
            self.params["width"], "tanh", use_bias=False, name="hidden"
        )
        self.norm = BatchNormalization(momentum=0.5, name="norm")
        self.logits = keras.layers.Dense(3, name="logits")
        self.hits = metrics.Accuracy(name="hits")

    def call(self, features, training=False):
        return self.logits(self.norm(self.hidden(features["x"]), training=training))

    def predict_step(self, data):
        return tf.nn.softmax(super().predict_step(data))

    def compute_loss(self, features, labels, logits, sample_weight=None, training=True):
        return losses.sparse_softmax_cross_entropy(labels, logits)

    def compute_metrics(self, features, labels, logits, sample_weight=None):
        self.hits.update_state(labels, tf.argmax(logits, 1))
        return self.get_metrics_result()


def tower(x, width):
    with variable_scope("tower"):
        x = get_layer(keras.layers.Dense, width, tf.tanh, name="hidden")(x)
        return tf.matmul(x, get_weight("out", [width, 3]))


class Scoped(ScopedModel):
    def call(self, features, training=False):
        logits = tower(features["x"], self.params.width)
        return {"logits": logits, "classes": tf.argmax(logits, 1)}

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, outputs["logits"])
        return tf.reduce_mean(each)

    def compute_metrics(self, features, labels, outputs, sample_weight=None):
        return {"hits": measure(metrics.Accuracy(), labels, outputs["classes"])}


class Outputs(v1.OutputsModel):
    def call(self, features, labels=None, mode=Mode.PREDICT):
        logits = tower(features["x"], self.params["width"])
        if mode == Mode.PREDICT:
            return {"predictions": logits}
        loss = losses.sparse_softmax_cross_entropy(labels, logits)
        hits = measure(metrics.Accuracy(), labels, tf.argmax(logits, 1))
        update = optimizers.Adam(0.05).minimize(loss, get_global_step())
        return {"predictions": logits, "loss": loss, "train_op": update, "metrics": {"hits": hits}}


class Level(scoped.Layer):
    def __init__(self, width, **kwargs):
        super().__init__(**kwargs)
        self.dense = scoped.Dense(width, tf.tanh, use_bias=False)
        self.norm = scoped.BatchNormalization(momentum=0.5)

    def build(self, input_shape):
        self.shift = self.add_weight("shift", [input_shape[-1]])

    def call(self, x, training):
        return self.norm(self.dense(x + self.shift), training=training)


class Nested(Scoped):
    """From a factory, with helpers that have become layers."""

    updates_statistics = True

    def __init__(self, widths, **kwargs):
        super().__init__(**kwargs)
        self.levels = [Level(width, name=f"hidden_{i}") for i, width in enumerate(widths)]
        self.logits = scoped.Dense(3, name="logits")

    def call(self, features, training=False):
        x = features["x"]
        for level in self.levels:
            x = level(x, training)
        logits = self.logits(x)
        return {"logits": logits, "classes": tf.argmax(logits, 1)}


def nested():
    model = Nested((4,))
    model.compile(optimizer=optimizers.Momentum(0.1, 0.9))
    return model


def lifted():
    model = Lifted({"width": 4})
    model.compile(optimizer=keras.optimizers.Adam(0.05, epsilon=1e-8))
    return model


def general():
    model = Scoped(v1.HParams(width=4))
    model.compile(optimizer=optimizers.Momentum(0.1, 0.9))
    return model


def mirrored():
    model = Scoped(v1.HParams(width=4))
    model.compile(optimizer=keras.optimizers.RMSprop(0.02), replica_math="mirrored")
    return model


def outputs():
    return Outputs({"width": 4})


def ready_made():
    word = columns.categorical_column_with_vocabulary_list("word", WORDS)
    inputs = [columns.numeric_column("x", [3]), columns.embedding_column(word, 2)]
    head = canned.ClassificationHead(3)
    model = canned.DNNModel([4], inputs, head=head, activation_fn=tf.nn.tanh)
    model.compile(optimizer=optimizers.Adagrad(0.1))
    return model


def network():
    x = keras.Input([3], name="x")
    hidden = keras.layers.Dense(4, "tanh", name="hidden")(x)
    model = keras.Model([x], keras.layers.Dense(3, "softmax", name="scores")(hidden), name="net")
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy", metrics=["acc"])
    return model


class Steps(v1.StepModel):
    """As a Session program is converted."""

    def __init__(self, width):
        super().__init__()
        self.x = v1.model_input(tf.float32, [None, 3])
        self.y = v1.model_input(tf.int64, [None])
        self.gain = v1.optional_input(1.0, [])
        self.optimizer = optimizers.Adam(0.05)
        self.hidden, self.scores = scoped.Dense(width, tf.tanh), scoped.Dense(3)

    def call(self, x, gain=None):
        return self.scores(self.hidden(x * gain))

    @v1.compiled_step
    def train_batch(self, x, y, gain=None):
        loss = losses.sparse_softmax_cross_entropy(y, self(x, gain))
        self.optimizer.minimize(loss, get_global_step())
        return loss


class Traced(v1.FedModel):
    def __init__(self, width):
        super().__init__()
        self.x = v1.model_input(tf.float32, [None, 3])
        self.y = v1.model_input(tf.int64, [None])
        self.global_step = new_weight(0, name="steps", trainable=False)
        self.logits = tower(self.x, width)
        self.loss = losses.sparse_softmax_cross_entropy(self.y, self.logits)
        self.optimizer = optimizers.Adam(0.05).minimize(self.loss, self.global_step)

    @v1.compiled_step
    def train_batch(self, x, y):
        v1.take_inputs({self.x: x, self.y: y})
        v1.run_updates(self.optimizer)
        return self.loss


class Kind:
    """`metric` is one of its own, and `output` the key of its scores if it has several."""

    def __init__(self, make, metric, output=None, given=lambda: ()):
        self._make, self._given, self.metric, self.output = make, given, metric, output

    def make(self, seed=0):
        keras.utils.set_random_seed(seed)
        given = self._given()
        with multi_worker_strategy().scope():
            return self._make(*given)

    def compile(self, model, metrics=None, **options):
        named = {self.output: metrics} if metrics and self.output else metrics
        with multi_worker_strategy().scope():
            model.compile(metrics=named, **options)


KINDS = {
    "lifted": Kind(lifted, "hits"),
    "scoped": Kind(general, "hits", "logits"),
    "nested": Kind(nested, "hits", "logits"),
    "mirrored": Kind(mirrored, "hits", "logits"),
    "outputs": Kind(outputs, "hits"),
    "canned": Kind(ready_made, "average_loss"),
    "steps": Kind(lambda: Steps(4), None),
    "traced": Kind(lambda: Traced(4), None, "logits"),
    "from_keras": Kind(v1.CompiledModel, "acc", given=lambda: [network()]),
}
