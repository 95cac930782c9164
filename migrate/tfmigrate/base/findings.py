"""What the tool has to say about a place in the user's code."""

import ast
import enum
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

TODO_GOES_ON = "#     "  # Starts each further line of a long TODO.


class Severity(enum.Enum):
    ERROR = "error"  # Work remains, so the exit status is 1.
    WARNING = "warning"  # Converted, but the meaning may differ.
    NOTE = "note"  # Needs no action. At most, other random numbers are drawn.


@dataclass(frozen=True)
class Code:
    """A kind of finding. Its `id` is public, and is never reused or renumbered."""

    id: str
    severity: Severity
    title: str
    cause: str
    remedy: str
    before: str = ""
    after: str = ""

    def __post_init__(self) -> None:
        if CODES.setdefault(self.id, self) != self:
            raise ValueError(f"{self.id} is defined twice")

    def at(self, path: PurePosixPath, line: int, message: str, remedy: str = "") -> "Finding":
        return Finding(path, line, self.id, self.severity, message, remedy or self.remedy)


CODES: dict[str, Code] = {}  # Each code enters when the module that defines it is imported.


@dataclass(frozen=True)
class Finding:
    path: PurePosixPath  # Relative to the project's root.
    line: int  # In the file as it was before the run.
    code: str
    severity: Severity
    message: str
    remedy: str

    def as_severe(self, severity: Severity) -> "Finding":
        """For a place where more is at stake than usual for its code, or less."""
        return replace(self, severity=severity)

    def sort_key(self) -> tuple[PurePosixPath, int, str, str]:
        return self.path, self.line, self.code, self.message


def quoted(node: ast.AST) -> str:
    """A piece of the user's code, short enough for a message."""
    text = ast.unparse(node)
    return f"`{text if len(text) <= 60 else text[:57] + '...'}`"
