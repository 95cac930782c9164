"""Estimator programs around a function `network`, each with what its converted text must hold."""

import textwrap

HEAD = """
import copy
import functools
import tensorflow as tf
slim = tf.contrib.slim
"""
TAIL = """

def model_fn(features, labels, mode, params):
    training = mode == tf.estimator.ModeKeys.TRAIN
{}
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=out)
    loss = tf.reduce_mean(out) + tf.losses.get_regularization_loss()
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def main():
    tf.estimator.Estimator(model_fn, params={{"width": 3, "depth": 2, "sizes": [4, 2]}}).train(None)
"""
PARAMS = {"width": 3, "depth": 2, "sizes": [4, 2]}
CASES = {}


def case(name, helpers, *wanted, body="out = network(features, params, training)", without=()):
    source = (
        HEAD
        + textwrap.dedent(helpers)
        + TAIL.format(textwrap.indent(textwrap.dedent(body), "    "))
    )
    CASES[name] = source, wanted, without


LINEAR = """
    def linear(x, size, scope=None, reuse=False):
        '''One affine map.'''
        with tf.variable_scope(scope or "Linear", reuse=reuse):
            # Its rows are the inputs.
            w = tf.get_variable("w", [x.get_shape().as_list()[-1], size])  # No bias yet.
            b = tf.get_variable("b", [size], initializer=tf.constant_initializer(0.5))
            return tf.matmul(x, w) + b
"""

case(
    "reuse and inherited defaults",
    LINEAR
    + """
    def tower(x, params, reuse=False):
        with tf.variable_scope("tower", reuse=reuse):
            for i in range(params["depth"]):
                x = linear(x, params["width"], "level_%d" % i)
            return tf.layers.dense(tf.layers.dense(x, 2), 2)

    def network(x, params, training):
        with tf.variable_scope("net", initializer=tf.constant_initializer(0.25),
                               regularizer=tf.contrib.layers.l2_regularizer(0.1)):
            return linear(tower(x, params) - tower(2 * x, params, reuse=True), 1)
    """,
    "self.tower(x) - self.tower(2 * x)",
    "for level in self.level_layers:",
    "# Its rows are the inputs.\n        self.w = self.add_weight(",
    without=["get_layer", "get_weight", "variable_scope"],
)
case(
    "numbers that differ between modes",
    """
    def block(x, size):
        with tf.variable_scope(None, default_name="block"):
            return tf.layers.dense(x, size)

    def network(x, params, training):
        with tf.variable_scope("named") as scope:
            x = block(tf.layers.dense(x, 2, name=scope), 3)
        if training:
            x += tf.layers.dense(x, 3, name="only_in_training")
        x = tf.layers.dense(block(x, 2), x.shape[-1])
        return tf.layers.dense(tf.layers.batch_normalization(x, training=training), 2)
    """,
    'default_name = "block"',
    "self.only_in_training = ",
    "(x, name=scope)",
    "get_layer(keras.layers.Dense, x.shape[-1])",
)
case(
    "loops and branches over settings",
    """
    def network(x, params, training, normalize=True):
        units = 2
        for size in params["sizes"]:
            units *= 2
            for j in range(1, 3):
                with tf.variable_scope("g%d_%d" % (size, j)):
                    if j > 1:
                        x = tf.layers.dense(x, units + size)
                    elif normalize:
                        x = tf.contrib.layers.layer_norm(x)
        heads = [tf.layers.dense(x, 2, name="head_%d" % k) for k in params["sizes"]]
        return tf.add_n(heads)
    """,
    "units *= 2",
    "[i, j] = scoped.Dense(units + size)",
    without=["get_layer"],
)
case(
    "slim under arg scopes",
    """
    @slim.add_arg_scope
    def unit(net, depth, scope=None, outputs_collections=None):
        with tf.variable_scope(scope, "unit", [net]) as sc:
            net = slim.conv2d(net, depth, 1)
            return slim.utils.collect_named_outputs(outputs_collections, sc.name, net)

    def network(x, params, training):
        depth = lambda d: max(int(d * 0.5), 2)
        net = tf.reshape(x, [-1, 2, 2, 1])
        with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm,
                            normalizer_params={"is_training": training},
                            weights_regularizer=slim.l2_regularizer(0.1)):
            end_point = "first"
            net = slim.conv2d(net, depth(8), [1, 1], scope=end_point)
            end_point = "second"
            net = slim.repeat(net, 2, slim.conv2d, 3, 1, scope=end_point)
            with slim.arg_scope([unit], depth=2):
                net = slim.repeat(unit(net), 2, unit)
        net = slim.batch_norm(net, is_training=training, scope="last")
        return slim.fully_connected(slim.flatten(net), 2, activation_fn=None)
    """,
    'self.first = slim.Conv2D(depth(8), [1, 1], name="first")',
    "self.last(net, is_training=training)",
    "@slim.add_arg_scope\ndef unit(",
)
case(
    "a class that builds a network",
    """
    class Config(object):
        def __init__(self, width):
            self.width, self.rate = width, 0.5

    def scaled(x, config):
        return tf.layers.dense(x, config.width) * config.rate

    class Encoder(object):
        def __init__(self, config, is_training, x, size, scope=None):
            config = copy.deepcopy(config)
            self.size = size
            self.first, self.width = x, size
            if not is_training:
                config.rate = 1.0
            with tf.variable_scope(scope, default_name="encoder"):
                with tf.variable_scope("tables"):
                    self.table = tf.get_variable("table", [4, self.size])
                    x = tf.matmul(x, self.table)
                x = tf.layers.dense(x, self.width)
                self.outputs = []
                for _ in range(2):
                    x = scaled(x, config)
                    self.outputs.append(x)

        def last(self):
            return self.outputs[-1]

    CONFIG = Config(3)
    """,
    "class Encoder(scoped.Network):",
    'self.add_weight("tables/table"',
    body="""
    first = Encoder(CONFIG, training, features, 2)
    second = Encoder(CONFIG, training, 3 * features, 2)
    out = first.last() * second.last() + tf.reduce_sum(first.table)
    """,
)
case(
    "settings that the model changes",
    """
    def grow(params):
        params["width"] += 1

    def inner(x, params):
        return tf.layers.dense(x, params["depth"]) * params["width"]

    def network(x, params, training):
        sizes = [2]
        sizes.append(3)
        grow(params)
        x = tf.layers.dense(inner(x, params), params["width"])
        for size in sizes:
            x = tf.layers.dense(x, size)
        return x
    """,
    'get_layer(keras.layers.Dense, params["width"])',
    "get_layer(keras.layers.Dense, size)",
)
case(
    "a key that only a branch reads",
    """
    def network(x, params, training):
        x = tf.layers.dense(x, 2)
        if x.shape[-1] > 5:
            x = tf.layers.dense(x, params["missing"])
        return x
    """,
    'get_layer(keras.layers.Dense, self.params["missing"])',
)
case(
    "weights after layers, and variables",
    """
    def gate(x, size):
        w = tf.Variable(tf.ones([4, size]), name="w")
        b = tf.Variable(tf.zeros([size]))
        return tf.matmul(x, w) + b

    def network(x, params, training):
        x = tf.layers.dense(gate(x, 3) + gate(x, 3), 3)
        for i in range(2):
            x += tf.get_variable("shift_%d" % i, [3], regularizer=tf.nn.l2_loss)
        return x
    """,
    'self.add_variable(tf.ones([4, self.size]), name="w")',
    "scoped.Weight(",
    without=["get_weight", "new_weight"],
)
case(
    "closures and methods",
    """
    class Builder(object):
        def __init__(self, width):
            self.width = width

        def _dense(self, x, name):
            return tf.layers.dense(x, self.width, name=name)

        def _pair(self, x):
            return self._dense(x, "a") + self._dense(x, "b")

        def run(self, x):
            self.result = self._pair(x)
            return self.result

    def network(x, params, training):
        width = params["width"]

        def mix(y, name):
            return tf.layers.dense(y, width, name=name) + tf.reduce_sum(x)

        return Builder(2).run(mix(mix(x, "one"), "two"))
    """,
    "class Mix(scoped.Layer):",
    "Pair(width=self.width)(x)",
    without=["get_layer"],
)
case(
    "functions as values, recursion and branches of a graph",
    LINEAR
    + """
    def deep(x, n):
        x = tf.layers.dense(x, 4)
        return deep(x, n - 1) if n else x

    def normalized(x, phase):
        return tf.cond(tf.cast(phase, tf.bool),
                       lambda: tf.contrib.layers.layer_norm(x, scope="norm"),
                       lambda: 2 * tf.contrib.layers.layer_norm(x, scope="norm", reuse=True))

    def network(x, params, training):
        x = functools.partial(linear, size=4)(x, scope="partial")
        return normalized(linear(deep(x, 2), 3), training)
    """,
    "def linear(x, size, scope=None, reuse=False):\n    return Linear(",
    "lambda: 2 * self.norm(x)",
)
case(
    "reuse by the scope's own method",
    """
    def critic(x, scale, reuse=False):
        with tf.variable_scope("critic") as scope:
            if reuse:
                scope.reuse_variables()
            x = tf.layers.dense(x, 3, kernel_regularizer=tf.nn.l2_loss)
            return scale * tf.layers.dense(x, 1, name="dense_1")

    def shared(x):
        with tf.variable_scope("shared", reuse=tf.AUTO_REUSE):
            return x * tf.get_variable("w", [4])

    def network(x, params, training):
        with tf.variable_scope("elsewhere"):
            x = shared(x)
        return critic(shared(x), 1.0) + critic(shared(2 * x), 2.0, reuse=True)
    """,
    "self.critic(self.shared(x), 1.0)",
    "self.critic(self.shared(2 * x), 2.0)",
    without=["reuse_variables"],
)
case(
    "an argument that the helper fills",
    """
    def block(x, seen, sizes):
        sizes += sizes[:1]
        seen.append(tf.layers.dense(x, 2))
        return seen[-1] * len(sizes)

    def network(x, params, training):
        seen = []
        block(block(x, seen, [1]), seen, [1, 2])
        return block(tf.add_n(seen), seen, [3])
    """,
    "def call(self, x, seen, sizes):",
)
case(
    "layers of the model function itself",
    "",
    "self.mlp",
    "scoped.Weight(",
    body="""
    table = tf.get_variable("table", [4, 4], regularizer=tf.nn.l2_loss)
    out = tf.matmul(features, table)
    with tf.variable_scope("deep", reuse=tf.AUTO_REUSE):
        for i, size in enumerate(params["sizes"]):
            out = tf.contrib.layers.fully_connected(out, size, scope="mlp%d" % i)
            if i == 0:
                out = tf.contrib.layers.batch_norm(out, is_training=training, scope="bn_%d" % i)
    """,
)
case(
    "a loop that still needs its count",
    """
    def network(x, params, training):
        widths = [3, 4]
        for i, width in enumerate(widths, 1):
            x = tf.layers.dense(x, width, name="dense%d" % i) * i
        for j, (size, bias) in enumerate([(2, True), (4, False)]):
            x = tf.layers.dense(x, size, use_bias=bias)
            x = tf.layers.batch_normalization(x, training=training) + j
        for k, units in enumerate(params["sizes"]):
            x = tf.layers.dense(x, units) / units + k
        return x
    """,
    "for i, dense in enumerate(self.dense_layers, 1):",
    "enumerate(zip(",
    "[k](x) / units + k",
    without=["for i, _"],
)
case(
    "settings that two kinds of layers need",
    "",
    "]\n        self.shift_layers = [",
    body="""
    out = tf.layers.dropout(features, params["width"] / 10, training=False)
    with tf.name_scope("deep"):
        for size in params["sizes"]:
            out = tf.layers.dense(out, size)
    for i in range(params["depth"]):
        out += tf.get_variable("shift%d" % i, [2])
    out *= tf.get_variable("scale", out.shape[1:])
    """,
)
case(
    "cells",
    """
    def encode(x, size, reuse=None):
        with tf.variable_scope("encode", reuse=reuse):
            forward, backward = tf.nn.rnn_cell.GRUCell(size), tf.nn.rnn_cell.LSTMCell(size)
            x = tf.unstack(tf.reshape(x, [-1, 2, 2]), axis=1)
            return tf.nn.static_bidirectional_rnn(forward, backward, x, dtype=tf.float32)[0][-1]
    """,
    "rnn.GRUCell(size)",
    "self.encode(2 * features)",
    "self.top = rnn.BasicRNNCell(",
    body="""
    out = encode(features, 2) + encode(2 * features, 2, reuse=True)
    top = tf.nn.rnn_cell.BasicRNNCell(params["width"])
    out, _ = top(out, top.zero_state(3, tf.float32))
    """,
)
case(
    "a nested function that is passed its layer",
    """
    def network(x, params, training):
        shape = x.get_shape()
        width = shape[1]
        scale = tf.get_variable("scale", shape[-1:])

        def project(name, factor):
            return factor * tf.layers.dense(x * scale, width, name=name)

        return project("query", 1.0) * project("key", 2.0)
    """,
    "project(self.query, 1.0)",
    "def project(dense, factor):",
    '"scale", input_shape[-1:]',
    without=["get_layer", "get_weight"],
)
case(
    "feature columns",
    "",
    "scoped.DenseFeatures([table]",
    body="""
    ids = tf.feature_column.categorical_column_with_identity("id", 9)
    table = tf.feature_column.embedding_column(ids, params["width"])
    given = {"id": tf.cast(features, tf.int64)}
    out = tf.feature_column.input_layer(given, [table])
    out += tf.feature_column.linear_model(given, [ids])
    """,
)
case(
    "a loop's body as one block",
    """
    def network(x, params, training):
        every = []
        gain = 2.0
        for i in range(params["depth"]):
            with tf.variable_scope("layer_%d" % i):
                # Widen first.
                y = tf.layers.dense(x, 6, name="inner")
                if training:
                    y *= gain
                with tf.variable_scope("out"):
                    x = tf.contrib.layers.layer_norm(x + tf.layers.dense(y, 4))
                    every.append(x)
        for y in every:
            x += y
        return x
    """,
    "class NetworkBlock(scoped.Layer):",
    "for block in self.blocks:\n            x = block(x, training)\n            every.append(x)",
)
case(
    "variables under name scopes",
    """
    def network(x, params, training):
        pooled = []
        for size in params["sizes"]:
            with tf.name_scope("window-%s" % size):
                w = tf.Variable(tf.ones([4, size]), name="W")
                b = tf.Variable(tf.zeros([size]))
                h = tf.matmul(x, w) + b
                pooled.append(h)
        with tf.name_scope("output"):
            x = tf.layers.dense(tf.concat(pooled, 1), 2)
            return x + tf.Variable(tf.fill([2], 0.1), name="b")
    """,
    "shares_by_name = False",
    'scoped.Variable(lambda: tf.fill([2], 0.1), name="b")',
    without=["new_weight"],
)
