"""Whether ready-made batches form one, as the step's ops and the first of the batches show it."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import cluster
from . import augmentation, read_ahead, shards
from .batches import ReplicaBatches, ShardBatches
from .layouts import Rows, Sizes
from .padding import paddings
from .row_analysis import Analysis
from .step_inputs import StepInput, examples_in

_STEPS_TO_SEE = 4
_ALONG_AXIS = (
    *("AvgPool", "Conv", "Cumsum", "DepthwiseConv", "MaxPool", "ReverseSequence"),
    *("TensorListFromTensor", "Unpack"),
)
_MOVING = (
    *("Cast", "ExpandDims", "Identity", "Reshape", "Slice", "Split", "Squeeze", "StridedSlice"),
    *("Transpose", "Unpack"),
)
_PLACING = ("OneHot", "ScatterNd", "UnsortedSegment")


def first_batches(dataset: tf.data.Dataset, strategy: Any) -> tuple[list[Any], tf.data.Dataset]:
    """Those of all workers, and the dataset to read on from. All workers must call this."""
    in_order = tf.data.Options()
    in_order.deterministic = True
    spec, iterator = dataset.element_spec, iter(dataset.with_options(in_order))
    first = list(itertools.islice(iterator, _STEPS_TO_SEE))
    seen = first
    if isinstance(spec, ShardBatches):
        filled = [*first, *[None] * (_STEPS_TO_SEE - len(first))]
        turns = itertools.product(filled, range(cluster.worker_count(strategy)))
        seen = [x for own, worker in turns if (x := shards.lent(own, spec, worker, strategy))]
    if isinstance(spec, ReplicaBatches):
        seen = [batch for group in seen for batch in group.parts[: int(group.filled)]]
    return seen, read_ahead.resumed(dataset, first, iterator)


def misread_axis(analysis: Analysis) -> str | None:
    """The op that takes the first axis for time, or numbers in the input for places along it."""
    given = {name for name, layout in analysis.given.items() if layout is not None}
    mixed: set[str] = set()
    for op in analysis.needed:
        reads = analysis.reads(op)
        gathered = [
            isinstance(analysis.layout(x), Rows) and not analysis.lies_as(x, form)
            for x, form in reads
        ]
        if _steps_through_rows(op, analysis, any(gathered)):
            return f"{op.name} steps along the first axis of its batches"
        numbers = [x.dtype.is_integer and x.name in given for x in op.inputs]
        if any(numbers) and _finds_rows(op, analysis, numbers, gathered, mixed):
            return f"{op.name} finds rows by numbers that hold within one batch"
        if op.type in _MOVING and any(x.name in given for x in op.inputs):
            given.update(x.name for x in op.outputs)
        if any(gathered) or any(x.name in mixed for x, _ in reads):
            mixed.update(x.name for x in op.outputs)
    return None


def _steps_through_rows(op: tf.Operation, analysis: Analysis, gathers: bool) -> bool:
    if block := analysis.blocks.get(op):
        first = analysis.layout(block.inputs[0])
        return isinstance(first, Rows) and block.axes[0] not in (None, first.axis)
    takes_one = op.type == "StridedSlice" and op.get_attr("shrink_axis_mask")
    return gathers and bool(takes_one or op.type.startswith(_ALONG_AXIS))


def _finds_rows(
    op: tf.Operation, analysis: Analysis, numbers: list[bool], gathered: list[bool], mixed: set[str]
) -> bool:
    if op.type.startswith("Gather"):
        return gathered[0] and numbers[1]
    if op.type == "SparseTensorDenseMatMul":
        return gathered[3]
    if op.type == "SparseSoftmaxCrossEntropyWithLogits":
        logits, usual = op.inputs[0], analysis.setting.batch.usual
        return logits.name in mixed and (not logits.shape.rank or logits.shape[1] in (None, usual))
    sized = any(isinstance(analysis.layout(x), Sizes) for x in op.inputs)
    return sized and op.type.startswith(_PLACING)


def are_even(batches: Sequence[Any], given: StepInput) -> bool:
    """Whether all tensors of each batch that hold examples have as many rows."""
    flat = map(tf.nest.flatten, batches)
    return all(
        len({examples_in(each[i]).numpy() for i in given.with_examples}) == 1 for each in flat
    )


def unlike(batches: Sequence[Any], given: StepInput, used: Collection[str]) -> str | None:
    """Why `batches` do not form one. If they do, `given` learns how to pad them."""
    if not are_even(batches, given):
        return "the tensors of a batch differ in length"
    columns = enumerate(zip(*map(tf.nest.flatten, batches), strict=True))
    arrays = {
        i: [np.asarray(x) for x in each] for i, each in columns if isinstance(each[0], tf.Tensor)
    }
    if any(
        len({tf.io.serialize_tensor(x).numpy() for x in arrays.get(i, ())}) > 1
        for i in given.others(used)
    ):
        return "each batch has a value of its own that is no row"
    found = paddings({i: arrays[i] for i in given.with_examples if i in arrays})
    given.paddings = {i: found[i] for i in given.of_any_width(used) if i in found}
    for index, padding in given.paddings.items():
        if padding.value is None and len({x.shape[1:] for x in arrays[index]}) > 1:
            return "its batches differ in width, and show no padding to make them as wide"
    return None


def apart_where_unlike(
    groups: tf.data.Dataset, given: StepInput, used: Collection[str]
) -> tf.data.Dataset:
    """Later batches that do not form one, such as a short last window, each get a step."""
    unpadded = [index for index, padding in given.paddings.items() if padding.value is None]
    if isinstance(groups.element_spec, ShardBatches):  # Only the step sees the others' batches.
        given.common = given.others(used)
        return groups
    if not (unpadded or given.others(used)):
        return groups

    def marks(batch: Any) -> list[tf.Tensor]:
        flat = tf.nest.flatten(batch)
        return [*(tf.shape(flat[i])[1:] for i in unpadded), *(flat[i] for i in given.others(used))]

    def steps(group: ReplicaBatches) -> tf.data.Dataset:
        first, *rest = map(marks, group.parts)
        pairs = (pair for each in rest for pair in zip(first, each, strict=True))
        alike = tf.reduce_all([tf.reduce_all(x == y) for x, y in pairs])
        alone = [ReplicaBatches((x,) * len(group.parts), tf.constant(1)) for x in group.parts]
        count = tf.cast(tf.where(alike, 1, group.filled), tf.int64)
        return read_ahead.listed([group, *alone]).skip(tf.cast(~alike, tf.int64)).take(count)

    split = groups.flat_map(tf.autograph.experimental.do_not_convert(steps))
    return augmentation.made_from(groups, split)
