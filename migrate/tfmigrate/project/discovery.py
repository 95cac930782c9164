"""Lists a project's own files: no environments, nothing ignored, and no link followed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath

from pathspec import GitIgnoreSpec

from tfmigrate.base.findings import Finding
from tfmigrate.base.git import ask
from tfmigrate.project import codes
from tfmigrate.project.files import is_environment
from tfmigrate.project.roots import Target, repository_top

_SOURCE_SUFFIXES = (".py", ".ipynb")
_SETTING_SUFFIXES = (".cfg", ".conf", ".gin", ".ini", ".json", ".sh", ".toml", ".yaml", ".yml")
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Patterns:
    """Lines in the syntax of .gitignore, and the folder that they are relative to."""

    base: Path
    spec: GitIgnoreSpec

    @classmethod
    def of(cls, base: Path, lines: Sequence[str]) -> "Patterns":
        return cls(base, GitIgnoreSpec.from_lines(filter(is_pattern, lines)))

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        name = path.relative_to(self.base).as_posix() + ("/" if is_folder else "")
        return self.spec.check_file(name).include


@dataclass
class Listing:
    files: list[PurePosixPath] = field(default_factory=list)
    settings: list[PurePosixPath] = field(default_factory=list)  # What may configure a program.
    findings: list[Finding] = field(default_factory=list)


def is_source(path: PurePath) -> bool:
    return path.suffix.lower() in _SOURCE_SUFFIXES


def is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def list_files(target: Target, excluded: Sequence[Patterns] = ()) -> Listing:
    walk = _Walk(target, excluded)
    walk.visit(target.root, PurePosixPath(), _inherited_patterns(target.root))
    walk.listing.files.sort(key=lambda path: path.parts)
    return walk.listing


class _Walk:
    def __init__(self, target: Target, excluded: Sequence[Patterns]) -> None:
        self._root = target.root
        self._excluded = excluded
        self._named = _with_parents(target.named)
        self.listing = Listing()

    def visit(self, folder: Path, place: PurePosixPath, ignores: list[Patterns]) -> None:
        ignores = [*ignores, *_patterns_in(folder / ".gitignore", folder)]
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            cause = f"This folder cannot be listed: {error.strerror}."
            self.listing.findings.append(codes.UNREADABLE.at(place, 1, cause))
            return
        if not entries and place in self._submodules:
            message = "This submodule is not checked out, so its code was not read."
            self.listing.findings.append(codes.SUBMODULE_SKIPPED.at(place, 1, message))
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            is_setting = entry.name.lower().endswith(_SETTING_SUFFIXES)
            if not (is_folder or is_setting or _may_matter(entry.name)):
                continue
            path, name = folder / entry.name, place / entry.name
            if self._skips(path, name, is_folder, ignores):
                continue
            if entry.is_symlink():
                self._note_link(path, name, is_folder)
            elif is_folder:
                self.visit(path, name, ignores)
            elif entry.is_file():
                self.listing.files += [name] * _may_matter(entry.name)
                self.listing.settings += [name] * is_setting

    def _skips(
        self, path: Path, name: PurePosixPath, is_folder: bool, ignores: list[Patterns]
    ) -> bool:
        if _is_ignored(path, is_folder, self._excluded):
            return True
        if name in self._named:
            return False
        if path.name.startswith(".") or path.name == "__pycache__":
            return True
        if is_folder and is_environment(path):
            return True
        return _is_ignored(path, is_folder, ignores) and name not in self._tracked

    def _note_link(self, path: Path, name: PurePosixPath, is_folder: bool) -> None:
        """A link within the tree needs no word: what it points to is listed by itself."""
        leaves = not Path(os.path.realpath(path)).is_relative_to(self._root)
        if leaves and (is_folder or is_source(path)):
            message = "This link leads out of the project, and was not followed."
            self.listing.findings.append(codes.LINK_SKIPPED.at(name, 1, message))

    @cached_property
    def _tracked(self) -> set[PurePosixPath]:
        """Git does not ignore a file that it tracks, whatever the patterns say."""
        return _with_parents(list(_index(self._root)))

    @cached_property
    def _submodules(self) -> list[PurePosixPath]:
        return submodules(self._root)


def submodules(root: Path) -> list[PurePosixPath]:
    return [path for path, mode in _index(root).items() if mode == _SUBMODULE_MODE]


def _index(root: Path) -> dict[PurePosixPath, str]:
    """The mode of each path that git tracks under `root`."""
    listed = ask(root, "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z")
    rows = (row.split("\t", 1) for row in listed.split("\0") if row)
    return {PurePosixPath(name): facts.split()[0] for facts, name in rows}


def _may_matter(name: str) -> bool:
    return name.lower().endswith((*_SOURCE_SUFFIXES, ".txt", ".in", ".toml", ".cfg"))


def _with_parents(paths: Sequence[PurePosixPath]) -> set[PurePosixPath]:
    return {step for path in paths for step in (path, *path.parents)}


def _is_ignored(path: Path, is_folder: bool, ignores: Sequence[Patterns]) -> bool:
    verdicts = (patterns.verdict(path, is_folder) for patterns in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _patterns_in(file: Path, base: Path) -> list[Patterns]:
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return []
    return [Patterns.of(base, os.fsdecode(file.read_bytes()).lstrip("\ufeff").splitlines())]


def _inherited_patterns(root: Path) -> list[Patterns]:
    top = repository_top(root)
    if top is None:
        return []
    ignores = _patterns_in(top / ".git" / "info" / "exclude", top)
    for folder in reversed(root.parents):
        if folder.is_relative_to(top):
            ignores += _patterns_in(folder / ".gitignore", folder)
    # The user asked for this folder, even if the repository around it ignores it.
    return [] if root != top and _is_ignored(root, True, ignores) else ignores
