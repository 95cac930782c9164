"""One run as both sides recorded it."""

from dataclasses import dataclass, field

from tfmigrate.commands.verify.probes.recording import EVAL, LOOP, PREDICT, TRAIN, Entry, Recording
from tfmigrate.commands.verify.result import Difference, Result
from tfmigrate.report.wording import count

PHASES = {TRAIN: "training", EVAL: "evaluation", PREDICT: "prediction", LOOP: "loop"}


@dataclass
class RunPair:
    result: Result
    original: Recording
    converted: Recording
    theirs: Entry  # The original's run.
    ours: Entry
    step: int = 0  # Counts from 1; 0 stands for the run as a whole.
    moved_to: int | None = None  # The count of steps that the counters were set to, if they were.
    mode: str = field(init=False)  # That of the step.
    training_step: int = field(init=False)  # The training steps so far, in all runs.

    def __post_init__(self) -> None:
        mode, _, self.training_step, _ = self.theirs["key"]
        self.in_loop, self.trains = mode == LOOP, mode in (TRAIN, LOOP)
        self.mode = TRAIN if self.trains else mode

    def advance(self, mode: str) -> None:
        self.step, self.mode = self.step + 1, mode
        self.training_step += mode == TRAIN

    @property
    def where(self) -> str:
        if self.moved_to is not None:
            return f"a training step with the step counter moved to {self.moved_to}"
        if self.mode == TRAIN:
            before = "" if self.step else "the start of "
            return f"{before}training step {self.training_step + (not self.step)}"
        batch = f"batch {self.step} of " if self.step and not self.in_loop else ""
        return f"{batch}the {PHASES[self.mode]} after {count(self.training_step, 'training step')}"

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
