"""Keeps the sizes that a loop's gradient needs from each pass in the host's memory.

TensorFlow stacks them in lists on the GPU, and has to wait for each to come back. Here the list
holds an empty tensor, which takes no copying, with the numbers as its shape.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .trace_internals import _while_v2

_MOST_NUMBERS = 16
_NEVER_NEGATIVE = ("Rank", "Shape", "ShapeN", "Size", "TensorListLength")
_HALF = 1 << 16


@contextlib.contextmanager
def sizes_on_host() -> Iterator[None]:
    """For the gradients that this thread takes inside."""
    kind, thread = _while_v2._WhileBodyGradFuncGraph, threading.get_ident()
    capture = kind._capture_helper
    found: dict[tuple[Any, str], tf.Tensor] = {}

    def capturing(graph: Any, tensor: tf.Tensor, name: Any) -> tf.Tensor:
        forward = graph._forward_graph
        if threading.get_ident() != thread or not _is_stacked_size(tensor, forward):
            return capture(graph, tensor, name)
        if (key := (graph, tensor.name)) not in found:
            with forward.as_default():
                empty = _as_shape(tensor)
            found[key] = _from_shape(capture(graph, empty, name), tensor)
        return found[key]

    kind._capture_helper = capturing
    try:
        yield
    finally:
        kind._capture_helper = capture


def _is_stacked_size(tensor: tf.Tensor, forward: Any) -> bool:
    if tensor.dtype != tf.int32 or not tf.is_symbolic_tensor(tensor) or tensor.graph is not forward:
        return False
    count = tensor.shape.num_elements()
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    is_fixed = _while_v2._is_loop_invariant(tensor, forward.inputs, forward.outputs)
    return bool(count and count <= _MOST_NUMBERS and not is_fixed and tensor.op.type != "Const")


def _as_shape(tensor: tf.Tensor) -> tf.Tensor:
    numbers = [tensor if tensor.shape.rank == 1 else tf.reshape(tensor, [-1])]
    if tensor.op.type not in _NEVER_NEGATIVE:
        numbers = [numbers[0] // _HALF + _HALF, numbers[0] % _HALF]
    return tf.fill(tf.concat([[0], *numbers], 0), tf.constant(0, tf.int64))


def _from_shape(empty: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    shape, count = tf.raw_ops.Shape(input=empty), like.shape.num_elements()
    numbers = shape[1 : 1 + count]
    if like.op.type not in _NEVER_NEGATIVE:
        numbers = (numbers - _HALF) * _HALF + shape[1 + count :]
    return tf.reshape(numbers, like.shape)
