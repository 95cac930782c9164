"""Follows the batch axis through traced ops, to tell which reductions took it away."""

from collections.abc import Container

import numpy as np
import tensorflow as tf

_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any", "ArgMax", "ArgMin")
_FROM_SHAPE = ("Fill", "Range", "RandomUniform", "RandomStandardNormal", "TruncatedNormal")


def reduction_of_batch(result: tf.Tensor, inputs: Container[int]) -> str | None:
    """ "Sum", "Mean", "Max" or "Min" if that is how `result` reduced the batch axis.

    `inputs` holds the ids of the tensors that came with the batch.
    """
    op = result.op
    while op.type in ("Cast", "Identity"):
        op = op.inputs[0].op
    if op.type not in ("L2Loss", "Sum", "Mean", "Max", "Min"):
        return None
    axis = _batch_axis(op.inputs[0], inputs)
    if axis is None or (op.type != "L2Loss" and axis not in _axes(op, axis)):
        return None
    return "Sum" if op.type == "L2Loss" else str(op.type)


def _axes(op: tf.Operation, unknown: int) -> list[int]:
    axes, rank = tf.get_static_value(op.inputs[1]), op.inputs[0].shape.rank
    if axes is None:  # As when all axes of a tensor of unknown rank are reduced.
        return [unknown]
    return [int(axis) % rank if rank else int(axis) for axis in np.ravel(axes)]


def _batch_axis(target: tf.Tensor, inputs: Container[int]) -> int | None:
    found: dict[int, int | None] = {}
    pending = [target]
    while pending:  # Graphs are too deep for recursion.
        tensor = pending[-1]
        sources = [] if id(tensor) in inputs else list(getattr(tensor, "op", None).inputs)  # type: ignore[union-attr]
        waiting = [source for source in sources if id(source) not in found]
        if waiting:
            pending += waiting
            continue
        pending.pop()
        axes = [found[id(source)] for source in sources]
        found[id(tensor)] = 0 if id(tensor) in inputs else _after(tensor, axes)
    return found[id(target)]


def _after(tensor: tf.Tensor, axes: list[int | None]) -> int | None:
    """The batch axis of an op's result, given those of its inputs."""
    op, rank = tensor.op, tensor.shape.rank
    if op.type in ("Shape", "Size", "CollectiveReduceV2", "CollectiveGatherV2", "IdentityN") or (
        rank == 0 and tensor.dtype != tf.variant
    ):
        return None
    if op.type in _FROM_SHAPE:
        return 0 if rank is None or tensor.shape[0] is None else None
    known = [
        (source, axis) for source, axis in zip(op.inputs, axes, strict=True) if axis is not None
    ]
    if not known:
        return None
    source, axis = max(known, key=lambda pair: pair[0].shape.rank or 0)
    if op.type in _REDUCTIONS:
        reduced = _axes(op, axis)
        kept = rank == source.shape.rank
        return None if axis in reduced else axis - (0 if kept else sum(x < axis for x in reduced))
    if op.type == "Transpose" and (order := tf.get_static_value(op.inputs[1])) is not None:
        return list(order).index(axis) if axis in order else axis
    if op.type in ("Pack", "ExpandDims") and rank:
        added = op.get_attr("axis") if op.type == "Pack" else tf.get_static_value(op.inputs[1])
        return axis + (added is not None and int(np.ravel(added)[0]) % rank <= axis)
    if op.type == "TensorListStack":  # The results of a loop over time.
        return 1 if rank != 1 else 0
    if axis == 0 or rank is None or source.shape.rank in (None, rank):
        return axis
    return 0 if op.type == "Reshape" else max(axis + rank - source.shape.rank, 0)
