"""What the keeper is told: how to contain the processes, and which to start."""

import contextlib
import enum
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class Kind(enum.Enum):
    VIEW = "view"  # Overlays: the program sees the real files and its own changes to them.
    FENCE = "fence"  # It runs in a copy of its project, and a write elsewhere fails.
    NONE = "none"  # It runs in a copy of its project, and may do anything.


@dataclass(frozen=True)
class Containment:
    kind: Kind
    network: bool = False
    as_root: bool = False  # The view is made with root's own rights, and no user namespace.
    in_memory: bool = False  # The temporary folder's file system cannot hold an overlay's changes.


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: int = 0o644
    is_link: bool = False  # The data is its target.


Edits = Mapping[Path, Content | None]  # By path in a project. None removes the file.


@dataclass(frozen=True)
class Start:
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    output: Path | None = None  # None shows it as progress.
    errors: Path | None = None


@dataclass(frozen=True)
class Orders:
    containment: Containment
    scratch: Path
    project: Path
    starts: Sequence[Start]
    edits: Edits = field(default_factory=dict)  # Made in the view, before anything starts.
    results: Sequence[Path] = ()  # Folders in which writes are real.
    named: Sequence[Path] = ()  # Paths that the program is likely to write to.
    ports: Sequence[int] = ()  # Those of its cluster.


def apply_edits(edits: Edits, project: Path) -> None:
    for name, content in edits.items():
        path = project / name
        if not path.parent.resolve().is_relative_to(project):
            continue  # A folder that is now a link out of the project.
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        elif content is not None:
            shutil.rmtree(path)
        if content is None:
            with contextlib.suppress(OSError):  # A folder goes with its last file.
                for folder in name.parents[:-1]:
                    (project / folder).rmdir()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if content.is_link:
            path.symlink_to(content.data.decode(errors="surrogateescape"))
        else:
            path.write_bytes(content.data)
            path.chmod(content.mode)
