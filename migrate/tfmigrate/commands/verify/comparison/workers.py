"""Whether a cluster's workers stayed equal, and divided their input rightly.

The first worker was compared with the original.
"""

from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.probes.recording import TRAIN, Entry, Recording
from tfmigrate.commands.verify.result import Difference, Result

_APART = "An update used this replica's own values, not those combined over all replicas."
_NOT_BY_ROW = "A step of the input looks at the other rows of its batch, and was taken not to."
_SHARED = (
    "The metrics are those of the evaluation as the workers share it out. If one differs and no "
    "batch's loss does, try one worker."
)


def compare_shards(result: Result, workers: list[Recording]) -> None:
    detail = "differs when a worker decodes its own rows"
    for shard in (each for worker in workers for each in worker.events("decoded")):
        step = shard["step"]
        for name in shard["wrong"]:
            result.add(
                Difference("input", f"training step {step}", name, detail, _NOT_BY_ROW, step)
            )
    result.compared["shared decodings"] = len(workers[0].events("decoded"))
    result.compared["shared evaluations"] = evaluations = len(
        workers[0].events("shared evaluation")
    )
    if evaluations and any(each.kind == "metric" for each in result.differences):
        result.note(_SHARED)


def compare_replicas(pair: RunPair, entry: Entry) -> None:
    for name in entry.get("unequal_replicas", []):
        pair.differ("workers", name, "differs between a worker's replicas", _APART, source=name)


def _trains(step: Entry) -> bool:
    """Each worker may evaluate when it likes."""
    return "skipped" not in step and ("unreplayable" in step or step.get("mode", TRAIN) == TRAIN)


class WorkerCheck:
    def __init__(self, pair: RunPair, others: list[Recording]) -> None:
        self._pair = pair
        self._steps, self._seeded_apart = {}, {}
        for index, other in enumerate(others if pair.trains else [], 1):
            run = other.run_like(pair.theirs["key"])
            if run is None:
                pair.differ("workers", f"worker {index}", "did not take part in this training")
                continue
            self._steps[index] = other.steps(run)
            if list(run["variables"]) != list(pair.ours["variables"]):
                cause = "They are made while iterating over a set or a directory listing."
                pair.differ("workers", f"worker {index}", "makes variables in another order", cause)
            seeds = [{x for x in each["arranged"] if "seed" in x} for each in (pair.ours, run)]
            self._seeded_apart[index] = seeds[0] != seeds[1]
            self._compare(index, pair.ours, run, "It did not start from the first worker's value.")

    def step(self, ours: Entry, random_input: bool) -> None:
        compare_replicas(self._pair, ours)
        for index, steps in self._steps.items():
            step = next((each for each in steps if _trains(each)), None)
            if step is None or "unreplayable" in step:
                self._pair.differ("workers", f"worker {index}", "stopped before the first worker")
                continue
            self._compare(index, ours, step, _APART)
            divided = "part_of" not in ours and not random_input
            unequal = step["input_digest"] != ours["input_digest"] or self._seeded_apart[index]
            if divided and unequal:
                cause = "A shuffle or split lacks a seed that all workers share."
                detail = f"differs between workers 0 and {index}"
                self._pair.differ("input", "the global batch", detail, cause, source="input")

    def _compare(self, index: int, first: Entry, other: Entry, cause: str) -> None:
        compare_replicas(self._pair, other)
        digests = first.get("digests", {}), other.get("digests", {})
        for name in {**digests[0], **digests[1]}:
            if digests[0].get(name) != digests[1].get(name):
                detail = f"differs between workers 0 and {index}"
                self._pair.differ("workers", name, detail, cause, source=name)
