"""What a verification found."""

import enum
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

_MOST_DIFFERENCES = 200


class Verdict(enum.Enum):
    PARITY = "parity"
    DIFFERENT = "different"
    UNKNOWN = "unknown"
    NO_NEW_FAILURE = "no-new-failure"  # Of imports and tests, which say nothing of the numbers.

    @property
    def exit_status(self) -> int:
        return {Verdict.DIFFERENT: 1, Verdict.UNKNOWN: 2}.get(self, 0)


@dataclass(frozen=True)
class Tolerances:
    """Each is a fraction of the original tensor's largest magnitude, but for `absolute`."""

    loss: float
    tensors: float  # Gradients, updates, outputs and metrics.
    absolute: float

    @classmethod
    def of(cls, gpu: bool, rtol: float | None = None, atol: float | None = None) -> "Tolerances":
        default = 1e-4 if gpu else 1e-5
        loss = default if rtol is None else rtol
        return cls(loss, 10 * loss, default / 10 if atol is None else atol)


@dataclass(frozen=True)
class Difference:
    kind: str
    where: str  # Such as "training step 3".
    subject: str  # The variable or tensor.
    detail: str
    cause: str = ""
    step: int | None = None
    error: float | None = None  # Relative, as the tolerances are.
    original_line: str = ""
    converted_line: str = ""


@dataclass(frozen=True)
class Failure:
    """A program that ended with an error, or did not end."""

    side: str  # "original" or "converted"
    error: str
    line: str = ""
    output: str = ""


@dataclass
class Result:
    tolerances: Tolerances
    command: list[str] = field(default_factory=list)
    workers: int = 1
    replicas: int = 1  # In each worker.
    numbers: bool = True  # Whether a command was run, and not only imports and tests.
    runtimes: dict[str, dict[str, Any]] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)  # A crash, then in order found.
    failure: Failure | None = None
    doubt: str = ""  # Why there is no verdict.
    notes: list[str] = field(default_factory=list)
    noise_gradients: list[str] = field(default_factory=list)
    compared: Counter[str] = field(default_factory=Counter)
    largest_errors: dict[str, float] = field(default_factory=dict)  # By kind.
    losses: list[tuple[float | None, float | None]] = field(default_factory=list)
    update_errors: dict[str, dict[int, float]] = field(default_factory=dict)  # By name and step.
    # Boundaries that only the converted program has, and at which no step was tried.
    untried_steps: list[int] = field(default_factory=list)
    left_to_a_role: bool = False  # The workers skipped something, as the original's might.
    sharings: set[str] = field(default_factory=set)  # What its trainings chose to take in a step.
    # The most that was allowed, by kind, where the tolerances alone would not have done.
    room: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def verdict(self) -> Verdict:
        if self.doubt:
            return Verdict.UNKNOWN
        if self.differences:
            return Verdict.DIFFERENT
        return Verdict.PARITY if self.numbers else Verdict.NO_NEW_FAILURE

    @property
    def all_replicas(self) -> int:
        return self.workers * self.replicas

    @property
    def crashed(self) -> bool:
        return any(each.kind == "error" for each in self.differences[:1])

    def add(self, difference: Difference) -> None:
        """Only the first time that a tensor differs is kept."""
        same = (difference.kind, difference.subject)
        known = any((each.kind, each.subject) == same for each in self.differences)
        if not known and len(self.differences) < _MOST_DIFFERENCES:
            self.differences.append(difference)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def needed(self, kind: str, room: float) -> None:
        self.room[kind] = max(self.room[kind], room)

    def measured(self, kind: str, error: float) -> None:
        self.largest_errors[kind] = max(self.largest_errors.get(kind, 0.0), error)
