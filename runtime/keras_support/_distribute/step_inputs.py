"""The input of a training step: as one device would see it, and as each replica holds it."""

import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import Any

import tensorflow as tf

from .._private import trace_internals
from .._private.dataset_internals import last_stages
from . import replicas
from .batches import (
    ReplicaBatches,
    WorkerRows,
    _cut,
    _first_rows,
    _has_rows,
    _rows,
    _static_rows,
    replica_part,
    replica_rows,
)
from .layouts import Entries, Layout, Rows, Sizes
from .padding import Padding
from .row_parts import Part, part_of
from .step_trace import components

_UNEVEN = (
    "The tensors of a batch differ in their first dimension, so it cannot be divided. Give those "
    "that hold no examples a static shape, with tf.ensure_shape in the input function."
)

_UNPADDED = (
    "The workers' batches differ in width, and the first ones showed no padding to make them as "
    "wide. Pad them to one width in the input function."
)

_UNLIKE = (
    "Each worker's batch now has a value of its own that is no row, so they do not form one. Give "
    "that value a row for each example in the input function."
)


def examples_in(batch: Any) -> tf.Tensor:
    return _rows(_first_rows(batch))


def rows_of(batch: Any, start: tf.Tensor, size: int) -> Any:
    """At most `size` of them. What is no batch stays whole."""
    fixed = _static_rows(_first_rows(batch))

    def cut(x: Any) -> Any:
        if not _has_rows(x) or _static_rows(x) not in (None, fixed):
            return x
        part = _cut(x, start, tf.constant(size))
        if x.shape.rank and not isinstance(x, tf.RaggedTensor):
            part.set_shape([_static_rows(x) and size, *x.shape[1:]])
        return part

    return tf.nest.map_structure(cut, batch)


def usual_size(dataset: tf.data.Dataset) -> int | None:
    """The size of a full batch, if the end of the pipeline shows it."""
    source, stages = last_stages(dataset)
    while stages and stages[-1].size is None:
        source, stages = last_stages(source)
    return int(stages[-1].size) if stages else None


@dataclasses.dataclass
class Held:
    """What one replica has of the inputs, by the names of those in the trace."""

    part: Part
    whole: dict[str, tf.Tensor]
    own: dict[str, Callable[[], tf.Tensor]]


class StepInput:
    def __init__(
        self,
        spec: Any,
        strategy: tf.distribute.Strategy,
        divides: bool = True,
        stretched: bool = False,
    ) -> None:
        """For batches of the `spec`. Unless it `divides` them, all their tensors stay whole."""
        with trace_internals.lasting_graph().as_default():
            batch = tf.experimental.Optional.empty(spec).get_value()
        self.batch, self._divides, self._stretched = batch, divides, stretched
        self._strategy = strategy
        self.paddings: dict[int, Padding] = {}
        self.common: list[int] = []  # The places of values that all shards must have alike.
        self.is_ready_made = isinstance(batch, ReplicaBatches)
        self.is_whole = not isinstance(batch, ReplicaBatches | WorkerRows)
        self._sample, pieces = batch, 1
        if isinstance(batch, ReplicaBatches):
            self._sample, pieces = batch.parts[0], strategy.num_replicas_in_sync
        elif isinstance(batch, WorkerRows):
            self._sample = batch.rows
            pieces = strategy.num_replicas_in_sync // len(strategy.extended.worker_devices)
        self._fixed = _static_rows(_first_rows(self._sample))
        self.size = None if self._fixed is None else self._fixed * pieces  # If it is static.
        self.layouts: dict[str, Layout] = {}
        self._traced: list[Any] = []
        self._flat = tf.nest.flatten(self._sample)
        self.with_examples = [i for i, x in enumerate(self._flat) if self._has_examples(x)]

    def reading(self, spec: Any) -> "StepInput":
        """One for the same trace, whose batches come in another form."""
        other = StepInput(spec, self._strategy, self._divides, self._stretched)
        other.layouts, other._traced, other.paddings = self.layouts, self._traced, self.paddings
        other.common = self.common
        return other

    def _has_examples(self, x: Any) -> bool:
        """A size of its own marks something that is no batch, such as an adjacency matrix."""
        plain = self._divides and isinstance(x, tf.Tensor | tf.SparseTensor)
        return plain and _has_rows(x) and _static_rows(x) in (None, self._fixed)

    def can_be_joined(self) -> bool:
        """Whether the replicas' batches are known to form one along their first axis."""
        others = (x for x in tf.nest.flatten(self._sample) if not self._has_examples(x))
        constant = all(x.shape.is_fully_defined() for x in components(list(others)))
        return constant or not self.is_ready_made

    def _read(self, used: Collection[str]) -> list[int]:
        return [i for i, x in enumerate(self._traced) if any(y.name in used for y in components(x))]

    def others(self, used: Collection[str]) -> list[int]:
        """The places of the tensors that hold no examples, among those that the step reads."""
        return [i for i in self._read(used) if i not in self.with_examples]

    def of_any_width(self, used: Collection[str]) -> list[int]:
        read = (i for i in self._read(used) if i in self.with_examples)
        return [i for i in read if not self._flat[i].shape[1:].is_fully_defined()]

    def is_settled(self, used: Collection[str]) -> bool:
        """Whether their shapes alone show that ready-made batches form one."""
        even = self._fixed is not None or len(self.with_examples) == 1
        return even and not self.others(used) and not self.of_any_width(used)

    def placeholders(self, size: int | None) -> Any:
        """The global batch of `size` examples, as inputs of the graph that is being traced."""

        def placeholder(dtype: tf.DType, shape: Any, layout: Layout = None) -> tf.Tensor:
            tensor = tf.raw_ops.Placeholder(dtype=dtype, shape=shape, name="input")
            self.layouts[tensor.name] = layout
            return tensor

        def like(x: Any) -> Any:
            return None if x is None else placeholder(x.dtype, x.shape)

        def traced(x: Any) -> Any:
            if not self._has_examples(x):
                return tf.nest.map_structure(like, x, expand_composites=True)
            rows = None if _static_rows(x) is None else size
            shape = tf.TensorShape([rows]).concatenate(x.shape[1:])
            if isinstance(x, tf.Tensor):
                return placeholder(x.dtype, shape, Rows())
            rank, name = x.shape.rank, str(len(self.layouts))
            sparse = tf.SparseTensor(
                placeholder(tf.int64, [None, rank], Entries(name, are_indices=True)),
                placeholder(x.dtype, [None], Entries(name)),
                placeholder(tf.int64, [rank], Sizes((1, *[0] * ((rank or 32) - 1)))),
            )
            sparse.set_shape(shape)
            return sparse

        self.layouts, self._traced = {}, []
        self._traced = list(map(traced, tf.nest.flatten(self._sample)))
        return tf.nest.pack_sequence_as(self._sample, self._traced)

    @property
    def at_hand(self) -> list[str]:
        """The inputs that every replica has whole."""
        has_all = self.is_whole and not self._stretched
        return [name for name, layout in self.layouts.items() if has_all or layout is None]

    def held(self, batch: Any) -> Held:
        """For the replica that is running."""
        self.batch = batch
        if self.is_ready_made:
            part, values = self._ready_made()
        else:
            total = _rows(_first_rows(self.batch)) if self.is_whole else self.batch.total
            part = part_of(total)
            values = tf.nest.flatten(self.batch if self.is_whole else replica_part(self.batch)[0])
        found, at_hand = Held(part, {}, {}), set(self.at_hand)
        for traced, value in zip(self._traced, values, strict=True):
            own = functools.cache(functools.partial(self._own, value, part))
            for index, (x, given) in enumerate(zip(*map(components, (traced, value)), strict=True)):
                if self.layouts[x.name] is not None:
                    found.own[x.name] = functools.partial(_part_of, own, index)
                if x.name in at_hand:
                    given.set_shape(x.shape)
                    found.whole[x.name] = replicas.mark_shared(given)
        return found

    def _own(self, value: Any, part: Part) -> Any:
        if not self.is_whole:
            return value
        if _static_rows(value) is None and value is not _first_rows(self.batch):
            tf.raw_ops.Assert(condition=_rows(value) == part.total, data=[_UNEVEN])
        return replica_rows(value, part.start, part.held)

    def _ready_made(self) -> tuple[Part, list[Any]]:
        """Each replica has a batch of its own. All are padded as if they had been made as one."""
        context = tf.distribute.get_replica_context()
        index = int(tf.get_static_value(context.replica_id_in_sync_group))
        place = index % len(self.batch.parts)
        batch = self.batch.parts[place]
        values = tf.nest.flatten(batch)
        size = tf.where(place < self.batch.filled, _rows(_first_rows(batch)), 0)
        for i, (rank, _) in self.paddings.items():
            values[i].set_shape([None] * rank)
        for x in (values[i] for i in self.with_examples if _static_rows(values[i]) is None):
            if x is not _first_rows(batch):
                tf.raw_ops.Assert(condition=_rows(x) == examples_in(batch), data=[_UNEVEN])
        varying = [
            i
            for i in self.with_examples
            if values[i].shape.rank and not values[i].shape[1:].is_fully_defined()
        ]
        widths = [tf.shape(values[i])[1:] for i in varying]
        marks = [_mark(x) for i in self.common for x in components(values[i])]
        own = tf.cast(tf.concat([[size], *widths, *marks], 0), tf.int64)
        position = tf.one_hot(index, context.num_replicas_in_sync, dtype=tf.int64)
        every = tf.cast(replicas.all_sum([position[:, None] * own])[0], tf.int32)
        sizes, start = every[:, 0], 1
        if marks:
            common = every[:, -len(marks) :]
            tf.raw_ops.Assert(condition=tf.reduce_all(common == common[0]), data=[_UNLIKE])
        # The batch that an empty replica holds must not widen the others'.
        widest = tf.reduce_max(every * tf.sign(sizes)[:, None], 0)
        for i in varying:
            end = start + values[i].shape.rank - 1
            padding = self.paddings.get(i)
            if padding and padding.value is None:
                fits = (size == 0) | tf.reduce_all(tf.shape(values[i])[1:] == widest[start:end])
                tf.raw_ops.Assert(condition=fits, data=[_UNPADDED])
            filler = padding and padding.value
            values[i], start = _with_widths(values[i], widest[start:end], filler), end
        values = [_first(x, tf.maximum(size, 1)) if self._has_examples(x) else x for x in values]
        first = tf.where(size > 0, tf.reduce_sum(sizes[:index]), 0)
        return Part(first, size, tf.reduce_sum(sizes), sizes), values


def _mark(x: tf.Tensor) -> tf.Tensor:
    return tf.bitcast(tf.fingerprint(tf.reshape(x, [1, -1]))[:, :4], tf.int32)


def _part_of(own: Callable[[], Any], index: int) -> tf.Tensor:
    return components(own())[index]


def _first(x: Any, count: tf.Tensor) -> Any:
    return _cut(x, tf.constant(0), count)


def _with_widths(x: Any, widths: tf.Tensor, filler: Any) -> Any:
    shape = tf.concat([tf.shape(x)[:1], widths], 0)
    kept, corner = tf.minimum(tf.shape(x), shape), tf.zeros_like(shape)
    if isinstance(x, tf.SparseTensor):
        inside = tf.sparse.slice(x, tf.cast(corner, tf.int64), tf.cast(kept, tf.int64))
        return tf.SparseTensor(inside.indices, inside.values, tf.cast(shape, tf.int64))
    paddings = tf.stack([corner, shape - kept], 1)
    # With no filler, the step does not read these values, or the replica counts for nothing.
    value = tf.zeros([], x.dtype) if filler is None else tf.constant(filler, x.dtype)
    return tf.pad(tf.slice(x, corner, kept), paddings, constant_values=value)
