"""Datasets that a `FedModel` reads by itself: one element for each step that needs it."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ..._core import cluster
from ..._distribute import augmentation, host_ops
from ..._distribute.sending_ahead import shows_early_reading
from ..._distribute.step_trace import components
from . import feeds, turns
from .reading_ahead import ReadAhead
from .trace import Compute, current_trace


class Batches:
    """A place in a dataset. A step that finds it at the end raises `tf.errors.OutOfRangeError`."""

    _start: Callable[[Compute], None] | None

    def __init__(self, dataset: tf.data.Dataset, started: bool = True) -> None:
        """Unless it is `started`, a step must run `initializer` first, with the dataset's feed."""
        self._prepare(dataset.element_spec)
        self.dataset = dataset
        self.initializer = self.make_initializer(dataset)
        self._start = self._trace.actions[self.initializer] if started else None

    def _prepare(self, spec: Any) -> None:
        self.element_spec, self._trace = spec, current_trace()
        self._iterator: Any = None
        self._start, self._lock = None, threading.Lock()
        self._handle: tf.Tensor | None = None
        self.latest_dataset: Any = None  # That of the element which was read last.

    @classmethod
    def from_structure(cls, output_types: Any, output_shapes: Any = None) -> "Batches":
        """One that reads whichever dataset's `make_initializer` ran last."""
        if output_shapes is None:
            output_shapes = tf.nest.map_structure(lambda _: tf.TensorShape(None), output_types)
        batches = cls.__new__(cls)
        batches._prepare(_specs(output_types, output_shapes))
        return batches

    @classmethod
    def from_string_handle(
        cls, string_handle: tf.Tensor, output_types: Any, output_shapes: Any = None
    ) -> "Batches":
        """One that reads from the `Batches` whose `string_handle` is fed."""
        batches = cls.from_structure(output_types, output_shapes)
        batches._handle = string_handle
        return batches

    @property
    def output_types(self) -> Any:
        return output_types(self)

    @property
    def output_shapes(self) -> Any:
        return output_shapes(self)

    def make_initializer(self, dataset: tf.data.Dataset, name: str | None = None) -> tf.Operation:
        """An update that starts reading `dataset` from its beginning."""
        variant, spec = tf.data.experimental.to_variant(dataset), dataset.element_spec

        def start(compute: Compute) -> None:
            (made,) = compute([variant])
            with tf.device(host_ops.HOST):  # On a GPU, it would put every batch there whole.
                self._iterator = iter(tf.data.experimental.from_variant(tf.identity(made), spec))
            self.latest_dataset, strategy = dataset, self._trace.graph.model.strategy
            if self._trace.is_feeding:  # No other worker is there to take turns with.
                return
            if cluster.worker_count(strategy) > 1 and (
                own := turns.shard_indices(dataset, compute)
            ):
                self._iterator = turns.Turns(self._iterator, own, strategy)
            elif host_ops.gpus_of(strategy) and not shows_early_reading(dataset, True):
                self._iterator = ReadAhead(self._iterator, strategy)

        initializer = self._trace.action(start)
        self._trace.restarts[initializer] = self
        return initializer

    @property
    def is_started(self) -> bool:
        return self._iterator is not None

    def rewind(self) -> None:
        """One that starts by itself does so again."""
        if self._start is not None:
            self._iterator = None

    def string_handle(self, name: str | None = None) -> tf.Tensor:
        key = f"batches_{len(self._trace.handles)}".encode()
        self._trace.handles[key] = self
        return tf.constant(key)

    def get_next(self, name: str | None = None) -> Any:
        element = tf.nest.map_structure(feeds.stand_in, self.element_spec)
        reader = _Reader(self, components(element))
        self._trace.sources.update({tensor.op: reader for tensor in reader.tensors})
        return element

    def read(self, compute: Compute) -> list[tf.Tensor]:
        if self._handle is not None:
            chosen: Batches = self._trace.handles[compute([self._handle])[0].numpy()]
            element = chosen.read(compute)
            self.latest_dataset = chosen.latest_dataset
            return element
        with self._lock:  # Several feeders may read it.
            if self._iterator is None and self._start is not None:
                self._start(compute)
        if self._iterator is None:
            message = "A step reads a dataset whose initializer has not run. Run that first."
            raise tf.errors.FailedPreconditionError(None, None, message)
        return components(self._iterator.get_next())


class _Reader:
    """Each `get_next` takes an element of its own."""

    def __init__(self, batches: Batches, tensors: list[tf.Tensor]) -> None:
        self.batches, self.tensors = batches, tensors

    def read(self, compute: Compute) -> list[tf.Tensor]:
        return self.batches.read(compute)

    def freedoms(self) -> list[augmentation.Freedom]:
        return _freedoms(self.batches.latest_dataset)


@functools.lru_cache(maxsize=8)
def _freedoms(dataset: tf.data.Dataset) -> list[augmentation.Freedom]:
    specs = augmentation.leaves(dataset.element_spec)
    pairs = zip(specs, augmentation.freedoms(dataset), strict=True)
    return [x for spec, x in pairs for _ in tf.nest.flatten(spec, expand_composites=True)]


def _specs(types: Any, shapes: Any) -> Any:
    if isinstance(types, dict):
        return {key: _specs(kind, shapes[key]) for key, kind in types.items()}
    if isinstance(types, list | tuple):
        parts = [_specs(*pair) for pair in zip(types, shapes, strict=True)]
        return type(types)(*parts) if hasattr(types, "_fields") else tuple(parts)
    return tf.TensorSpec(shapes, types)


def output_types(source: Any) -> Any:
    """The types in an element of a dataset or of `Batches`."""
    return tf.nest.map_structure(lambda spec: spec.dtype, source.element_spec)


def output_shapes(source: Any) -> Any:
    """The shapes in an element of a dataset or of `Batches`."""
    return tf.nest.map_structure(lambda spec: spec.shape, source.element_spec)
