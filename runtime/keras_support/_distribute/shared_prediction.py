"""Deals the batches of a prediction to the replicas in turn, and gives the results in order.

Each round begins and ends between two results, so a generator may be abandoned at any of them.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tensorflow as tf

from .._core import cluster, meetings
from .._core.stateful_ops import may_vary
from .._private import sending_internals, trace_internals
from .host_ops import HOST
from .step_trace import components

_LONGEST_TURN = 8  # The batches of one replica in a round. The first round has one.


def is_repeatable(function: Any) -> bool:
    """Whether a batch has the same results anywhere, and leaves no trace in those of the next."""
    graph = function.graph
    kinds = {kind for op in graph.get_operations() for kind in trace_internals.kinds_in(op)}
    return not any("PyFunc" in kind or may_vary(graph, kind) for kind in kinds)


class SharedPrediction:
    def __init__(self, model: Any, function: Any, with_workers: bool) -> None:
        """`function` takes the tensors of a batch. All workers must come if `with_workers`."""
        self._model, self._strategy, self._function = model, model.strategy, function
        self._with_workers = with_workers and cluster.worker_count(model.strategy) > 1
        self._devices = list(model.strategy.extended.worker_devices)
        saved = map(model.strategy.experimental_local_results, model.store.saved.values())
        self._copies = {id(each[0].handle): each for each in saved if len(each) > 1}

    def results(self, batches: Iterable[Any], alone: Callable[[Any], Any]) -> Iterator[Any]:
        """What `alone` would give for each batch. An error comes where it would have come."""
        remaining, turn = iter(batches), 1
        while True:
            workers = cluster.worker_count(self._strategy) if self._with_workers else 1
            taken, error = _take(remaining, wanted := turn * workers * len(self._devices))
            for batch, result in zip(taken, self._round(taken), strict=True):
                yield alone(batch) if result is None else result
            if error is not None:
                raise error
            if len(taken) < wanted:
                return
            turn = min(2 * turn, _LONGEST_TURN)

    def _round(self, batches: list[Any]) -> list[Any]:
        if len(batches) < 2:
            return [None] * len(batches)
        self._with_workers = self._with_workers and self._all_have(batches)
        if not self._with_workers:
            return self._on_own_replicas(batches)
        workers, own = cluster.worker_count(self._strategy), cluster.worker_index(self._strategy)
        found = meetings.packed(self._on_own_replicas(batches[own::workers]))
        parts = list(map(meetings.unpacked, cluster.exchange(self._strategy, found)))
        return [parts[index % workers][index // workers] for index in range(len(batches))]

    def _all_have(self, batches: list[Any]) -> bool:
        if meetings.company() is not meetings.Company.PRESENT:
            return False
        digest = hashlib.sha256()
        for x in components(batches):
            digest.update(str(x.shape).encode())
            with tf.device(HOST):
                digest.update(tf.fingerprint(tf.reshape(x, [1, -1])).numpy().tobytes())
        task = f"prediction {self._model.global_step} {digest.hexdigest()}"
        return cluster.all_offer(self._strategy, task)

    def _on_own_replicas(self, batches: list[Any]) -> list[Any]:
        count = len(self._devices)

        def in_turn(place: int) -> list[Any]:
            return [self._on_replica(place, batch) for batch in batches[place::count]]

        with ThreadPoolExecutor(count) as threads:
            parts = list(threads.map(in_turn, range(count)))
        return [parts[index % count][index // count] for index in range(len(batches))]

    def _on_replica(self, place: int, batch: Any) -> Any:
        """None if it fails."""

        def own(handle: tf.Tensor) -> tf.Tensor:
            copies = self._copies.get(id(handle))
            return handle if copies is None else copies[place].handle

        try:
            with tf.device(self._devices[place]):
                found = sending_internals.call_with(self._function, components(batch), own)
            return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, found)
        except tf.errors.OpError:
            return None


def _take(batches: Iterator[Any], count: int) -> tuple[list[Any], Exception | None]:
    taken = []
    try:
        for batch in itertools.islice(batches, count):
            taken.append(batch)
    except tf.errors.OpError as error:
        return taken, error
    return taken, None
