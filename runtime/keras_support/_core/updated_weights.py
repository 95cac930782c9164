"""Gradients that wait for an update see the weights as it left them, as with TF1's variables.

Reading one of those gave its very memory. So the backward pass of a GAN's generator, built under a
control dependency on the discriminator's update, used the old activations and the new weights.
"""

import contextlib
import functools
from collections.abc import Collection, Iterator
from typing import Any

import tensorflow as tf

from .._private import internals, trace_internals
from . import step

WRITES = ("Assign", "ResourceApply", "ResourceSparseApply", "ResourceScatter", "ResourceStrided")
# Their result was the memory of their first input.
_VIEWS = ("Identity", "Reshape", "Squeeze", "ExpandDims", "StopGradient")
_SHAPE_ONLY = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike")


@contextlib.contextmanager
def earlier_weights() -> Iterator[None]:
    """Have gradients use the values that the forward pass read, as resource variables did."""
    blocks = step.collection("earlier_weights")
    blocks.append(True)
    try:
        yield
    finally:
        blocks.pop()


def awaited() -> list[tf.Operation]:
    """The ops that a gradient which is built now must follow, and whose updates it sees."""
    this, graph = step.current(), internals.current_graph()
    copies_on_read = this.model.replica_math == "mirrored" or step.collection("earlier_weights")
    if graph is None or copies_on_read:
        return []
    return trace_internals.control_inputs(graph)


@contextlib.contextmanager
def reading_anew(changed: Collection[int]) -> Iterator[Collection[int]]:
    """Ops made inside get new values in place of earlier reads of the `changed` variables.

    Those are given by the ids of their handles. So are the ones that were read, in the result.
    """
    graph: Any = internals.current_graph() if changed else None
    reads: dict[int, tf.Tensor] = {}

    def current(kind: str, tensor: tf.Tensor) -> tf.Tensor:
        read = None if kind in _SHAPE_ONLY else _read_behind(tensor)
        handle = None if read is None else trace_internals.outermost(read.inputs[0])
        if id(handle) not in changed or any(read is each.op for each in reads.values()):
            return tensor
        if id(handle) not in reads:
            with graph.as_default():
                reads[id(handle)] = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tensor.dtype)
        value = trace_internals.captured_inwards(reads[id(handle)], internals.current_graph())
        if value.shape != tensor.shape:
            value = tf.reshape(value, tf.shape(tensor))
            value.set_shape(tensor.shape)
        return value

    with trace_internals.replacing_inputs(current) if changed else contextlib.nullcontext():
        yield reads


def _read_behind(tensor: Any) -> tf.Operation | None:
    while tf.is_symbolic_tensor(tensor := trace_internals.outermost(tensor)):
        if tensor.op.type not in _VIEWS:
            return tensor.op if tensor.op.type == "ReadVariableOp" else None
        tensor = tensor.op.inputs[0]
    return None


def changed_by(after: list[tf.Operation]) -> set[int]:
    """The ids of the handles of the variables that these ops, or those behind them, write to."""
    effects, seen, pending = dict(step.collection("effects")), set(), list(after)
    listed = functools.cache(tf.Graph.get_operations)
    while pending:
        op = pending.pop()
        if op not in seen:
            seen.add(op)
            pending += [*(x.op for x in op.inputs), *op.control_inputs]
            pending += listed(op.graph)[effects[op]] if op in effects else []
    handles = [(op, x) for op in seen for x in op.inputs if x.dtype == tf.resource]
    changed = {id(trace_internals.outermost(x)) for op, x in handles if _writes(op)}
    return changed - _of_keras_layers() if changed else changed


def _writes(op: tf.Operation) -> bool:
    return any(kind.startswith(WRITES) for kind in trace_internals.kinds_in(op))


def _of_keras_layers() -> set[int]:
    """These were resource variables in any program."""
    copies = step.current().model.strategy.experimental_local_results
    weights = (x.value for layer in step.collection("kept_layers") for x in layer.weights)
    return {id(copy.handle) for weight in weights for copy in copies(weight)}
