"""How much of the original is run. The converted program then follows its recording."""

from __future__ import annotations

from .recording import TRAIN

DEFAULT_STEPS = 50
_FEWEST_STEPS = 3
_DEFAULT_BYTES = 3 << 30  # Each step reads all variables, and may have to store them.
_LATE_TRAININGS = 4  # Calls that still get one step when the steps are used up.
_LATE_RUNS = 20


class Bounds:
    def __init__(self, steps: int | None) -> None:
        self._steps = steps
        self._runs_left = _LATE_RUNS + 2 * (steps or DEFAULT_STEPS)
        self._trainings_left = _LATE_TRAININGS

    def steps_for(self, mode: str, trained: int, state_bytes: int) -> int:
        """The steps that a new run may take. 0 means that the program is to be stopped."""
        fitting = max(_DEFAULT_BYTES // max(state_bytes, 1), _FEWEST_STEPS)
        steps = self._steps or min(DEFAULT_STEPS, fitting)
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
