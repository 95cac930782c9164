"""Reads input of which each worker has a shard, until the longest one ends."""

import base64
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from .._core import cluster, variables
from . import augmentation


class ShardReader:
    """Gives a step this worker's `ShardBatches`, and after them one that counts for nothing.

    That one holds real examples, since made-up ones could give NaN. All workers must make this.
    """

    def __init__(self, groups: tf.data.Dataset, strategy: tf.distribute.Strategy) -> None:
        self._strategy, self._iterator = strategy, iter(groups)
        self._first = self._iterator.get_next_as_optional()
        self._begun = variables.outside_step(lambda: tf.Variable(0, False, dtype=tf.int64))
        have = cluster.exchange(strategy, bool(self._first.has_value()))
        spare = self._first.get_value() if self._first.has_value() else None
        if any(have) and not all(have):
            spare = lent(spare, groups.element_spec, have.index(True), strategy)
        self._spare = spare and spare._replace(filled=tf.constant(0))

    def next(self) -> tuple[tf.Tensor, Callable[[], Any]]:
        """Whether any worker has a batch left, and a function that gives this one's."""
        begun = self._begun.assign_add(1) > 1
        group = tf.cond(begun, self._iterator.get_next_as_optional, lambda: self._first)
        left = self._strategy.run(lambda: tf.cast(group.has_value(), tf.float32))
        more = self._strategy.reduce("SUM", left, axis=None) > 0
        if self._spare is None:  # No worker has any.
            return more, group.get_value
        return more, lambda: tf.cond(group.has_value(), group.get_value, lambda: self._spare)


def by_turns(own: Any, workers: Iterable[int], strategy: tf.distribute.Strategy) -> Iterator[Any]:
    """On all workers, the next element of each one's iterator in turn, until the longest ends."""
    left = list(workers)
    while left:
        worker = left.pop(0)
        batch = next(own, None) if worker == cluster.worker_index(strategy) else None
        if (batch := lent(batch, own.element_spec, worker, strategy)) is not None:
            left.append(worker)
            yield batch


def lent(own: Any, spec: Any, lender: int, strategy: tf.distribute.Strategy) -> Any:
    """The element that one worker has, on all of them. None if it has none."""
    lends = cluster.worker_index(strategy) == lender and own is not None
    parts = [x for x in tf.nest.flatten(own, expand_composites=True) if lends and x is not None]
    texts = [base64.b64encode(tf.io.serialize_tensor(x).numpy()).decode() for x in parts]
    if not (texts := cluster.exchange(strategy, texts)[lender]):
        return None
    given = map(base64.b64decode, texts)
    parts = [
        tf.io.parse_tensor(next(given), x.dtype) if augmentation.leaves(x) else None
        for x in tf.nest.flatten(spec, expand_composites=True)
    ]
    return tf.nest.pack_sequence_as(spec, parts, expand_composites=True)
