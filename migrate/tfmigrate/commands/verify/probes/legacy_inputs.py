"""The original's input: making it repeatable, and as large as the batch of all workers."""

from __future__ import annotations

import argparse
import contextlib
import functools
import inspect
import random
import sys
from typing import Any, Iterator

import numpy as np

from . import graphs
from .patching import Function, after_import, in_project, tf, wrap
from .randomness import Noise

_DATA = "tensorflow.python.data."
_BATCHING = {
    f"{_DATA}ops.dataset_ops": ("DatasetV2.batch", "DatasetV2.padded_batch"),
    f"{_DATA}experimental.ops.batching": ("map_and_batch", "dense_to_sparse_batch"),
}
_ARRAY_QUEUES = "tensorflow_estimator.python.estimator.inputs.queues.feeding_functions"


def unrepeatable(graph: Any, inputs: list[Any]) -> bool:
    """Whether the input has an order or content that no seed of ours settles."""
    ops = graphs.ancestors(inputs)
    if any(op.type.startswith("QueueDequeue") for op in ops):
        ops |= graphs.ancestors(fillers(ops))
        runners = [x for x in graph.get_collection("queue_runners") if x.queue.queue_ref.op in ops]
        if any(len(runner.enqueue_ops) > 1 for runner in runners):  # Its threads take turns.
            return True
    return any(map(graphs.is_random, ops)) or any(
        "ShuffleAndRepeat" in op.type or "RandomShuffleQueue" in op.type or _is_sloppy(op)
        for op in graph.get_operations()
    )


def fillers(ops: set[Any]) -> set[Any]:
    """The ops that fill the queues which `ops` read, and the queues behind those."""
    found: set[Any] = set()
    while True:
        queues = [op.inputs[0] for op in ops if op.type.startswith("QueueDequeue")]
        users = {op for queue in queues for op in queue.consumers()}
        more = {op for op in users if op.type.startswith("QueueEnqueue")} - found
        if not more:
            return found
        found, ops = found | more, graphs.ancestors(more)


def is_parallel(graph: Any) -> bool:
    return any(
        "Parallel" in op.type or "MapAndBatch" in op.type
        for op in graph.get_operations()
        if "Dataset" in op.type
    )


def _is_sloppy(op: Any) -> bool:
    if "ParallelInterleave" not in op.type:
        return False
    flags = [tf.get_static_value(x) for x in op.inputs if x.dtype == tf.bool]
    return any(flags) or op.node_def.attr["deterministic"].s == b"false"


def keep_array_order(noise: Noise) -> None:
    def patch(module: Any) -> None:
        @wrap(module, "_enqueue_data")
        def _(original: Function, *args: Any, **kwargs: Any) -> Any:
            if kwargs.get("shuffle"):
                noise.used.add("array shuffle")
            return original(*args, **{**kwargs, "shuffle": False, "num_threads": 1})

    def patch_feeder(module: Any) -> None:
        @wrap(module.DataFeeder, "__init__")
        def _(original: Function, feeder: Any, *args: Any, **kwargs: Any) -> None:
            original(feeder, *args, **{**kwargs, "shuffle": False})
            if kwargs.get("shuffle") and feeder._batch_size < len(feeder.indices):
                noise.used.add("array shuffle")

    after_import(_ARRAY_QUEUES, patch)
    after_import("tensorflow.contrib.learn.python.learn.learn_io.data_feeder", patch_feeder)


def _has_one_shape(dataset: Any) -> bool:
    return all(
        isinstance(x, tf.TensorSpec) and x.shape.ndims and x.shape.is_fully_defined()
        for x in tf.nest.flatten(dataset.element_spec)
    )


class BatchMultiplier:
    """Multiplies the last batch size that a training input function asks for.

    With several iterators and a size for each, it multiplies all. With no size at all, it joins
    consecutive batches, if they have one shape.
    """

    def __init__(self, factor: int, project: str) -> None:
        self._factor, self._project = factor, project
        self._calls: list[int] | None = None
        self._last = -1
        self._size = 0  # The one that was multiplied.
        self._iterated: list[Any] = []  # The datasets of the input function's iterators.
        self._multiplies_all = self._joins = False
        after_import(f"{_DATA}ops.dataset_ops", self._patch_iterators)
        for module, names in _BATCHING.items():
            after_import(module, functools.partial(self._patch, names))
        after_import(_ARRAY_QUEUES, self._patch_arrays)
        after_import("tensorflow.python.ops.data_flow_ops", self._patch_queues)

    def _sized(self, size: Any) -> Any:
        if self._calls is None or graphs.in_function():
            return size
        self._calls.append(size)
        if len(self._calls) - 1 != self._last and not self._multiplies_all:
            return size
        self._size = size if isinstance(size, int) else 0
        return size * self._factor

    def _patch(self, names: tuple[str, ...], module: Any) -> None:
        def batch(original: Function, *args: Any, **kwargs: Any) -> Any:
            bound = inspect.signature(original).bind(*args, **kwargs)
            bound.arguments["batch_size"] = self._sized(bound.arguments["batch_size"])
            return original(*bound.args, **bound.kwargs)

        for dotted in names:
            owner, _, name = dotted.rpartition(".")
            wrap(getattr(module, owner) if owner else module, name)(batch)

    def _patch_iterators(self, module: Any) -> None:
        def make(original: Function, dataset: Any, *args: Any, **kwargs: Any) -> Any:
            if self._calls is not None:
                self._iterated.append(dataset)
                dataset = self._joined(dataset) if self._joins else dataset
            return original(dataset, *args, **kwargs)

        wrap(module.DatasetV1, "_make_one_shot_iterator")(make)
        wrap(module.DatasetV1, "_make_initializable_iterator")(make)

    def _joined(self, dataset: Any) -> Any:

        def merged(*parts: Any) -> Any:
            batch = parts if isinstance(dataset.element_spec, tuple) else parts[0]
            return tf.nest.map_structure(
                lambda x: tf.reshape(x, [-1, *x.shape.as_list()[2:]]), batch
            )

        return dataset.batch(self._factor).map(merged)

    def _patch_queues(self, module: Any) -> None:
        def dequeue(original: Function, queue: Any, n: Any, name: Any = None) -> Any:
            return original(queue, self._sized(n), name)

        wrap(module.QueueBase, "dequeue_many")(dequeue)
        wrap(module.QueueBase, "dequeue_up_to")(dequeue)

    def _patch_arrays(self, module: Any) -> None:
        """Their queue must have room for the larger batch."""

        @wrap(module, "_enqueue_data")
        def _(original: Function, data: Any, capacity: int, **kwargs: Any) -> Any:
            return original(data, capacity * self._factor, **kwargs)

    def call(self, input_fn: Function) -> tuple[Any, bool]:
        """What `input_fn` returns, and whether a batch size was found to multiply."""
        states = (np.random.get_state(), random.getstate())
        try:
            self._calls, self._last, self._iterated = [], -1, []
            self._multiplies_all = self._joins = False
            with tf.Graph().as_default():  # A rehearsal, to learn which call is the last.
                tf.compat.v1.train.create_global_step()
                rehearsed = input_fn()
            is_dataset = hasattr(rehearsed, "element_spec")
            datasets = [rehearsed] if is_dataset else self._iterated
            self._multiplies_all = len(self._calls) == len(datasets) > 1
            self._joins = bool(datasets) and not self._calls and all(map(_has_one_shape, datasets))
            np.random.set_state(states[0])
            random.setstate(states[1])
            self._calls, self._last = [], len(self._calls) - 1
            result = input_fn()
            result = self._joined(result) if self._joins and is_dataset else result
            return result, self._joins or self._last >= 0
        finally:
            self._calls = None

    @contextlib.contextmanager
    def settings(self, params: Any) -> Iterator[None]:
        """While the model is built, the settings that hold the batch size hold the larger one."""
        size, self._size = self._size, 0
        places = [
            (holder, name)
            for holder in self._holders(params)
            for name, value in list(holder.items())
            if "batch" in str(name).lower() and type(value) is int and value == size > 0
        ]
        for holder, name in places:
            holder[name] = size * self._factor
        try:
            yield
        finally:
            for holder, name in places:
                holder[name] = size

    def _holders(self, params: Any) -> list[Any]:
        own = [
            vars(module)
            for module in list(sys.modules.values())
            if inspect.ismodule(module)
            and in_project(self._project, str(vars(module).get("__file__")))
        ]
        own += [vars(sys.modules["__main__"])]
        values = [params, *(value for names in own for value in names.values())]
        holders = [*own, *(x for x in values if type(x) is dict)]
        holders += [vars(x) for x in values if type(x) is argparse.Namespace]
        holders += [vars(params)] if hasattr(params, "__dict__") else []
        return [*holders, _Flags()] if "absl.flags" in sys.modules else holders


class _Flags:
    """The values of absl's flags, as a dict."""

    def items(self) -> Any:
        return sys.modules["absl.flags"].FLAGS.flag_values_dict().items()

    def __setitem__(self, name: str, value: int) -> None:
        sys.modules["absl.flags"].FLAGS[name].value = value
