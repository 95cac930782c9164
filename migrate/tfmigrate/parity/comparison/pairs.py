"""One run as both sides recorded it."""

from dataclasses import dataclass

from tfmigrate.parity.probes.recording import EVAL, PREDICT, TRAIN, Entry, Recording
from tfmigrate.parity.result import Difference, Result

PHASES = {TRAIN: "training", EVAL: "evaluation", PREDICT: "prediction"}


@dataclass
class RunPair:
    result: Result
    original: Recording
    converted: Recording
    theirs: Entry  # The original's run.
    ours: Entry
    step: int = 0  # Counts from 1; 0 is the start of the run.

    @property
    def mode(self) -> str:
        return str(self.theirs["key"][0])

    @property
    def training_step(self) -> int:
        """The training steps so far, in all runs."""
        return int(self.theirs["key"][2]) + (self.step if self.mode == TRAIN else 0)

    @property
    def where(self) -> str:
        if self.mode == TRAIN:
            before = "" if self.step else "the start of "
            return f"{before}training step {self.training_step + (not self.step)}"
        batch = f"batch {self.step} of " if self.step else ""
        return f"{batch}the {PHASES[self.mode]} after {self.training_step} training steps"

    def differ(
        self,
        kind: str,
        subject: str,
        detail: str,
        cause: str = "",
        error: float | None = None,
        source: str = "run",
    ) -> None:
        """`source` is the variable, or the part of the program, whose lines are to be shown."""
        lines = [_line(run, source) for run in (self.theirs, self.ours)]
        step = self.training_step
        self.result.add(Difference(kind, self.where, subject, detail, cause, step, error, *lines))


def _line(run: Entry, source: str) -> str:
    variable = run["variables"].get(source, {})
    return str(run["lines"].get(source) or variable.get("line") or run["lines"]["run"])
