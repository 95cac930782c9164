"""The batches that the converted program made for itself, which replaying would hide."""

import copy
import zlib
from collections import defaultdict

import numpy as np

from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.probes.recording import TRAIN, Array, Entry

_MOST_SAMPLES = 4096
_BY_STATISTICS = (
    "The input has randomness of its own, or is sharded, so its batch size, types and "
    "distribution were compared, and not each example."
)


class InputCheck:
    def __init__(self, pair: RunPair) -> None:
        self._pair = pair
        self._samples: dict[str, tuple[set[float], set[float]]] = defaultdict(
            lambda: (set(), set())
        )
        self._inexact = False
        self._drifted = pair.theirs["host_random"] or pair.ours["host_random"]
        self._random = (
            "random input" in pair.theirs["arranged"]
            or self._drifted
            or pair.original.last("racing feeders")
            or pair.original.ending(pair.theirs).get("host_random", False)
        )
        shuffled = ["array shuffle" in run["arranged"] for run in (pair.theirs, pair.ours)]
        if shuffled[0] != shuffled[1]:
            detail = "is not shuffled" if shuffled[0] else "is shuffled, unlike the original's"
            pair.differ("input", "the input", detail, source="input")

    def is_random(self, step: Entry) -> bool:
        return bool(self._random or step.get("random_input"))

    def step(self, theirs: Entry, ours: Entry) -> None:
        pair = self._pair
        if ours["inputs"] is None:
            return
        first, second = pair.original.load(theirs["inputs"]), pair.converted.load(ours["inputs"])
        inexact = self.is_random(theirs) or "part_of" in ours
        if not (
            self._same_tensors(first, second) and self._same_size(first, second, ours, inexact)
        ):
            return
        for name in first:
            found = measures.gap(first[name], second[name], pair.result.tolerances.loss)
            if inexact:
                self._inexact |= not found.ok
                self._sample(name, first[name], second[name])
            elif not found.ok:
                cause = _cause(first[name], second[name])
                pair.differ("input", name, found.detail, cause, found.error, "input")
        if ours.get("unreplayable"):
            cause = "The input fixes a shape that the original's batch does not have."
            pair.differ("input", "the input", "has other shapes", cause, source="input")

    def skipped_step(self, theirs: Entry, ours: Entry) -> None:
        """A step beyond the limit is not taken, but a schedule in Python still feeds it."""
        pair, own = self._pair, ours.get("settings", {})
        for name, value in theirs.get("settings", {}).items():
            if name not in own or self._drifted:
                continue
            pair.result.compared["fed numbers"] += 1
            found = measures.gap(
                np.array(value), np.array(own[name]), pair.result.tolerances.tensors
            )
            if not found.ok:
                later = copy.copy(pair)
                later.step, later.mode = 1, TRAIN
                later.training_step = pair.training_step + pair.result.compared["skipped steps"]
                cause = "A number that the program computes and feeds, such as a rate, differs."
                later.differ("input", name, found.detail, cause, found.error, "input")

    def _same_tensors(self, first: Entry, second: Entry) -> bool:
        faults = {name: "is missing" for name in first if name not in second}
        faults |= {name: "is not in the original" for name in second if name not in first}
        for name in first.keys() & second.keys():
            forms = [f"{x[name].dtype.name} of rank {x[name].ndim}" for x in (first, second)]
            if forms[0] != forms[1]:
                faults[name] = f"is {forms[1]}, not {forms[0]}"
        for name, detail in faults.items():
            self._pair.differ("input", name, detail, "It is parsed differently.", source="input")
        return not faults

    def _same_size(self, first: Entry, second: Entry, ours: Entry, inexact: bool) -> bool:
        pair, parts = self._pair, ours.get("part_of", 1)
        wanted, size = _batch_size(first), _batch_size(second) * parts
        # Where the input is random or in parts, short batches fall on other steps.
        if wanted == size or (inexact and pair.step > 1):
            return True
        cause = "The batch sizes differ."
        if pair.mode == TRAIN and not pair.in_loop and pair.result.all_replicas > 1:
            cause += (
                f" A step of {pair.result.all_replicas} replicas takes that many of the original's "
                "batches, unless its size was global. If it was, see `--original-command`."
            )
        pair.differ(
            "input", "the batch", f"has {size} examples, not {wanted}", cause, None, "input"
        )
        return False

    def _sample(self, name: str, *arrays: Array) -> None:
        if ":" not in name or name.endswith(":values"):
            for samples, array in zip(self._samples[name], arrays, strict=True):
                if len(samples) < _MOST_SAMPLES:
                    samples.update(_per_example(array))

    def finish(self) -> None:
        if not self._inexact:
            return
        self._pair.result.note(_BY_STATISTICS)
        for name, samples in self._samples.items():
            first, second = (np.array(sorted(x)) for x in samples)
            if not measures.same_distribution(first, second):
                cause = "The examples are read, parsed or augmented differently."
                self._pair.differ("input", name, "has another distribution", cause, None, "input")


def _batch_size(table: Entry) -> int:
    """Of the labels, if there are any: they come last."""
    for name, array in sorted(table.items(), reverse=True):
        if name.endswith(":dense_shape"):
            return int(array[0])
        if ":" not in name and array.ndim:
            return len(array)
    return 0


def _per_example(array: Array) -> list[float]:
    """One number for each example, since the values within one are not independent."""
    if not array.size:
        return []
    flat = array.reshape(len(array) if array.ndim else 1, -1)
    if array.dtype == object:
        return [float(zlib.crc32(text)) for text in flat[:, 0]]
    sums: list[float] = np.nan_to_num(flat.real.astype(np.float64)).sum(axis=1).tolist()
    return sums


def _cause(theirs: Array, ours: Array) -> str:
    if theirs.shape != ours.shape:
        return "It is parsed or padded differently."
    if times := measures.factor(theirs, ours):
        return f"It is scaled by {times:.4g}."
    if sorted(_per_example(theirs)) == sorted(_per_example(ours)):
        return "The same examples come in another order."
    return "Other examples are read, or they are shuffled or parsed differently."
