"""What is known of the small integer tensors of a trace: axes, shapes and sizes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

_LONGEST = 64
_ARITHMETIC: dict[str, Any] = {
    "Add": operator.add,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Maximum": max,
    "Minimum": min,
}
Elements = np.ndarray[Any, Any]


def is_small_integer(tensor: tf.Tensor) -> bool:
    count = tensor.shape.num_elements()
    return tensor.dtype in (tf.int32, tf.int64) and count is not None and count <= _LONGEST


def known(tensor: tf.Tensor, depth: int = 0) -> Elements | None:
    """The elements of `tensor`, each None if it is not known. None if even its shape is not."""
    if not is_small_integer(tensor):
        return None
    op, found = tensor.op, None
    if op.type == "Shape":
        found = op.inputs[0].shape.as_list() if op.inputs[0].shape.rank is not None else None
    elif op.type in ("Const", "Rank", "Size", "Range", "Fill", "Placeholder"):
        found = tf.get_static_value(tensor)
    elif depth < 12 and op.type in _ARITHMETIC:
        first, second = (known(x, depth + 1) for x in op.inputs)
        if first is not None and second is not None:
            found = np.frompyfunc(_if_known(_ARITHMETIC[op.type]), 2, 1)(first, second)
    elif depth < 12:
        found = moved(tensor, lambda x: known(x, depth + 1))
    return np.full(tensor.shape, None) if found is None else np.array(found, object)


def _if_known(function: Callable[[int, int], int]) -> Any:
    divides = function in (operator.floordiv, operator.mod)
    return lambda a, b: None if None in (a, b) or (divides and not b) else function(a, b)


def constant(tensor: tf.Tensor) -> list[int] | None:
    """The elements of `tensor` in one list, if all are known."""
    found = known(tensor)
    listed = [None] if found is None else found.ravel().tolist()
    return None if None in listed else [int(x) for x in listed if x is not None]


def moved(tensor: tf.Tensor, elements: Callable[[tf.Tensor], Elements | None]) -> Any:
    """If the op behind `tensor` only moves elements, those of its inputs as it leaves them."""
    op = tensor.op
    if op.type in ("Pack", "ConcatV2"):
        parts = [elements(x) for x in (op.inputs if op.type == "Pack" else op.inputs[:-1])]
        axis = [op.get_attr("axis")] if op.type == "Pack" else constant(op.inputs[-1])
        if axis is None or any(part is None for part in parts):
            return None
        join: Any = np.stack if op.type == "Pack" else np.concatenate
        return join(parts, axis[0])
    same = op.type in ("Identity", "Cast", "Reshape", "ExpandDims", "Squeeze", "StopGradient")
    if not same and op.type not in ("Unpack", "GatherV2", "Slice", "StridedSlice"):
        return None
    source = elements(op.inputs[0])
    if source is None or same:
        return None if source is None else source.reshape(tensor.shape)
    index = _index(tensor) if source.ndim == 1 else None
    try:
        return None if index is None else np.array(source[index], object).reshape(tensor.shape)
    except (IndexError, ValueError):  # The op itself will say what is wrong, if it runs.
        return None


def _index(tensor: tf.Tensor) -> Any:
    """What the op behind `tensor` takes from a vector."""
    op = tensor.op
    if op.type == "Unpack":
        return tensor.value_index
    given: list[Any] = [constant(x) for x in op.inputs[1:]]
    if None in given:
        return None
    if op.type == "GatherV2":
        return given[0]
    if op.type == "Slice":
        (begin,), (size,) = given
        return slice(begin, None if size < 0 else begin + size)
    if len(given[0]) != 1 or op.get_attr("new_axis_mask") or op.get_attr("ellipsis_mask"):
        return None
    (begin,), (end,), (stride,) = given
    if op.get_attr("shrink_axis_mask"):
        return begin
    begin, end = (
        None if op.get_attr(x) else y for x, y in (("begin_mask", begin), ("end_mask", end))
    )
    return slice(begin, end, stride)
