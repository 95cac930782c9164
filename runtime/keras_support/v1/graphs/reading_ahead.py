"""Reads a dataset one element early, and sends each GPU its rows of that while a step runs."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import tensorflow as tf

from ..._core import cluster
from ..._distribute import host_ops
from ..._distribute.step_trace import components


def span(total: Any, index: Any, replicas: int) -> tuple[Any, Any]:
    """Where a replica's rows of a fed batch start and end."""
    return total * index // replicas, total * (index + 1) // replicas


def rows_on_gpus(value: tf.Tensor, strategy: tf.distribute.Strategy) -> list[tf.Tensor]:
    """The rows of each of this worker's GPUs, on that GPU."""
    if (ready := getattr(value, "sent_rows", None)) is not None:
        return list(ready)
    if (reader := getattr(value, "reader", None)) is not None:
        reader[0].wanted.add(reader[1])
    found = []
    for index, gpu in enumerate(host_ops.gpus_of(strategy), cluster.first_replica(strategy)):
        with tf.device(host_ops.HOST):
            rows = value[slice(*span(value.shape[0], index, strategy.num_replicas_in_sync))]
        with tf.device(gpu):
            found.append(tf.identity(rows))
    return found


class ReadAhead:
    """Once a divided step has asked for the rows of a tensor, those of later elements are ready."""

    def __init__(self, iterator: Any, strategy: tf.distribute.Strategy) -> None:
        self._iterator, self._strategy = iterator, strategy
        self.wanted: set[int] = set()
        self._thread = ThreadPoolExecutor(1)
        self._next: Future[Sequence[tf.Tensor]] | None = None

    def get_next(self) -> Sequence[tf.Tensor]:
        coming, self._next = self._next, None
        element = self._read() if coming is None else coming.result()
        if self.wanted:
            self._next = self._thread.submit(self._read)
        return element

    def _read(self) -> Sequence[tf.Tensor]:
        element = components(self._iterator.get_next())
        for place, value in enumerate(element):
            if place in self.wanted and value.shape.rank:
                value.sent_rows = rows_on_gpus(value, self._strategy)
            else:
                value.reader = self, place
        return element
