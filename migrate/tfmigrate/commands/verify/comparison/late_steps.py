"""The steps that both sides tried with their step counters moved on."""

import copy
import itertools
import sys

import numpy as np

from tfmigrate.commands.verify.comparison import forward
from tfmigrate.commands.verify.comparison.gradients import GradientCheck
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.comparison.updates import UpdateCheck
from tfmigrate.commands.verify.probes.recording import Array, Entry
from tfmigrate.commands.verify.result import Result


def compare_late_steps(
    pair: RunPair,
    step: Entry,
    state: dict[str, Array],
    ordinary: GradientCheck,
    peaks: dict[str, float],
) -> Result:
    """They repeat `step` from the `state` that it left. What they show is to be told last."""
    apart, late = copy.copy(pair), step["late"]
    apart.result = Result(pair.result.tolerances, [], pair.result.workers, pair.result.replicas)
    both = zip(pair.original.steps(late), pair.converted.steps(late), strict=False)
    points, peaks = [], dict(peaks)
    for theirs, ours in sorted(both, key=lambda steps: steps[0]["point"]):
        points.append(theirs["point"])
        theirs["spread"] = step.get("spread", {})
        apart.moved_to, apart.training_step = points[-1], points[-1] + 1
        moved = state | {name: np.full_like(state[name], points[-1]) for name in late["counters"]}
        gradients = GradientCheck(apart, moved, ordinary.largest)
        gradients.measure(theirs, ours)
        forward.compare_loss(apart, theirs, ours, gradients.cause())
        forward.compare_outputs(apart, theirs, ours)
        gradients.report()
        UpdateCheck(apart, moved, gradients, peaks).compare(theirs, ours)
    pair.result.compared["late steps"] += len(points)
    if untried := _untried(pair, late, points):
        pair.result.untried_steps += untried
        pair.result.note("The converted program has a boundary at which no step was compared.")
    return apart.result


def _untried(pair: RunPair, late: Entry, points: list[int]) -> list[int]:
    """The converted program's own boundaries, after which no step was tried before the next."""
    logged = pair.converted.events("boundaries")
    ours = {n for entry in logged if entry["run"] == late["run"] for n in entry["found"]}
    edges = [*sorted({*ours, *late["boundaries"]}), sys.maxsize]
    return [
        start
        for start, end in itertools.pairwise(edges)
        if start > late["now"] and start not in late["boundaries"]
        if not any(start <= point < end for point in points)
    ]
