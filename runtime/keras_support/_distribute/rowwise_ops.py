"""The ops that are known to compute each row of their outputs from that row of their inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BROADCASTING = _names(
    """Abs Add AddN AddV2 BatchMatMul BatchMatMulV2 BatchMatMulV3 Cast Ceil CheckNumerics
    ClipByValue Cos Div DivNoNan Elu Equal Erf Exp Expm1 Floor FloorDiv FloorMod
    Greater GreaterEqual Identity LeakyRelu Less LessEqual Log Log1p LogicalAnd LogicalNot LogicalOr
    Maximum Minimum Mul MulNoNan Neg NotEqual OnesLike Pow PreventGradient RealDiv Reciprocal Relu
    Relu6 Round Rsqrt SelectV2 Selu Sigmoid Sign Sin SoftmaxCrossEntropyWithLogits Softplus Softsign
    Sqrt Square SquaredDifference StopGradient Sub Tanh ZerosLike"""
)
_FIRST_INPUT = _names(
    """AvgPool AvgPool3D BiasAdd Conv2D Conv3D DepthToSpace DepthwiseConv2dNative LRN LogSoftmax
    MaxPool MaxPool3D MaxPoolV2 ResizeBicubic ResizeBilinear ResizeNearestNeighbor Softmax
    SpaceToDepth TopKV2"""
)
_AXIS_IS_SECOND = _names("All Any ArgMax ArgMin Cumprod Cumsum Max Mean Min Prod ReverseV2 Sum")


def row_inputs(op: tf.Operation) -> list[int]:
    """The inputs that `op` reads row by row. None of them, if it is not known to work so."""
    shapes = [tensor.shape for tensor in op.outputs]
    if not shapes or not shapes[0].rank or any(x.shape.rank is None for x in op.inputs):
        return []
    if op.type in _BROADCASTING:
        widest = max(tensor.shape.rank for tensor in op.inputs)
        if op.type.startswith("BatchMatMul") and widest < 3:
            return []
        return [i for i, x in enumerate(op.inputs) if x.shape.rank == widest and x.shape[0] != 1]
    if op.type in _FIRST_INPUT:
        return [0] if op.inputs[0].shape.rank > 1 else []
    if op.type in _AXIS_IS_SECOND:
        return [0] if _spares_rows(op.inputs[1], op.inputs[0].shape.rank) else []
    rule = _RULES.get(op.type)
    return list(rule(op) or []) if rule else []


def _spares_rows(axes: object, rank: int) -> bool:
    """Whether `axes` is a constant that does not name the first axis."""
    found = tf.get_static_value(axes)
    return found is not None and bool(np.all(np.asarray(found) % max(rank, 1) != 0))


def _reshapes_rows(op: tf.Operation) -> bool:
    before, after = op.inputs[0].shape, op.outputs[0].shape
    size = before[1:].num_elements() if before.rank else None
    return bool(size) and size == after[1:].num_elements()


def _slices_rows(op: tf.Operation) -> bool:
    """Whether the slice starts with a bare `:`, or with a `...` that stands for some axis."""
    masks = {x: op.get_attr(f"{x}_mask") for x in ("begin", "end", "new_axis", "shrink_axis")}
    strides = tf.get_static_value(op.inputs[3])
    if strides is None:
        return False
    if op.get_attr("ellipsis_mask") & 1:
        return bool(len(strides) - 1 - masks["new_axis"].bit_count() < op.inputs[0].shape.rank)
    plain = not (masks["new_axis"] | masks["shrink_axis"]) & 1
    return bool(plain and masks["begin"] & masks["end"] & 1 and strides[0] == 1)


def _starts_with(tensor: tf.Tensor, value: int) -> bool:
    found = tf.get_static_value(tensor)
    return found is not None and bool(np.size(found) and np.all(np.atleast_1d(found)[0] == value))


def _gathers(op: tf.Operation) -> bool:
    along_rows = op.type == "ResourceGather" or _starts_with(op.inputs[2], 0)
    return bool(along_rows and not op.get_attr("batch_dims") and op.inputs[1].shape.rank)


def _rank(op: tf.Operation, index: int = 0) -> int:
    return int(op.inputs[index].shape.rank)


def _squeezes(op: tf.Operation) -> bool:
    axes = op.get_attr("squeeze_dims")
    return bool(axes) and _spares_rows(axes, _rank(op))


_RULES: dict[str, Callable[[tf.Operation], Any]] = {
    "ConcatV2": lambda op: _spares_rows(op.inputs[-1], _rank(op)) and range(len(op.inputs) - 1),
    "Conv2DBackpropInput": lambda op: [2],
    "ExpandDims": lambda op: _spares_rows(op.inputs[1], _rank(op) + 1) and [0],
    "GatherV2": lambda op: _gathers(op) and [1],
    "MatMul": lambda op: not op.get_attr("transpose_a") and [0],
    "OneHot": lambda op: _spares_rows(op.get_attr("axis"), _rank(op) + 1) and [0],
    "Pack": lambda op: _spares_rows(op.get_attr("axis"), _rank(op) + 1) and range(len(op.inputs)),
    "Pad": lambda op: _starts_with(op.inputs[1], 0) and [0],
    "Reshape": lambda op: _reshapes_rows(op) and [0],
    "ResourceGather": lambda op: _gathers(op) and [1],
    "SparseSoftmaxCrossEntropyWithLogits": lambda op: [0, 1],
    "Split": lambda op: _spares_rows(op.inputs[0], _rank(op, 1)) and [1],
    "SplitV": lambda op: _spares_rows(op.inputs[2], _rank(op)) and [0],
    "Squeeze": lambda op: _squeezes(op) and [0],
    "StridedSlice": lambda op: _slices_rows(op) and [0],
    "Transpose": lambda op: _starts_with(op.inputs[1], 0) and [0],
    "Unpack": lambda op: _spares_rows(op.get_attr("axis"), _rank(op)) and [0],
}
