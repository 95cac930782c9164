"""What one run of both programs leaves open, and how the next settles it. Most need no second."""

from dataclasses import dataclass, replace

from tfmigrate.commands.verify.processes import Outcome
from tfmigrate.commands.verify.result import Result, Verdict


@dataclass(frozen=True)
class Attempt:
    """The fields are those of the original's `Job`."""

    second_guess: bool = False
    unfed: bool = False
    late_points: tuple[int, ...] = ()

    def after(self, result: Result, original: Outcome) -> "Attempt | None":
        """The attempt to make next, if this one's `result` is not the last word."""
        recording = original.recording
        if not self.second_guess and _misjudged_batch(result, original):
            return replace(self, second_guess=True)
        if not self.unfed and not recording.runs and recording.last("unfed call"):
            return replace(self, unfed=True)
        if not self.late_points and result.untried_steps and result.verdict is Verdict.PARITY:
            return replace(self, late_points=tuple(sorted(set(result.untried_steps))))
        return None


def _misjudged_batch(result: Result, original: Outcome) -> bool:
    """One process does not show whether a distributed original divides its batch or not."""
    resized = any((x.subject, x.step) == ("the batch", 1) for x in result.differences)
    return resized and bool(original.recording.last("strategy"))
