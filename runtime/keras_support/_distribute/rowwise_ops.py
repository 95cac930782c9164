"""The ops that are known to keep the places along some axis apart.

An op's axes are labelled as for `einsum`. Each place of an output along a labelled axis is
computed from that place of the inputs alone. An axis without a label may be mixed in any way.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from .known_values import constant, known

Labels = Sequence[Any]


class Axes(NamedTuple):
    inputs: dict[int, Labels]
    outputs: Sequence[Labels]
    reduction: str | None = None  # What becomes of a label that no output has.


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTWISE = _names(
    """Abs Acos Acosh Add AddN AddV2 ApproximateEqual AsString Asin Asinh Atan Atan2 Atanh
    BitwiseAnd BitwiseOr BitwiseXor Bucketize Cast Ceil CheckNumerics ClipByValue Cos Cosh Digamma
    Div DivNoNan Elu EluGrad Equal Erf Erfc Exp Expm1 FakeQuantWithMinMaxArgs Floor FloorDiv
    FloorMod Greater GreaterEqual Identity Inv IsFinite IsInf IsNan LeakyRelu LeakyReluGrad
    LeftShift Less LessEqual Lgamma Log Log1p LogicalAnd LogicalNot LogicalOr Maximum Minimum Mod
    Mul MulNoNan Neg NotEqual OnesLike PlaceholderWithDefault Pow PreventGradient RealDiv Reciprocal
    Relu Relu6 Relu6Grad ReluGrad RightShift Rint Round Rsqrt RsqrtGrad SelectV2 Selu Sigmoid
    SigmoidGrad Sign Sin Sinh Snapshot Softplus SoftplusGrad Softsign Sqrt SqrtGrad Square
    SquaredDifference StaticRegexFullMatch StaticRegexReplace StopGradient StringJoin StringLength
    StringLower StringStrip StringToHashBucket StringToHashBucketFast StringToHashBucketStrong
    StringToNumber StringUpper Sub Tan Tanh TanhGrad TruncateDiv Xdivy Xlog1py Xlogy ZerosLike
    EnsureShape"""
)
_FIRST_AXIS = _names(
    """AvgPool AvgPool3D Conv2D Conv3D DepthToSpace DepthwiseConv2dNative Dilation2D
    ExtractImagePatches LRN MaxPool MaxPool3D MaxPoolV2 ResizeArea ResizeBicubic ResizeBilinear
    ResizeNearestNeighbor SpaceToDepth"""
)
_LAST_AXES = {
    **dict.fromkeys(("HSVToRGB", "LogSoftmax", "RGBToHSV", "Softmax", "TopKV2"), 1),
    **dict.fromkeys(("Cholesky", "MatrixBandPart", "MatrixDeterminant", "MatrixInverse"), 2),
    **dict.fromkeys(("MatrixDiagPart", "MatrixDiagPartV3"), 2),
}
_REDUCTIONS = _names("All Any ArgMax ArgMin EuclideanNorm Max Mean Min Prod Sum")
_COMBINABLE = _names("All Any Max Mean Min Sum")


def axes_of(op: tf.Operation) -> Axes | None:
    """None if nothing is known of `op`, or if a rank or an axis that matters is not."""
    if op.type in _FIRST_AXIS:
        return Axes({0: [0]}, [[0]])
    if op.type in _ANY_RANK:
        return _ANY_RANK[op.type](op)
    if op.type in ELEMENTWISE:
        return _elementwise(op)
    if op.type in _REDUCTIONS:
        return _reduction(op)
    rule = _but_last if op.type in _LAST_AXES else _RULES.get(op.type)
    ranks = [x.shape.rank for x in (*op.inputs, *op.outputs) if x.dtype != tf.resource]
    return rule(op) if rule and None not in ranks else None


def row_inputs(op: tf.Operation) -> list[int]:
    """The inputs that `op` reads row by row. None of them, if it is not known to work so."""
    if op.type == "Reshape":
        before, after = op.inputs[0].shape, op.outputs[0].shape
        size = before[1:].num_elements() if before.rank and after.rank else None
        return [0] if size and size == after[1:].num_elements() else []
    axes = axes_of(op)
    firsts = {labels[0] if labels else None for labels in axes.outputs} if axes else {None}
    if axes is None or len(firsts) > 1 or (label := firsts.pop()) is None:
        return []
    read = [index for index, labels in axes.inputs.items() if label in labels]
    return read if all(axes.inputs[index][0] == label for index in read) else []


def _all(tensor: tf.Tensor) -> list[Any]:
    return list(range(tensor.shape.rank))


def _except(tensor: tf.Tensor, axes: Sequence[int]) -> list[Any]:
    mixed = {axis % tensor.shape.rank for axis in axes} if tensor.shape.rank else set()
    return [None if axis in mixed else axis for axis in _all(tensor)]


def _broadcast(shape: Any, rank: int) -> list[Any]:
    return [None if size == 1 else rank - len(shape) + axis for axis, size in enumerate(shape)]


def _elementwise(op: tf.Operation) -> Axes | None:
    ranks = [x.shape.rank for x in op.inputs]
    if None not in ranks:
        labels = {i: _broadcast(x.shape, max(ranks)) for i, x in enumerate(op.inputs)}
        return Axes(dict(labels), [range(max(ranks))])
    large = [index for index, rank in enumerate(ranks) if rank != 0]
    alone = len({op.inputs[index].name for index in large}) == 1
    return Axes(dict.fromkeys(large, (0,)), [[0]]) if alone else None


def _reduction(op: tf.Operation) -> Axes | None:
    (x, given), kind = op.inputs, op.type if op.type in _COMBINABLE else None
    if x.shape.rank is None:  # `tf.reduce_sum(x)` counts the axes when it runs.
        limit = given.op.inputs[1].op if given.op.type == "Range" else None
        every = limit and limit.type == "Rank" and limit.inputs[0] is x
        from_first = every and constant(given.op.inputs[0]) == [0]
        return Axes({0: [0]}, [[]], kind) if from_first else None
    if (axes := constant(given)) is None:
        return None
    kept = _except(x, axes)
    if op.type.startswith("Arg") or not op.get_attr("keep_dims"):
        kept = [label for label in kept if label is not None]
    return Axes({0: _all(x)}, [kept], kind)


def _but_last(op: tf.Operation) -> Axes:
    labels = _all(op.inputs[0])[: -_LAST_AXES[op.type]]
    return Axes({0: labels}, [labels] * len(op.outputs))


def _along(data: Any, axis: int) -> Callable[[tf.Operation], Axes | None]:
    """For an op that mixes the inputs `data`, a slice, along the axes in the input `axis`."""

    def rule(op: tf.Operation) -> Axes | None:
        places, axes = range(len(op.inputs))[data], constant(op.inputs[axis])
        if axes is None:
            return None
        labels = _except(op.inputs[places[0]], axes)
        return Axes(dict.fromkeys(places, labels), [labels] * len(op.outputs))

    return rule


def _with_axis(op: tf.Operation, axis: list[int] | None, count: int = 1) -> Axes | None:
    if axis is None:
        return None
    labels = _except(op.outputs[0], axis)
    return Axes(dict.fromkeys(range(count), tuple(x for x in labels if x is not None)), [labels])


def _without_axes(op: tf.Operation, axes: list[int]) -> Axes:
    labels = _except(op.inputs[0], axes)
    return Axes({0: labels}, [[x for x in labels if x is not None]] * len(op.outputs))


def _squeeze(op: tf.Operation) -> Axes:
    ones = [axis for axis, size in enumerate(op.inputs[0].shape) if size == 1]
    return _without_axes(op, op.get_attr("squeeze_dims") or ones)


def _untouched(op: tf.Operation, neutral: Any) -> Axes | None:
    """For an op whose second input says something of each axis."""
    if (given := known(op.inputs[1])) is None:
        return None
    labels = [axis if x == neutral else None for axis, x in enumerate(given.tolist())]
    return Axes({0: labels}, [labels])


def _slice(op: tf.Operation) -> Axes | None:
    begins, sizes = known(op.inputs[1]), known(op.inputs[2])
    if begins is None or sizes is None:
        return None
    spans = zip(begins, sizes, op.inputs[0].shape, strict=True)
    whole = [begin == 0 and size is not None and size in (-1, full) for begin, size, full in spans]
    labels = [axis if kept else None for axis, kept in enumerate(whole)]
    return Axes({0: labels}, [labels])


def _strided_slice(op: tf.Operation) -> Axes | None:
    begins, strides = known(op.inputs[1]), known(op.inputs[3])
    if begins is None or strides is None:
        return None
    kinds = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    masks = {kind: op.get_attr(f"{kind}_mask") for kind in kinds}
    rank, axis = op.inputs[0].shape.rank, 0
    labels: list[Any] = []
    for place, stride in enumerate(strides):
        has = {kind for kind, mask in masks.items() if mask >> place & 1}
        if "ellipsis" in has:
            spanned = rank - (len(strides) - 1 - masks["new_axis"].bit_count())
            labels, axis = [*labels, *range(axis, axis + spanned)], axis + spanned
        elif "new_axis" in has:
            labels.append(None)
        else:
            whole = ("begin" in has or begins[place] == 0) and "end" in has and stride == 1
            labels += [] if "shrink_axis" in has else [axis if whole else None]
            axis += 1
    return Axes({0: range(rank)}, [[*labels, *range(axis, rank)]])


def _transpose(op: tf.Operation) -> Axes | None:
    order = constant(op.inputs[1])
    return None if order is None else Axes({0: range(len(order))}, [order])


def _gather(op: tf.Operation) -> Axes | None:
    params, indices = op.inputs[:2]
    shared = op.get_attr("batch_dims")
    places = [f"index {axis}" for axis in _all(indices)]
    if op.type == "ResourceGather":
        return None if shared else Axes({1: places}, [places])
    if (given := constant(op.inputs[2])) is None or shared < 0:
        return None
    labels, axis = _except(params, given), given[0] % params.shape.rank
    result = [*labels[:axis], *places[shared:], *labels[axis + 1 :]]
    return Axes({0: labels, 1: [*labels[:shared], *places[shared:]]}, [result])


def _matmul(op: tf.Operation) -> Axes:
    flags = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
    rank, labels = op.outputs[0].shape.rank or 2, {}
    for index, (x, own) in enumerate(zip(op.inputs, ("ij", "jk"), strict=True)):
        stacked = _broadcast(x.shape[:-2], rank - 2) if rank > 2 else []
        labels[index] = [*stacked, *(own[::-1] if op.get_attr(flags[index]) else own)]
    return Axes(dict(labels), [[*range(rank - 2), "i", "k"]], "Sum")


def _einsum(op: tf.Operation) -> Axes | None:
    left, result = op.get_attr("equation").decode().split("->")
    terms, tensors = [*left.split(","), result], [*op.inputs, op.outputs[0]]
    found = []
    for term, x in zip(terms, tensors, strict=True):
        head, dots, tail = term.partition("...")
        if len(set(head + tail)) < len(head + tail):
            return None
        spanned = x.shape[len(head) : x.shape.rank - len(tail)] if dots else []
        found.append([*head, *_broadcast(spanned, 0), *tail])
    return Axes(dict(enumerate(found[:-1])), found[-1:], "Sum")


def _select(op: tf.Operation) -> Axes:
    labels = _all(op.outputs[0])
    return Axes({0: _all(op.inputs[0]), 1: labels, 2: labels}, [labels])


def _bias_add(op: tf.Operation) -> Axes:
    labels = _except(op.inputs[0], [1 if op.get_attr("data_format") == b"NCHW" else -1])
    return Axes({0: labels}, [labels])


def _reverse_sequence(op: tf.Operation) -> Axes:
    labels = _except(op.inputs[0], [op.get_attr("seq_dim")])
    return Axes({0: labels, 1: [labels[op.get_attr("batch_dim")]]}, [labels])


def _segment_sum(op: tf.Operation) -> Axes:
    data, ids = _all(op.inputs[0]), _all(op.inputs[1])
    return Axes({0: data, 1: ids}, [[None, *data[len(ids) :]]], "Sum")


def _normalization(op: tf.Operation) -> Axes | None:
    return None if op.get_attr("is_training") else Axes({0: [0]}, [[0], *[[]] * 5])


def _cudnn_rnn(op: tf.Operation) -> Axes | None:
    """What Keras's `LSTM` and `GRU` become beside a GPU. Only the former has a second state."""
    batch = [None, 0] if op.get_attr("time_major") else [0]
    memory = batch if op.get_attr("rnn_mode") == b"lstm" else []
    axes = Axes({0: batch, 1: batch, 2: memory, 4: [0]}, [batch, batch, memory, [], []])
    return None if op.get_attr("dropout") else axes


def _first_axis(*inputs: int) -> Callable[[tf.Operation], Axes]:
    return lambda op: Axes(dict.fromkeys(inputs, (0,)), [[0]] * len(op.outputs))


def _leading(tensor: tf.Tensor) -> Labels:
    return (0,) if tensor.shape.rank is None else _all(tensor)


_ANY_RANK: dict[str, Callable[[tf.Operation], Axes | None]] = {
    "Conv2DBackpropInput": _first_axis(2),
    "Conv3DBackpropInputV2": _first_axis(2),
    "CudnnRNNV3": _cudnn_rnn,
    "DecodeRaw": lambda op: Axes({0: _leading(op.inputs[0])}, [_leading(op.inputs[0])]),
    "FusedBatchNormV3": _normalization,
    "InTopKV2": _first_axis(0, 1),
    "L2Loss": lambda op: Axes({0: _leading(op.inputs[0])}, [[]], "Sum"),
    "LookupTableFindV2": lambda op: Axes({1: _leading(op.inputs[1])}, [_leading(op.inputs[1])]),
    "MatMul": _matmul,
    "SoftmaxCrossEntropyWithLogits": _first_axis(0, 1),
    "SparseSoftmaxCrossEntropyWithLogits": _first_axis(0, 1),
    "Transpose": _transpose,
}
_RULES: dict[str, Callable[[tf.Operation], Axes | None]] = {
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), _matmul),
    **dict.fromkeys(("Cumprod", "Cumsum", "ReverseV2"), _along(slice(1), 1)),
    **dict.fromkeys(("GatherV2", "ResourceGather"), _gather),
    **dict.fromkeys(("MirrorPad", "Pad", "PadV2"), lambda op: _untouched(op, [0, 0])),
    "BiasAdd": _bias_add,
    "ConcatV2": _along(slice(-1), -1),
    "Einsum": _einsum,
    "ExpandDims": lambda op: _with_axis(op, constant(op.inputs[1])),
    "GatherNd": lambda op: Axes({1: _all(op.inputs[1])[:-1]}, [_all(op.inputs[1])[:-1]]),
    "OneHot": lambda op: _with_axis(op, [op.get_attr("axis")]),
    "Pack": lambda op: _with_axis(op, [op.get_attr("axis")], len(op.inputs)),
    "ReverseSequence": _reverse_sequence,
    "Select": _select,
    "Slice": _slice,
    "Split": _along(slice(1, 2), 0),
    "SplitV": _along(slice(1), 2),
    "Squeeze": _squeeze,
    "StridedSlice": _strided_slice,
    "Tile": lambda op: _untouched(op, 1),
    "Unpack": lambda op: _without_axes(op, [op.get_attr("axis")]),
    "UnsortedSegmentSum": _segment_sum,
}
