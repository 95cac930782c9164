"""What goes into the engine and what comes out. Neither side touches the disk."""

import enum
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from tfmigrate.base.findings import Finding


class Setting(NamedTuple):
    """A line of a YAML, JSON or gin file, or the like, that names something of TensorFlow's."""

    path: PurePosixPath
    line: int
    text: str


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
    settings: Sequence[Setting] = ()
    python2: frozenset[PurePosixPath] = frozenset()  # The files of programs that ran on Python 2.
    # The full names of the modules and packages that the user has put into their keras_support.
    added_to_support: frozenset[str] = frozenset()
    # The words of the imports that no file was found for. One may mean a file of another group.
    unplaced_imports: frozenset[str] = frozenset()
    # For a module's or a package's name, the words of the excluded files that import it.
    excluded_words: Mapping[str, frozenset[str]] = field(default_factory=dict)


class Sign(enum.IntEnum):
    """What a name may show of the source version, the most telling first."""

    TF1 = enum.auto()
    TF2 = enum.auto()
    COMPAT_V1 = enum.auto()


class Clue(NamedTuple):
    sign: Sign
    path: PurePosixPath
    text: str


@dataclass(frozen=True)
class EntryPoint:
    path: PurePosixPath
    clear: bool  # No manual work is left in the code that it reaches.
    trains: bool
    idle: frozenset[PurePosixPath] = frozenset()  # Imported only by functions that it never runs.


@dataclass
class Conversion:
    changed: dict[PurePosixPath, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    mechanical: Counter[str] = field(default_factory=Counter)  # Rewrites, by legacy name.
    entry_points: list[EntryPoint] = field(default_factory=list)
    source_version: str | None = None
    version_evidence: str = ""
    clues: list[Clue] = field(default_factory=list)
    imports: dict[PurePosixPath, frozenset[str]] = field(default_factory=dict)  # Of `changed`.
