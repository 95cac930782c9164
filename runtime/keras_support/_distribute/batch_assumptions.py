"""What a model's code takes for granted about its batch, as far as its traced ops show that."""

import contextlib
import numbers
from typing import Any

import tensorflow as tf

from .._core import step
from .._private import trace_internals
from .known_values import known
from .layouts import Rows
from .row_analysis import Analysis


class _Whole(int):
    """A size that is that of the global batch already."""


def whole_batch_size(size: Any) -> Any:
    """A setting that holds one replica's batch size, as the model's code needs it.

    A training step is traced for the batch of all replicas, so there it is multiplied by their
    number. Anywhere else, and if the input's batch has another size, it stays as it is.
    """
    this = step.running_step()
    if this is None or this.recording is None or isinstance(size, _Whole | bool):
        return size
    if not isinstance(size, numbers.Integral):
        return size
    whole = int(size) * this.batches_joined
    this.collected["whole_batch_size"] = [size]
    this.batch_size = this.batch_size or whole
    return _Whole(whole) if whole == this.batch_size else size


def keeping_ranks() -> contextlib.AbstractContextManager[None]:
    """Ops made inside know the rank of `tf.squeeze(x)`, which keeps the axis of a batch.

    Only a last batch of one example would lose it, and no later op could be known to work by row.
    """
    kept: dict[tf.Operation, tf.Tensor] = {}

    def replace(_: str, tensor: tf.Tensor) -> tf.Tensor:
        if not tf.is_symbolic_tensor(tensor) or tensor.op.type != "Squeeze":
            return tensor
        op, source = tensor.op, tensor.op.inputs[0]
        sizes = source.shape.as_list() if source.shape.rank else []
        if tensor.shape.rank is not None or sizes[:1] != [None] or None in sizes[1:]:
            return tensor
        if op not in kept:
            ones = [axis for axis, size in enumerate(sizes) if size == 1]
            with op.graph.as_default(), tf.control_dependencies(None):
                kept[op] = tf.squeeze(source, ones) if ones else tf.identity(source)
        return kept[op]

    return trace_internals.replacing_inputs(replace)


def tie(analysis: Analysis, own: int | None) -> str | None:
    """Why the code can run only on one replica's batch, of `own` examples, if that is so."""
    usual = analysis.setting.batch.usual
    inputs = map(analysis.trace.graph.get_tensor_by_name, analysis.given)
    for tensor in (*inputs, *(x for op in analysis.needed for x in op.outputs)):
        rows = analysis.layout(tensor)
        length = tensor.shape[rows.axis] if isinstance(rows, Rows) and tensor.shape.rank else None
        if not isinstance(rows, Rows) or length is None:
            continue
        if not usual or not own or length % usual or length == own * (rows.unit or 0):
            return f"{tensor.op.name} has the fixed shape {tensor.shape}"
    for op in analysis.needed:
        rows = analysis.layout(op.inputs[0]) if op.inputs else None
        unplanned = isinstance(rows, Rows) and rows.axis == 0 and op not in analysis.plans
        if unplanned and _needs_own_size(op, own):
            return f"{op.name} needs a batch of a fixed size"
    return None


def _needs_own_size(op: tf.Operation, own: int | None) -> bool:
    if op.type == "Squeeze" and 0 in op.get_attr("squeeze_dims"):
        return True
    if op.type in ("Squeeze", "StridedSlice") and own == 1:
        return True
    if op.type == "Slice" or (op.type == "StridedSlice" and not op.get_attr("shrink_axis_mask")):
        ends = known(op.inputs[2])
        return bool(own and ends is not None and ends.size and ends[0] == own)
    wanted = known(op.inputs[1]) if op.type == "Reshape" else None
    if wanted is None or wanted.size == 0 or wanted[0] in (None, -1):
        return False
    before, after = op.inputs[0].shape, op.outputs[0].shape
    if own and before.rank and before[1:].is_fully_defined() and after.is_fully_defined():
        return bool(after.num_elements() == own * before[1:].num_elements())
    return bool(wanted[0] == own if own else wanted[0] > 2)
