"""Puts off the `map` calls of an input, so that a worker decodes only the examples that it uses.

Shuffling, repeating and batching never look at an element, so a map without state gives the same
batches after them as before them. Any other stage stays in place, and so does all before it.
"""

import dataclasses
from typing import Any

import tensorflow as tf

from .._core.stateful_ops import remembers
from .._private.dataset_internals import Stage, last_stages
from .record_offsets import by_place
from .rowwise_ops import row_inputs

# Each computes a row of every output from that row of the input named.
_ROW_PARSERS = {
    **dict.fromkeys(("AsString", "DecodeCSV", "ParseExampleV2", "StaticRegexReplace"), 0),
    **dict.fromkeys(("StringLower", "StringStrip", "StringToHashBucketFast", "StringToNumber"), 0),
    "LookupTableFindV2": 1,
}


@dataclasses.dataclass(frozen=True)
class Undecoded:
    """Passing each element of `raw` through `stages` gives the elements of the input."""

    raw: tf.data.Dataset
    stages: tuple[Stage, ...] = ()
    batching: Stage | None = None  # What made the elements of `raw`, if they are batches.

    def decoded(self, element: Any) -> tf.data.Dataset:
        """A dataset that holds what one element becomes."""
        dataset = tf.data.Dataset.from_tensors(element)
        for _ in range(sum(stage.kind != "map" for stage in self.stages)):
            dataset = dataset.unbatch()
        for stage in self.stages:
            dataset = stage.apply(dataset)
        return dataset

    @property
    def works_by_row(self) -> bool:
        """Whether decoding some rows of a batch gives those rows of the decoded batch."""
        kinds = [stage.kind for stage in self.stages]
        if not kinds or self.batching is None or "pad" in kinds or kinds.count("batch") > 1:
            return False
        on_batches = self.stages[kinds.index("batch") + 1 :] if "batch" in kinds else self.stages
        return all(_works_by_row(stage.graph) for stage in on_batches)


def undecoded(dataset: tf.data.Dataset) -> Undecoded:
    """`dataset` with as many maps put off as is sound; perhaps none."""
    pending, source = [], dataset
    while not hasattr(source, "keras_support_undecoded"):
        earlier, stages = last_stages(source)
        if not stages:
            break
        pending.append((source, stages))
        source = earlier
    found: Undecoded = getattr(source, "keras_support_undecoded", None) or _unread(source)
    for made, stages in reversed(pending):
        for stage in stages:
            if (found := _followed_by(found, stage, made)).raw is made:
                break
        # A shuffle gives another order to each pass, so its copy must last as long as it does.
        made.keras_support_undecoded = found
    return found


def _unread(source: tf.data.Dataset) -> Undecoded:
    found = by_place(source)
    return Undecoded(source) if found is None else Undecoded(found[0], (found[1],))


def _followed_by(before: Undecoded, stage: Stage, made: tf.data.Dataset) -> Undecoded:
    if stage.kind == "map":
        if remembers(stage.graph):
            return Undecoded(made)
        return dataclasses.replace(before, stages=(*before.stages, stage))
    if stage.kind == "order":
        raw = stage.apply(before.raw) if before.stages else made
        return dataclasses.replace(before, raw=raw)
    if before.stages and all(map(_has_one_shape, tf.nest.flatten(before.raw.element_spec))):
        raw = before.raw.batch(stage.size, stage.drops_remainder)
        return Undecoded(raw, (*before.stages, stage), stage)
    return Undecoded(made, (), stage)


def _has_one_shape(spec: Any) -> bool:
    return isinstance(spec, tf.TensorSpec) and bool(spec.shape.is_fully_defined())


def _works_by_row(graph: Any) -> bool:
    given = graph.inputs[: len(graph.inputs) - len(graph.internal_captures)]
    if not all(map(_has_any_rows, given)):
        return False
    rows = {x.name for x in given}
    parsed: set[str] = set()
    for op in graph.get_operations():
        read = {index for index, x in enumerate(op.inputs) if x.name in rows}
        if any(x.name in parsed for x in op.inputs):
            # A sparse feature may leave as it was parsed. The step restores its width.
            whole = op.type == "SerializeSparse" and all(x.name in parsed for x in op.inputs)
            if not whole and op.type != "Identity":
                return False
            parsed.update(x.name for x in op.outputs)
        elif read:
            by_row = [_ROW_PARSERS[op.type]] if op.type in _ROW_PARSERS else row_inputs(op)
            sparse = 3 * op.get_attr("num_sparse") if op.type == "ParseExampleV2" else 0
            ragged = op.type == "ParseExampleV2" and op.get_attr("ragged_value_types")
            if ragged or read != set(by_row) or not all(map(_has_any_rows, op.outputs[sparse:])):
                return False
            parsed.update(x.name for x in op.outputs[:sparse])
            rows.update(x.name for x in op.outputs[sparse:])
    return all(x.name in rows or x.name in parsed for x in graph.outputs)


def _has_any_rows(tensor: tf.Tensor) -> bool:
    """Whether the number of rows is open, and their shape cannot depend on the other rows."""
    shape = tensor.shape
    return bool(shape.rank and shape[0] is None and shape[1:].is_fully_defined())
