"""Takes the steps of a `FedModel`: NumPy values in, one compiled function, NumPy values out."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from ..._core import cluster, hooks, meetings
from ..._core.step import Step
from ..._distribute.step_trace import components
from ..._private import trace_internals
from . import feeds
from .compiling import Compiled
from .trace import Trace

Feed = Mapping[Any, Any] | None
_TRACED = (tf.Operation, trace_internals.SymbolicTensor)
_FETCHABLE = (tf.Operation, tf.Variable, keras.Variable, tf.IndexedSlices)


class Runner:
    """Keeps a compiled function for each choice of results and inputs."""

    def __init__(self, model: Any, step: Step, trace: Trace) -> None:
        self._model, self._step, self._trace = model, step, trace
        self._steps: dict[Any, Compiled] = {}
        self._file_writers: set[Compiled] = set()
        self._reads: dict[tf.Operation, tf.Tensor] = {}

    def values_of(self, fetches: Any, feed: Feed, asked: Any) -> Any:
        """`asked` are those of `fetches` that the program wants, and not its callbacks."""
        # A small step takes as long here as in TensorFlow, so the usual list avoids `tf.nest`.
        listed = type(fetches) in (list, tuple) and all(type(x) in _TRACED for x in fetches)
        if listed:
            flat = symbolic = list(fetches)
        else:
            flat = [self._resolved(fetch) for fetch in tf.nest.flatten(fetches)]
            symbolic = [x for x in components(flat) if graph_behind(x) is not None]
        given = {
            tensor.name: (tensor, value)
            for key, item in (feed or {}).items()
            for tensor, value in feeds.fed_values(self._trace, self._model._input(key), item)
        }
        computed = {}
        if symbolic:
            compiled = self._compiled(symbolic, given)
            compute = functools.partial(self.compute, given)
            if compiled.is_aside:
                computed = compute(symbolic)
            else:
                computed = hooks.observer.fed_step(self._step, asked, compiled, compute)
        values = [feeds.fetched_value(x, computed) for x in flat]
        return type(fetches)(values) if listed else tf.nest.pack_sequence_as(fetches, values)

    def _resolved(self, fetch: Any) -> Any:
        """A plain variable is read after the step. The result of its `assign` is computed in it."""
        write = trace_internals.pending_write(fetch)
        if write is not None and write not in self._reads:
            with self._model.tracing():
                self._reads[write] = fetch.read_value()
        if write is None and not (tf.is_tensor(fetch) or isinstance(fetch, _FETCHABLE)):
            raise TypeError(f"A step returns tensors, variables and updates, not {fetch!r}.")
        return fetch if write is None else self._reads[write]

    def _compiled(self, targets: Sequence[Any], given: dict[str, Any]) -> Compiled:
        key = tuple(map(id, targets)), tuple(given), self._trace.is_feeding
        if key not in self._steps:
            fed = [tensor for tensor, _ in given.values()]
            if any(graph_behind(each) is not self._trace.graph for each in [*targets, *fed]):
                raise ValueError("A step cannot mix the inputs and results of several models.")
            made = self._steps[key] = Compiled(self._model, targets, fed)
            if any(op.type == "WriteFile" for op in made.ops):
                self._file_writers.add(made)
        return self._steps[key]

    def compute(
        self, given: dict[str, Any], targets: Sequence[Any], call: Any = Compiled.__call__
    ) -> dict[str, tf.Tensor]:
        compiled = self._compiled(targets, given)

        def compute(tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
            found = self.compute(given, tensors) if tensors else {}
            return [found[tensor.name] for tensor in tensors]

        before, after = compiled.actions()
        for op in compiled.early_puts:  # Waiting for room could keep the step from making it.
            self._trace.puts[op].act(compute(list(op.inputs)), not compiled.sources)
        for act in before:
            act(compute)
        values = [given[tensor.name][1] for tensor in compiled.fed]
        try:
            values += [value for source in compiled.sources for value in source.read(compute)]
        finally:  # A dataset that has ended is restarted too.
            for act in after:
                act(compute)
        if given and compiled.sources:  # A program may feed a part of what it reads.
            pairs = zip(compiled.inputs, values, strict=True)
            values = [given[x.name][1] if x.name in given else value for x, value in pairs]
        if compiled.writes:
            self._model.note_change()
        self._wait_if_writing(compiled)
        if compiled.replicas == 1:
            results = call(compiled, values)
        else:
            with cluster.in_step(self._model.strategy):
                results = call(compiled, values)
        self._wait_if_writing(compiled)
        found = {x.name: value for x, value in zip(compiled.outputs, results, strict=True)}
        for op in compiled.late_puts:
            self._trace.puts[op].act([found[x.name] for x in op.outputs], True)
        return found

    def _wait_if_writing(self, compiled: Compiled) -> None:
        """All workers write the same bytes, so the file is whole once the last has done so."""
        if compiled in self._file_writers:
            meetings.wait_for_workers()


def graph_behind(value: Any) -> tf.Graph | None:
    if isinstance(value, tf.Operation) or tf.is_symbolic_tensor(value):
        return value.graph
    return getattr(trace_internals.pending_write(value), "graph", None)
