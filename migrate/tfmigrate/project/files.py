"""Changes to files, and the careful ways to make them."""

import contextlib
import hashlib
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

STATE_FOLDER = ".tfmigrate"
_NEVER_COPIED = {STATE_FOLDER, ".git", ".hg", ".svn", ".tox", ".nox", "__pycache__"}


@dataclass(frozen=True)
class Change:
    path: PurePosixPath
    old: bytes | None  # None for a new file.
    new: bytes | None  # None for a file that is removed.


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def draft_of(path: Path) -> Path:
    """Where `path` is written first. The name repeats, so a killed run's draft gets replaced."""
    return path.with_name(f".tfmigrate-{digest(os.fsencode(path.name))[:12]}.tmp")


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace `path` in one step. It keeps its mode, unless one is given, and its owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as stream:
            if path.exists():
                status = path.stat()
                mode = stat.S_IMODE(status.st_mode) if mode is None else mode
                with contextlib.suppress(AttributeError, OSError):  # Not every user or system can.
                    os.chown(draft, status.st_uid, status.st_gid)
            if mode is not None:
                draft.chmod(mode)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_environment(folder: Path) -> bool:
    """Whether the folder holds installed packages rather than the user's code."""
    signs = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py", "Scripts/activate_this.py")
    return folder.name in {"site-packages", "dist-packages", "node_modules"} or any(
        os.access(f"{folder}/{sign}", os.F_OK) for sign in signs
    )


def copy_project(root: Path, target: Path, link_above: int | None = None) -> None:
    """Copy code and data, without version control, environments or caches. Links stay links.

    A file of more than `link_above` bytes is linked to, not copied.
    """
    root, target = root.resolve(), target.resolve()

    def copy(folder: Path) -> None:
        entries = sorted(folder.iterdir())
        (target / folder.relative_to(root)).mkdir(parents=True, exist_ok=True)
        for path in entries:
            copied = target / path.relative_to(root)
            if path.name in _NEVER_COPIED or path == target:
                continue
            if path.is_symlink():
                end = Path(os.path.realpath(path))
                inside = end.is_relative_to(root)
                copied.symlink_to(os.path.relpath(end, folder) if inside else end)
            elif link_above is not None and path.is_file() and path.stat().st_size > link_above:
                copied.symlink_to(path)
            elif path.is_file():
                shutil.copy2(path, copied)
            elif path.is_dir() and not is_environment(path):
                copy(path)

    copy(root)
