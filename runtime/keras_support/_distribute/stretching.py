"""Lets a trace for one replica's batch serve the batch of all, where its ops prove that exact.

That is so if the rows stay apart up to sums and means over the batch, which then span the replicas.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
import tensorflow as tf

from .batch_divisors import number, scalings
from .known_values import is_small_integer
from .layouts import WHOLE, Partial, Rows, Sizes, own_shape
from .row_analysis import Analysis
from .row_parts import Part
from .rowwise_ops import ELEMENTWISE

_PLAIN_DIVISORS = (0.5, 1, 2)
_MOVING = ("BroadcastTo", "ExpandDims", "Reshape", "Slice", "StridedSlice", "Tile")


class StretchedPart(Part):
    """For a step that was traced for a batch of `traced` examples, and not for the global one."""

    def __init__(self, part: Part, traced: int) -> None:
        super().__init__(part.start, part.size, part.total, part.sizes)
        self.traced = traced

    def unit(self, length: Any, usual: int | None = None) -> tf.Tensor:
        return tf.convert_to_tensor(length // self.traced)

    def cut(self, whole: tf.Tensor, axis: int, usual: int | None) -> tf.Tensor:
        """`whole` is alike for all examples."""
        length = tf.maximum(self.held * self.unit(tf.shape(whole)[axis]), 1)
        return whole[(*[slice(None)] * axis, slice(length))]

    def whole_shape(self, tensor: tf.Tensor, layout: Any) -> tf.TensorShape:
        return own_shape(tensor, layout)


def stretch(analysis: Analysis, size: int) -> str | None:
    """Make the means of a trace for `size` examples those of all, or say why that cannot be."""
    means, parts = set(), list(analysis.with_nested())
    plans = {op: part.plans for part in parts for op in part.plans}
    for each in scalings(analysis, size):
        if each.is_count_of(size):
            if each.is_of_terms or each.op not in plans:
                return f"{each.op.name} divides by the size of a batch"
            means.add(each.op)
        elif not each.is_of_terms and each.divisor not in _PLAIN_DIVISORS:
            return f"{each.op.name} scales a sum by a number that may hold the size of a batch"
    for part in parts:
        for op in part.needed:
            if op not in means and (reason := _obstacle(op, part, size)):
                return f"{op.name} {reason}"
        if not all(_suits(x, form, part) for x, form in part.results if form != WHOLE):
            return "a branch or a loop gives a tensor with a row for each example"
    for op in means:
        plans[op][op] = dataclasses.replace(plans[op][op], after=functools.partial(_mean, size))
    return None


def _mean(size: int, total: tf.Tensor, part: Part) -> tf.Tensor:
    return total * tf.cast(size / part.total, total.dtype)


def _obstacle(op: tf.Operation, analysis: Analysis, size: int) -> str | None:
    layouts = [analysis.layout(x) for x in op.inputs]
    for tensor, form in analysis.reads(op):
        if _suits(tensor, form, analysis):
            continue
        if analysis.layout(tensor) is None:
            return "has values of its own for each place in a batch"
        if not isinstance(analysis.layout(tensor), Sizes):
            return "mixes the examples of a batch"
        if op.type not in ELEMENTWISE and any(x.shape.num_elements() != 1 for x in op.outputs):
            return "makes a tensor as long as a batch"
    counts = op.type == "Sum" and layouts[0] is None and op.inputs[0].shape.num_elements() != 1
    if counts and _has_one_value(op.inputs[0]) and number(op.outputs[0]) is None:
        return "may count the examples of one batch"
    computes = op.type in ELEMENTWISE or op.type.startswith("Assign")
    folds = op.outputs and (is_small_integer(op.outputs[0]) or number(op.outputs[0]) is not None)
    by_row = any(isinstance(x, Rows) for x in layouts)
    if computes and not folds and not by_row and size in map(number, op.inputs):
        return "computes with the size of a batch"
    return None


def _suits(tensor: tf.Tensor, form: str | int, analysis: Analysis) -> bool:
    """Whether a replica can read `tensor` in this form without the rows of the others."""
    layout = analysis.layout(tensor)
    if analysis.lies_as(tensor, form):
        return True
    if isinstance(form, str):
        return layout is None or isinstance(layout, Partial)
    is_empty_list = tensor.dtype == tf.variant
    return layout is None and (is_empty_list or _is_alike_along(tensor, form))


def _is_alike_along(tensor: tf.Tensor, axis: int) -> bool:
    """As the first state of an RNN is, so that it serves any example."""
    op = tensor.op
    if op.type == "Tile" and op.inputs[0].shape.rank and op.inputs[0].shape[axis] == 1:
        return True
    return _has_one_value(tensor)


def _has_one_value(tensor: tf.Tensor) -> bool:
    op = tensor.op
    if tensor.shape.num_elements() == 1 or op.type in ("Fill", "OnesLike", "ZerosLike"):
        return True
    if op.type == "Const":
        return np.unique(tf.get_static_value(tensor)).size == 1
    if op.type in ELEMENTWISE:
        return all(map(_has_one_value, op.inputs))
    return op.type in _MOVING and _has_one_value(op.inputs[0])
