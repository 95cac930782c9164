"""Tells a callback when so many seconds or steps have passed."""

import time

from .._core.meetings import from_chief


class StepTimer:
    """Tells a callback when so many seconds or steps have passed."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Give either a number of seconds or of steps, and None for the other.")
        self.every_secs, self.every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._last: tuple[float, int] | None = None

    def last_triggered_step(self) -> int | None:
        return None if self._last is None else self._last[1]

    def should_trigger_for_step(self, step: int) -> bool:
        """True the first time, and never twice for one step. Seconds are the chief's."""
        if self._last is None or step == self._last[1]:
            return self._last is None
        if self.every_steps is not None:
            return step >= self._last[1] + self.every_steps
        return from_chief(time.monotonic() >= self._last[0] + (self.every_secs or 0))

    def update_last_triggered_step(self, step: int) -> tuple[float | None, int | None]:
        """Returns the seconds and the steps since the last time."""
        before, self._last = self._last, (time.monotonic(), step)
        return (None, None) if before is None else (self._last[0] - before[0], step - before[1])
