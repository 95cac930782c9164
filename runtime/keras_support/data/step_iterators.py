"""Input functions that read batches from several datasets, and combine them as they like."""

import contextlib
import contextvars
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import unfetched_ops
from .._distribute.grouping import consecutive
from .._distribute.step_trace import components
from .._private import trace_internals


class StepIterator:
    """For an input function that `dataset_from` calls: each `get_next()` is a new batch per step.

    The input ends when any of the datasets that it is computed from does.
    """

    def __init__(self, dataset: tf.data.Dataset) -> None:
        self.dataset, self.element_spec = dataset, dataset.element_spec

    def get_next(self, name: str | None = None) -> Any:
        reading = _reading.get()
        if reading is None:
            raise RuntimeError(
                "An input function that reads from a StepIterator cannot be called directly. Pass "
                "it to keras_support.dataset_from, which returns its dataset."
            )
        return reading.stand_in(self)


class _Reading:
    """One call of an input function, which is traced from its first `get_next()` on."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self.graph: Any = None
        self._reads: dict[StepIterator, list[list[tf.Tensor]]] = {}

    def stand_in(self, iterator: StepIterator) -> Any:
        if self.graph is None:
            self.graph = trace_internals.lasting_graph()
            self._stack.enter_context(trace_internals.extending(self.graph))
        spec = iterator.element_spec
        parts = [tf.raw_ops.Placeholder(dtype=x.dtype, shape=x.shape) for x in components(spec)]
        self._reads.setdefault(iterator, []).append(parts)
        return tf.nest.pack_sequence_as(spec, parts, expand_composites=True)

    def dataset_of(self, result: Any) -> tf.data.Dataset:
        """What the function computed from the stand-ins, mapped over the datasets."""
        needed = unfetched_ops.behind(unfetched_ops.ops_of(result))
        sources, stand_ins = [], []
        for iterator, reads in self._reads.items():
            used = [parts for parts in reads if any(part.op in needed for part in parts)]
            if used:  # As in TF1, a batch that nothing needs is not read.
                sources.append(consecutive(self.untraced(iterator.dataset), len(used)))
                stand_ins += [part for parts in used for part in parts]

        def compute(*batches: Any) -> Any:
            given = list(zip(stand_ins, components(batches), strict=False))
            for stand_in, part in given:
                part.set_shape(stand_in.shape)
            return self._copied(result, given)

        zipped = tf.data.Dataset.zip(*sources or [tf.data.Dataset.from_tensors(0).repeat()])
        return zipped.map(tf.autograph.experimental.do_not_convert(compute))

    def untraced(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        """A dataset that was made after the first `get_next()` exists only in the trace."""
        variant = tf.data.experimental.to_variant(dataset)
        if not tf.is_symbolic_tensor(variant):
            return dataset
        with tf.device("CPU:0"):
            made = tf.function(lambda: self._copied(variant, []), autograph=False)()
        return tf.data.experimental.from_variant(made, dataset.element_spec)

    def _copied(self, value: Any, given: list[tuple[tf.Tensor, tf.Tensor]]) -> Any:
        given = [*given, *((inner, outer) for outer, inner in self.graph.captures)]
        results = {inner.op: [outer] for inner, outer in given}
        needed = unfetched_ops.behind(unfetched_ops.ops_of(value)) - results.keys()
        if any(op.type == "Placeholder" for op in needed):
            raise ValueError("A dataset is made from another's batch. Use `flat_map` for that.")
        ops = [op for op in self.graph.get_operations() if op in needed]
        return unfetched_ops.copied(value, ops, results)


_reading: contextvars.ContextVar[_Reading | None] = contextvars.ContextVar("reading", default=None)


def call_input(function: Callable[[], Any]) -> Any:
    """What `function` returns; as a dataset, if it has read from a `StepIterator`."""
    with contextlib.ExitStack() as stack:
        reading = _Reading(stack)
        stack.callback(_reading.reset, _reading.set(reading))
        result = function()
    if reading.graph is None:
        return result
    if isinstance(result, tf.data.Dataset):
        return reading.untraced(result)
    return reading.dataset_of(tuple(result) if isinstance(result, list) else result)
