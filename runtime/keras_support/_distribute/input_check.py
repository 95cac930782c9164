"""Stops workers that train on different global batches. They compare between steps."""

import contextlib
import functools
from typing import Any

import tensorflow as tf

from .._core import cluster, random_states, variables
from .._core.task import open_line
from .._private import dataset_internals
from . import augmentation, checksums, deferred_maps, input_ends
from .augmentation import Freedom
from .batches import ReplicaBatches, ShardBatches, WorkerRows
from .checksums import Checksum
from .running_sums import RunningSums

_GROWTH, _LONGEST_GAP = 4, 1000
_ROWS_OF_ARRAYS, _MOST_VALUES = 256, 1 << 22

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
    """The checks of one training. All workers raise if their batches differ."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy, self.steps = strategy, 0
        self._telling: set[str] = set()  # The tensors whose rows have differed in some batch.

    def of_step(self, own: dict[str, Checksum]) -> None:
        self.steps += 1
        self.compare(own)

    def compare(self, own: dict[str, Checksum], what: str = "") -> None:
        self._telling.update(what + name for name, x in own.items() if x.tells_rows_apart)
        own = {
            what + name: x._replace(tells_rows_apart=what + name in self._telling)
            for name, x in own.items()
        }
        if names := checksums.differing(cluster.exchange(self._strategy, own)):
            signs = cluster.exchange(self._strategy, [hash("a text"), random_states.digest()])
            hashes, states = zip(*signs, strict=True)
            causes = [_SETS] * (len(set(hashes)) > 1) + [_DRAWS if len(set(states)) > 1 else _FILES]
            raise RuntimeError(
                f"The workers read different data by training step {self.steps} of this run: "
                f"they differ in {', '.join(names[:5])}. Each takes its rows of one global batch, "
                f"so all must see the same. Likely cause: {' Or: '.join(causes)}"
            )

    def unequal(self, own: dict[str, Checksum]) -> set[str]:
        """Those that differ, for whatever reason."""
        first, *others = cluster.exchange(self._strategy, own)
        pairs = ((name, Checksum(*first[name]), each[name]) for name in own for each in others)
        return {name for name, one, other in pairs if not one.matches(Checksum(*other))}


class InputCheck:
    """For a loop that runs inside one call. It sums up all batches, and keeps the latest.

    Workers compare both after step 1, 4, 16 and so on, then every 1,000 steps, and at the end.
    """

    def __init__(self, dataset: Any, read: Any, strategy: tf.distribute.Strategy) -> None:
        """`read` is what the loop takes from `dataset`: all of it, or this worker's rows."""
        self._dataset, self._comparisons = augmentation.source_of(dataset), Comparisons(strategy)
        self._empty = tf.experimental.Optional.empty(read.element_spec)
        self._due, self._compared = 1, 0
        self._is_on = cluster.worker_count(strategy) > 1
        self._is_on &= not isinstance(read.element_spec, ShardBatches)
        if not self._is_on:
            return
        with tf.device("CPU:0"):
            empty = _variant(self._empty)
            self._latest = variables.outside_step(lambda: tf.Variable(empty, trainable=False))
        self._may_end = bool(read.cardinality() != tf.data.INFINITE_CARDINALITY)
        self._whole_freedoms, names = self._freedoms, []
        if wholes := _wholes(read.element_spec):
            if isinstance(read.element_spec, WorkerRows):
                raw = deferred_maps.undecoded(self._dataset).raw
                self._whole_freedoms = augmentation.freedoms(raw)
            specs = checksums.named_leaves(wholes[0])
            present = (name for name, spec in specs.items() if augmentation.leaves(spec))
            pairs = zip(present, self._whole_freedoms, strict=True)
            names = [name for name, freedom in pairs if freedom < Freedom.RANDOM]
        self._sums = RunningSums(names)
        self._stored_apart: set[str] = set()

    def kept(self, batch: tf.experimental.Optional) -> Any:
        """The value of `batch`, for the step. Keeping it copies no tensor."""
        value = batch.get_value()
        if self._is_on:
            self._latest.assign(_variant(batch), read_value=False)
            self._sums.add(_wholes(value))
        return value

    def watching(self) -> contextlib.AbstractContextManager[None]:
        """For a call of the loop, in which one worker's input may end before the others'."""
        if self._is_on and self._may_end and (line := open_line()) is not None:
            return input_ends.watching(line, lambda: int(self._sums.steps.numpy()))
        return contextlib.nullcontext()

    def after(self, steps: int) -> None:
        self._comparisons.steps += steps
        if self._comparisons.steps >= self._due:
            self.compare()

    def compare(self) -> None:
        """Cover all steps so far. All workers must call this."""
        steps = self._comparisons.steps
        if not self._is_on or steps == self._compared:
            return
        self._compared, self._due = steps, min(steps * _GROWTH, steps + _LONGEST_GAP)
        kept = [self._latest.read_value()]
        batch = tf.nest.pack_sequence_as(self._empty, kept, expand_composites=True).get_value()
        if not (wholes := _wholes(batch)):
            return
        latest = checksums.of_tensors(checksums.named_leaves(wholes[0]), self._whole_freedoms)
        found = latest
        if isinstance(batch, WorkerRows):  # In training, only one worker decodes each row.
            decoded = deferred_maps.undecoded(self._dataset).decoded(batch.raw).get_single_element()
            found = checksums.of_tensors(checksums.named_leaves(decoded), self._freedoms)
            # Each worker's copy may hold the same example in other bytes, or under another name.
            self._stored_apart |= self._comparisons.unequal(latest)
        self._comparisons.compare(found | self._of_dataset)
        sums = {k: x for k, x in self._sums.taken(latest).items() if k not in self._stored_apart}
        self._comparisons.compare(sums, "an earlier ")

    @functools.cached_property
    def _freedoms(self) -> list[Freedom]:
        return augmentation.freedoms(self._dataset)

    @functools.cached_property
    def _of_dataset(self) -> dict[str, Checksum]:
        whole = {"the number of batches": self._dataset.cardinality()}
        if Freedom.RANDOM in self._freedoms:  # What is left of the batch may say too little.
            made_from = augmentation.pipeline(self._dataset)
            held = [x for each in made_from for x in dataset_internals.held_tensors(each)]
            heads = [x[:_ROWS_OF_ARRAYS] if x.ndim and _is_large(x) else x for x in held]
            whole["the arrays or the seeds of the dataset"] = heads
        sums = checksums.of_tensors(whole, [Freedom.NONE] * len(whole))
        return {name: x._replace(tells_rows_apart=False) for name, x in sums.items()}


def _is_large(array: tf.Tensor) -> bool:
    return bool(array.shape.num_elements() > _MOST_VALUES)


def _wholes(element: Any) -> list[Any]:
    """The batches in a step's input that every worker has whole; or their specs."""
    if isinstance(element, WorkerRows):
        return [element.raw] if augmentation.leaves(element.raw) else []
    return list(element.parts) if isinstance(element, ReplicaBatches) else [element]


def _variant(optional: tf.experimental.Optional) -> tf.Tensor:
    return tf.nest.flatten(optional, expand_composites=True)[0]
