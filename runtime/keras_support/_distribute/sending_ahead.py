"""Sends each GPU its own rows of the next batch while it works on this one."""

import functools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .._private import dataset_internals, sending_internals, trace_internals
from . import host_ops
from .batches import ReplicaBatches, WorkerRows, _ceiling, _first_rows, _rows, _span, _static_rows


def shows_early_reading(dataset: Any, unless_prefetched: bool = False) -> bool:
    """Whether a program could tell that it is read early, as it runs Python or reads weights."""
    if unless_prefetched and sending_internals.prefetches(dataset):
        return False
    for graph in dataset_internals.function_graphs(dataset):
        kinds = (x for op in graph.get_operations() for x in trace_internals.kinds_in(op))
        others = any(x.dtype == tf.variant for x in graph.internal_captures)
        if others or any("PyFunc" in kind or kind == "ReadVariableOp" for kind in kinds):
            return True
    sources = dataset_internals.inputs_of(dataset)
    hidden = sending_internals.hides_its_source(dataset)
    return hidden or any(shows_early_reading(each, unless_prefetched) for each in sources)


def travels(x: Any) -> bool:
    """TensorFlow keeps int32 on the host, and text and sparse features are prepared there."""
    numbers = isinstance(x, tf.Tensor) and (x.dtype.is_floating or x.dtype.is_integer)
    return numbers and x.dtype != tf.int32 and bool(x.shape.rank)


def is_cut(batch: Any, gpus: int, replicas: int) -> bool:
    """Whether a worker's input for a step holds more than the rows of one of its `gpus`."""
    sharers = gpus if isinstance(batch, WorkerRows) else replicas
    return sharers > 1 and not isinstance(batch, ReplicaBatches)


class SentAhead:
    """An iterator whose batches stay on the host, and whose GPUs have their rows already."""

    def __init__(self, dataset: Any, gpus: list[str], first: int = 0, replicas: int = 1) -> None:
        """`first` is the place of the first of `gpus` among the `replicas` that share a batch."""
        self._gpus, self._first, self._replicas = gpus, first, replicas
        self._spec, host = dataset.element_spec, host_ops.host_of(gpus[0])
        self._cuts = is_cut(self._spec, len(gpus), replicas)
        with tf.device(host):
            dealt = dataset.flat_map(tf.autograph.experimental.do_not_convert(self._deal))
        self._host, *self._ready = sending_internals.dealt_to(dealt, [host, *gpus], host)

    def _sent(self, batch: Any, place: int) -> list[tf.Tensor]:
        """The tensors of which the GPU at `place` gets all, or else its rows."""
        if isinstance(batch, ReplicaBatches):
            batch = batch.parts[(self._first + place) % len(batch.parts)]
        rows = batch.rows if isinstance(batch, WorkerRows) else batch
        found = list(filter(travels, tf.nest.flatten(rows)))
        if not self._cuts:
            return found
        return [x for x in found if _static_rows(x) in (None, _static_rows(_first_rows(rows)))]

    def _deal(self, *parts: Any) -> tf.data.Dataset:
        """One element for the host and one for each GPU, all of one type."""
        batch = parts if type(self._spec) is tuple else parts[0]
        own = [self._rows_for(batch, place) for place in range(len(self._gpus))]
        whole = tf.experimental.Optional.from_value(batch)
        nothing = tf.experimental.Optional.empty(whole.element_spec)
        elements = [(whole, *(x[:0] for x in own[0])), *((nothing, *rows) for rows in own)]
        datasets = map(tf.data.Dataset.from_tensors, elements)
        return functools.reduce(tf.data.Dataset.concatenate, datasets)

    def _rows_for(self, batch: Any, place: int) -> list[tf.Tensor]:
        if not self._cuts:
            return self._sent(batch, place)
        is_whole = not isinstance(batch, WorkerRows)
        total = _rows(_first_rows(batch)) if is_whole else batch.total
        most = _ceiling(total, self._replicas)
        start, size = _span(total, most, self._first + place)
        start = start if is_whole else tf.where(size > 0, place * most, 0)
        return [x[start : start + tf.maximum(size, 1)] for x in self._sent(batch, place)]

    def get_next_as_optional(self) -> tf.experimental.Optional:
        """Its value starts with an `Optional` of the batch, which must be passed to `join`."""
        return self._host.get_next_as_optional()

    def join(self, batch: Any) -> Any:
        """`batch` with what the GPUs hold: in the place of a tensor, or as its `own_rows`."""
        whole = {}
        for place, (gpu, iterator) in enumerate(zip(self._gpus, self._ready, strict=True)):
            with tf.device(gpu):
                _, *held = iterator.get_next()
            for x, own in zip(self._sent(batch, place), held, strict=True):
                if self._cuts:
                    x.own_rows = {**getattr(x, "own_rows", {}), self._first + place: own}
                else:
                    own.set_shape(x.shape)
                    whole[id(x)], own.on_host = own, x
        flat = [whole.get(id(x), x) for x in tf.nest.flatten(batch)]
        return tf.nest.pack_sequence_as(self._spec, flat)  # With its dicts in their order.

    def __iter__(self) -> Iterator[Any]:
        for whole, *_ in self._host:
            with tf.device(host_ops.HOST):
                batch = whole.get_value()
            yield self.join(batch)


def for_one_device(dataset: Any, strategy: tf.distribute.Strategy) -> Any:
    """The batches of an evaluation, which runs on the first GPU."""
    gpus = host_ops.gpus_of(strategy)[:1]
    if not gpus or shows_early_reading(dataset, unless_prefetched=True):
        return dataset
    return SentAhead(dataset, gpus)
