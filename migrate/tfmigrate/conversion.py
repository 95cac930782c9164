"""What goes into the engine and what comes out. Neither side touches the disk."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfmigrate.findings import Finding


@dataclass(frozen=True)
class Request:
    # Every Python 3 file of the project, by path from its root. Each parses; newlines are "\n".
    sources: dict[PurePosixPath, str]
    root_name: str = ""  # The root may itself be a package that its modules import by name.
    source_version: str | None = None  # Such as "1.15" or "2.15"; None to infer it.
    pinned_version: str | None = None  # What the project's requirements ask for, if they say.
    selected: frozenset[PurePosixPath] | None = None  # The files that may change; None for all.
    converted_before: bool = False  # The project already has a support package.
    # The dotted names that each file imports. Without them, all files are taken for one group.
    imports: dict[PurePosixPath, frozenset[str]] | None = None


@dataclass(frozen=True)
class EntryPoint:
    path: PurePosixPath
    clear: bool  # No manual work is left in the code that it reaches.
    trains: bool


@dataclass
class Conversion:
    changed: dict[PurePosixPath, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    mechanical: Counter[str] = field(default_factory=Counter)  # Rewrites, by legacy name.
    entry_points: list[EntryPoint] = field(default_factory=list)
    source_version: str | None = None
    version_evidence: str = ""
