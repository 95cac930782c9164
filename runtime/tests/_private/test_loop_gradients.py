"""A loop's gradient is the same where its sizes travel as the shapes of empty tensors."""

import contextlib

import numpy as np
import pytest

pytestmark = pytest.mark.tensorflow


def test_gradients_are_the_same_and_no_list_holds_int32():
    import tensorflow as tf

    from keras_support._private import loop_gradients, trace_internals

    def inner(x):
        return tf.while_loop(lambda n, _: n < 2, lambda n, y: (n + 1, tf.sin(y) * x), (0, x))[1]

    def body(n, x):
        backwards = tf.gather(x, n // 70_000 % 2, axis=1)[:, None] + x[:, -1 - n % 2][:, None]
        x = tf.cond(n < 0, lambda: x * backwards, lambda: x + backwards)
        return n + 70_001, inner(tf.concat([x, x[:1] / 2], 0))

    def traced(scope):
        def gradients(x):
            shapes = tf.TensorShape([]), x.shape
            _, y = tf.while_loop(lambda n, _: n < 100_000, body, (-70_001, x), shapes)
            with scope():
                (first,) = tf.gradients(y, x)
                return first, *tf.gradients(first, x)

        specs = [tf.TensorSpec([None, 2])]
        return tf.function(gradients, specs, autograph=False).get_concrete_function()

    def stacked(function):
        loop = next(op for op in function.graph.get_operations() if op.type.endswith("While"))
        ends = trace_internals.loop_graphs(loop)[1].outputs
        return {x.op.inputs[1].dtype for x in ends if x.op.type == "TensorListPushBack"}

    stock, ours = traced(contextlib.nullcontext), traced(loop_gradients.sizes_on_host)
    x = tf.random.stateless_normal([3, 2], [1, 2])
    np.testing.assert_allclose(ours(x), stock(x), rtol=1e-6)
    assert tf.int32 in stacked(stock) - stacked(ours)
