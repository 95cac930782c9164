"""How much of the original is run. The converted program then follows its recording."""

from __future__ import annotations

from .recording import TRAIN

DEFAULT_STEPS = 100
_FEWEST_STEPS = 3
_DEFAULT_BYTES = 3 << 30  # Each step reads all variables, and may have to store them.
_LATE_TRAININGS = 4  # Calls that still get one step when the steps are used up.
_LATE_RUNS = 20
_EVALUATIONS_PER_STEP = 4
_MOST_SKIPS = 2000
_MOST_LATE_STEPS = 32
PATIENCE = 30  # Seconds of steps that the program never asked for, after which few more are taken.


def _fitting(state_bytes: int) -> int:
    return max(_DEFAULT_BYTES // max(state_bytes, 1), _FEWEST_STEPS)


def most_late_steps(state_bytes: int) -> int:
    """How many steps of one kind may be tried with the counters moved on."""
    return min(_MOST_LATE_STEPS, _fitting(state_bytes))


class Bounds:
    def __init__(self, steps: int | None) -> None:
        self._steps = steps
        self._runs_left = _LATE_RUNS + 2 * (steps or DEFAULT_STEPS)
        self._trainings_left = _LATE_TRAININGS
        self._evaluated = self._skipped = 0

    def _limit(self, state_bytes: int) -> int:
        return self._steps or min(DEFAULT_STEPS, _fitting(state_bytes))

    def in_loop(self, mode: str, trained: int, state_bytes: int, seen_before: bool) -> str:
        """What to do with a step of the program's own loop, which cannot be cut short.

        "skip" repeats the last result, so that a loop gets to the evaluation that follows it.
        """
        steps = self._limit(state_bytes)
        if mode != TRAIN:
            self._evaluated += 1
            return "stop" if self._evaluated > _EVALUATIONS_PER_STEP * steps + _LATE_RUNS else "run"
        if trained < steps or not seen_before:
            return "run" if trained < steps + _LATE_RUNS else "stop"
        self._skipped += 1
        return "stop" if self._skipped > _MOST_SKIPS else "skip"

    def steps_for(self, mode: str, trained: int, state_bytes: int) -> int:
        """The steps that a new run may take. 0 means that the program is to be stopped."""
        steps = self._limit(state_bytes)
        self._runs_left -= 1
        if self._runs_left < 0:
            return 0
        if mode != TRAIN:
            return steps
        if trained < steps:
            return steps - trained
        self._runs_left = min(self._runs_left, _LATE_RUNS)
        self._trainings_left -= 1
        return int(self._trainings_left >= 0)
