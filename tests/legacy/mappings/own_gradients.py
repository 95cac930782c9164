import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function, ops
from tensorflow.python.ops import gen_nn_ops

X = np.random.RandomState(1).randn(3, 2).astype("float32")
REGISTERED = []


def trained(outputs, optimizer=tf.train.GradientDescentOptimizer):
    loss = tf.reduce_mean(tf.square(outputs - 1))
    return {"outputs": outputs, "train_op": optimizer(0.3).minimize(loss)}


def case_recomputed(training):
    runs = []

    @tf.contrib.layers.recompute_grad
    def block(x, scale, is_recomputing):
        runs.append(is_recomputing)
        hidden = tf.contrib.layers.fully_connected(x, 2, scope="inner")
        return x + tf.layers.dense(hidden, 2), hidden * scale

    x, scale = tf.layers.dense(tf.constant(X), 2), tf.get_variable("scale", [2]) + 1
    for name in ("first", "second"):
        with tf.variable_scope(name, use_resource=True):
            with tf.contrib.framework.arg_scope([tf.contrib.layers.fully_connected], activation_fn=tf.tanh):
                x, extra = block(x, scale)
    return dict(trained(x * extra), runs=tf.constant(runs if training else runs[:2]))


@function.Defun(tf.float32, tf.float32)
def halved(x, upstream):
    return upstream * x / 2


@function.Defun(tf.float32, grad_func=halved, noinline=True)
def rounded(x):
    return tf.round(x * 4) / 4


@function.Defun(python_grad_func=lambda op, a, b: [a * op.outputs[1] + b, None], shape_func=lambda op: [x.shape for x in op.inputs[:1] * 2])
def both(x, count):
    return x * tf.cast(count, x.dtype), tf.tanh(x)


def case_defined_functions(training):
    table = tf.get_variable("table", [3, 2])

    @function.Defun(tf.float32, tf.float32)
    def scaled(rows, factor):
        return rows * factor * tf.get_variable("gain", [2])

    x = rounded(scaled(table, 2.0) + scaled(X, 3.0))
    return trained(both(x, 3)[0], tf.train.RMSPropOptimizer)


def reversed_gradient(x, factor):
    name = "Reversed%d" % len(REGISTERED)
    REGISTERED.append(name)

    @ops.RegisterGradient(name)
    def gradient(op, upstream):
        return [-factor * upstream]

    graph = tf.get_default_graph()
    with graph.gradient_override_map({"Identity": name}):
        return tf.identity(x)


@tf.RegisterGradient("OnlyRising")
def only_rising(op, upstream):
    return tf.where(upstream > 0, gen_nn_ops.relu_grad(upstream, op.outputs[0]), tf.zeros_like(upstream))


def case_overridden(training):
    x = reversed_gradient(tf.layers.dense(tf.constant(X), 2), tf.constant(0.5))
    with tf.get_default_graph().gradient_override_map({"Sign": "Identity", "Relu": "OnlyRising"}):
        x = tf.layers.dense(tf.sign(x) + x, 3, tf.nn.relu) * 9
        x = tf.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, tf.sign(x - 1) + x / 2), (0, x))[1]
        with x.graph.gradient_override_map({"Mul": "Add"}):
            x = x * tf.get_variable("gain", [3])
    return trained(x + tf.sign(x))


def case_gradient_kernel(training):
    image = tf.reshape(tf.constant(X), [1, 3, 2, 1])
    window = [1, 2, 2, 1], [1, 2, 2, 1], "SAME"
    pooled = tf.nn.max_pool(image, *window)
    return {
        "unpooled": gen_nn_ops.max_pool_grad(image, pooled, pooled * 2, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
    }
