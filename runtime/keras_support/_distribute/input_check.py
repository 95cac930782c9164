"""Stops workers that train on different global batches. They compare between steps, and seldom."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import cluster, random_states, variables
from .._private import dataset_internals
from . import augmentation, checksums, deferred_maps
from .augmentation import Freedom
from .batches import ReplicaBatches, ShardBatches, WorkerRows
from .checksums import Checksum

_GROWTH, _LONGEST_GAP = 4, 1000
_ROWS_TO_DECODE, _ROWS_OF_ARRAYS = 8, 256

_SETS = (
    "They hash strings differently, so a set has another order on each. Make `import "
    "keras_support.same_data` the script's first import, or start all with PYTHONHASHSEED=0."
)
_DRAWS = (
    "Their random states differ. A seed depends on the worker or on the clock, or one worker or "
    "thread has drawn numbers that the others have not. Give that code a generator of its own."
)
_FILES = (
    "They read different files, or the rows depend on threads, on a random `filter`, or on a seed "
    "that they do not share. If each is meant to have its own data, pass batches of the "
    "per-replica size to `fit` through `keras_support.sharded`."
)


class Comparisons:
    """The checks of one training: after step 1, 4, 16 and so on, then every 1,000 steps."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy
        self._steps, self._due = 0, 1

    def count(self, steps: int, of_batch: Callable[[], dict[str, Checksum]]) -> None:
        """Note that all workers have come `steps` further. All raise if their batches differ."""
        self._steps += steps
        if self._steps < self._due:
            return
        self._due = min(self._steps * _GROWTH, self._steps + _LONGEST_GAP)
        own = [of_batch(), hash("a text"), random_states.digest()]
        sums, hashes, states = zip(*cluster.exchange(self._strategy, own), strict=True)
        if names := checksums.differing(sums):
            causes = [_SETS] * (len(set(hashes)) > 1) + [_DRAWS if len(set(states)) > 1 else _FILES]
            raise RuntimeError(
                f"The workers read different data by training step {self._steps} of this run: "
                f"they differ in {', '.join(names[:5])}. Each takes its rows of one global batch, "
                f"so all must see the same. Likely cause: {' Or: '.join(causes)}"
            )


class InputCheck:
    """Keeps the latest batch of a loop that runs inside one call, to be compared after it."""

    def __init__(self, dataset: Any, read: Any, strategy: tf.distribute.Strategy) -> None:
        """`read` is what the loop takes from `dataset`: all of it, or this worker's rows."""
        self._dataset, self._comparisons = augmentation.source_of(dataset), Comparisons(strategy)
        self._empty = tf.experimental.Optional.empty(read.element_spec)
        self._latest: tf.Variable | None = None
        if cluster.worker_count(strategy) > 1 and not isinstance(read.element_spec, ShardBatches):
            with tf.device("CPU:0"):
                empty = _variant(self._empty)
                self._latest = variables.outside_step(lambda: tf.Variable(empty, trainable=False))

    def kept(self, batch: tf.experimental.Optional) -> Any:
        """The value of `batch`, for the step. Keeping it copies no tensor."""
        if self._latest is not None:
            self._latest.assign(_variant(batch), read_value=False)
        return batch.get_value()

    def after(self, steps: int) -> None:
        if self._latest is not None and steps:
            self._comparisons.count(steps, self._checksums)

    @functools.cached_property
    def _freedoms(self) -> list[Freedom]:
        return augmentation.freedoms(self._dataset)

    def _checksums(self) -> dict[str, Checksum]:
        assert self._latest is not None
        kept = [self._latest.read_value()]
        batch = tf.nest.pack_sequence_as(self._empty, kept, expand_composites=True).get_value()
        if isinstance(batch, WorkerRows):
            if batch.raw is None:
                return {}
            batch = self._first_rows(batch.raw)
        elif isinstance(batch, ReplicaBatches):
            batch = batch.parts[0]
        found = checksums.of_tensors(checksums.named_leaves(batch), self._freedoms)
        whole = {"the number of batches": self._dataset.cardinality()}
        if Freedom.RANDOM in self._freedoms:  # What is left of the batch may say too little.
            made_from = augmentation.pipeline(self._dataset)
            held = [x for each in made_from for x in dataset_internals.held_tensors(each)]
            heads = [x[:_ROWS_OF_ARRAYS] if x.ndim else x for x in held]
            whole["the arrays or the seeds of the dataset"] = heads
        sums = checksums.of_tensors(whole, [Freedom.NONE] * len(whole))
        return found | {name: x._replace(tells_rows_apart=False) for name, x in sums.items()}

    def _first_rows(self, raw: Any) -> Any:
        """Every worker decodes the same few, which in training only one of them does."""
        if all(isinstance(x, tf.Tensor) for x in tf.nest.flatten(raw)):
            raw = tf.nest.map_structure(lambda x: x[:_ROWS_TO_DECODE], raw)
        return deferred_maps.undecoded(self._dataset).decoded(raw).get_single_element()


def _variant(optional: tf.experimental.Optional) -> tf.Tensor:
    return tf.nest.flatten(optional, expand_composites=True)[0]
