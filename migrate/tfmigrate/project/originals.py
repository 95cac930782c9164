"""The `.tfmigrate/` folder: every file as it was before `convert`, and the way back."""

import contextlib
import dataclasses
import json
import shutil
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.base.errors import ToolError
from tfmigrate.project import SUPPORT_PACKAGE, is_support
from tfmigrate.project.files import (
    STATE_FOLDER,
    Change,
    digest,
    draft_of,
    read_if_present,
    write_atomically,
)

_VERSION = 1
_JOURNAL = PurePosixPath(STATE_FOLDER, "journal.json")
_WRITERS = 8
_Content = tuple[bytes, int | None]  # With the mode of its file.


@dataclass
class _Entry:
    original: str | None  # The digest of the first original; None for a file that was added.
    mode: int | None
    # Digests of what `convert` has put there. None where it removed the file.
    written: list[str | None] = field(default_factory=list)
    holds_edits: bool = False  # The user changed the file between two conversions.

    def knows(self, content: bytes | None) -> bool:
        return _digest(content) in (self.original, *self.written)


@dataclass
class Undone:
    restored: list[PurePosixPath] = field(default_factory=list)
    removed: list[PurePosixPath] = field(default_factory=list)
    refused: list[PurePosixPath] = field(default_factory=list)


def has_originals(root: Path) -> bool:
    return (root / _JOURNAL).is_file()


class Journal:
    """What `convert` did to one project. It is saved before any of the user's files changes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, _Entry] = {}
        self._folders: list[str] = []  # Those that `convert` made.
        self._unfinished: dict[str, str | None] = {}  # What a run that is writing replaces.
        if (root / STATE_FOLDER).is_symlink():
            raise ToolError(f"{root / STATE_FOLDER} is a link. Remove it and run again.")
        if has_originals(root):
            self._load()

    @classmethod
    def existing(cls, root: Path) -> "Journal":
        if not has_originals(root):
            raise ToolError(
                f"{root} has no originals in {STATE_FOLDER}/. "
                "Name the folder that `tfmigrate convert` rewrote."
            )
        return cls(root)

    def is_first_change(self, change: Change) -> bool:
        """Whether it was made to the file as it was before any conversion."""
        entry = self._files.get(str(change.path))
        return entry is None or entry.original == _digest(change.old)

    def changed_under(self, folder: PurePosixPath) -> bool:
        return any(PurePosixPath(name).is_relative_to(folder) for name in self._files)

    def apply(self, changes: Sequence[Change]) -> None:
        """Make all the changes, or none. After a kill, `roll_back` finishes the "none"."""
        if not changes:
            return
        for change in changes:
            if read_if_present(self._root / change.path) != change.old:
                raise ToolError(f"{change.path} changed meanwhile. Nothing was written; run again.")
        write_atomically(self._root / STATE_FOLDER / ".gitignore", b"*\n")
        _write_together(dict(filter(None, map(self._record, changes))))
        self._save()
        try:
            # New files come first, since the others import them, and removals last.
            added = {x.path: x.new for x in changes if x.old is None and x.new is not None}
            _write_together({self._root / path: (new, None) for path, new in added.items()})
            for change in sorted(changes, key=lambda x: x.new is None):
                if change.new is None:
                    _remove(self._root / change.path)
                elif change.old is not None:
                    write_atomically(self._root / change.path, change.new)
        except BaseException:
            self.roll_back()
            raise
        self._unfinished.clear()
        self._save()

    def roll_back(self) -> bool:
        """Take back the writes of an interrupted run: half a conversion is no input for one."""
        if not self._unfinished:
            return False
        for name, replaced in self._unfinished.items():
            path = self._root / name
            if _digest(read_if_present(path)) == self._files[name].written[-1]:
                self._put(path, replaced, None)
            with contextlib.suppress(OSError):
                draft_of(path).unlink()
        self._unfinished.clear()
        self._remove_folders()
        self._save()
        return True

    def undo(self, force: bool, includes: Callable[[PurePosixPath], bool]) -> Undone:
        undone = Undone()
        support_needed = False
        generated = {x for x, entry in self._files.items() if not entry.original or is_support(x)}
        for name, entry in sorted(self._files.items(), key=lambda item: item[0] in generated):
            shown, path = PurePosixPath(name), self._root / name
            content = read_if_present(path)
            if _digest(content) != entry.original:
                refused = not force and (entry.holds_edits or not entry.knows(content))
                if refused and includes(shown):
                    undone.refused.append(shown)
                if refused or not includes(shown) or (support_needed and name in generated):
                    # What was added stays for as long as a converted file imports it.
                    if name not in generated and SUPPORT_PACKAGE.encode() in (content or b""):
                        support_needed = True
                    continue
                self._put(path, entry.original, entry.mode)
                (undone.restored if entry.original else undone.removed).append(shown)
            draft_of(path).unlink(missing_ok=True)
            del self._files[name]
            self._unfinished.pop(name, None)
        self._remove_folders()
        if self._files:
            self._save()
        else:
            shutil.rmtree(self._root / STATE_FOLDER)
        return undone

    def originals(self) -> dict[str, tuple[bytes, int] | None]:
        """The content and mode that each changed file had before `convert`. None if it is new."""
        return {
            name: (self._original(self._root / name, entry.original), entry.mode or 0o644)
            if entry.original
            else None
            for name, entry in self._files.items()
        }

    def _record(self, change: Change) -> tuple[Path, _Content] | None:
        """Returns the copy that is to be kept of what it replaces."""
        name, path = str(change.path), self._root / change.path
        mode = copy = None
        if change.old is not None:
            mode = stat.S_IMODE(path.stat().st_mode)
            copy = self._kept(digest(change.old)), (change.old, mode & 0o666 | 0o600)
        entry = self._files.setdefault(name, _Entry(_digest(change.old), mode))
        entry.holds_edits |= not entry.knows(change.old)
        entry.written.append(_digest(change.new))
        self._unfinished[name] = _digest(change.old)
        for folder in change.path.parents:
            if not (self._root / folder).exists() and str(folder) not in self._folders:
                self._folders.append(str(folder))
        return copy

    def _kept(self, content_digest: str) -> Path:
        return self._root / STATE_FOLDER / "originals" / content_digest

    def _put(self, path: Path, content_digest: str | None, mode: int | None) -> None:
        if content_digest is None:
            _remove(path)
        else:
            write_atomically(path, self._original(path, content_digest), mode)

    def _original(self, path: Path, content_digest: str) -> bytes:
        content = read_if_present(self._kept(content_digest))
        if content is None or digest(content) != content_digest:
            raise ToolError(
                f"The original of {path} is missing from {STATE_FOLDER}/, or damaged. "
                "Restore the file from version control."
            )
        return content

    def _remove_folders(self) -> None:
        for folder in sorted(self._folders, reverse=True):
            with contextlib.suppress(OSError):  # It stays while it holds anything.
                (self._root / folder).rmdir()

    def _save(self) -> None:
        stored = {
            "version": _VERSION,
            "files": {name: dataclasses.asdict(entry) for name, entry in self._files.items()},
            "folders": self._folders,
            "unfinished": self._unfinished,
        }
        write_atomically(self._root / _JOURNAL, json.dumps(stored, indent=1).encode())

    def _load(self) -> None:
        path = self._root / _JOURNAL
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != _VERSION:
                raise ToolError(f"A newer tfmigrate wrote {path}. Upgrade tfmigrate.")
            self._files = {name: _Entry(**entry) for name, entry in stored["files"].items()}
            self._folders = list(stored["folders"])
            self._unfinished = dict(stored["unfinished"])
            root = self._root.resolve()
            for name in (*self._files, *self._folders, *self._unfinished):
                (root / name).resolve().relative_to(root)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ToolError(
                f"{path} is damaged ({error}). The originals are in {path.parent / 'originals'}; "
                f"move {STATE_FOLDER}/ away to start afresh."
            ) from None


def _write_together(files: dict[Path, _Content]) -> None:
    """Each write waits for the disk, and these may wait at once. None goes on after this ends."""
    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(lambda path: write_atomically(path, *files[path]), files))


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
        cached.unlink()
    with contextlib.suppress(OSError):
        (path.parent / "__pycache__").rmdir()
    for folder in path.parents:  # An empty one would still be imported, as a namespace package.
        if SUPPORT_PACKAGE not in folder.parts or not folder.is_dir() or any(folder.iterdir()):
            break
        folder.rmdir()


def _digest(content: bytes | None) -> str | None:
    return None if content is None else digest(content)
