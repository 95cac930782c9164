"""Reads a dataset of which each worker has a shard, for steps whose batch is global."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from ..._core import cluster
from ..._distribute import augmentation, shards
from ..._private import dataset_internals
from .trace import Compute


def shard_indices(dataset: tf.data.Dataset, compute: Compute) -> list[int]:
    """What each `shard` in the making of `dataset` was told to keep."""
    given = (x for each in augmentation.pipeline(dataset) for x in dataset_internals.shard_of(each))
    return [int(compute([x])[0] if tf.is_symbolic_tensor(x) else x) for x in given]


class Turns:
    """Gives all workers the next batch of each in turn, until the longest shard has ended.

    If they have the same shard, as when a setting switches the sharding off, each reads its own.
    """

    def __init__(self, own: Any, indices: list[int], strategy: tf.distribute.Strategy) -> None:
        self._batches = _by_turns(own, indices, strategy)

    def get_next(self) -> Any:
        batch = next(self._batches, None)
        if batch is None:
            raise tf.errors.OutOfRangeError(None, None, "End of sequence")
        return batch


def _by_turns(own: Any, indices: list[int], strategy: tf.distribute.Strategy) -> Iterator[Any]:
    of_workers = cluster.exchange(strategy, indices)
    if all(each == indices for each in of_workers):
        yield from own
        return
    # Workers that were given the same shard would read it twice.
    left = [worker for worker, each in enumerate(of_workers) if of_workers.index(each) == worker]
    yield from shards.by_turns(own, left, strategy)
