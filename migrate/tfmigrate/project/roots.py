"""Which project each path on the command line belongs to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tfmigrate.base.errors import ToolError
from tfmigrate.project.originals import Journal, has_originals

_MARKERS = (".git", ".hg", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


@dataclass(frozen=True)
class Target:
    """A project, and the files and folders of it that the user named."""

    root: Path
    named: tuple[PurePosixPath, ...] = (PurePosixPath(),)

    def includes(self, path: PurePosixPath) -> bool:
        return any(path.parts[: len(named.parts)] == named.parts for named in self.named)


def find_targets(paths: Sequence[Path]) -> list[Target]:
    for path in paths:
        if not path.exists():
            raise ToolError(f"{path} does not exist. Name a Python file, a notebook or a folder.")
    resolved = sorted({path.resolve() for path in paths})
    roots = {path: _root_of(path, alone=len(resolved) == 1) for path in resolved}
    named: dict[Path, list[PurePosixPath]] = {}
    for path, root in roots.items():
        outermost = min(other for other in roots.values() if root.is_relative_to(other))
        named.setdefault(outermost, []).append(relative(path, outermost))
    return [Target(root, tuple(paths)) for root, paths in named.items()]


def relative(path: Path, root: Path) -> PurePosixPath:
    return PurePosixPath(path.relative_to(root).as_posix())


def folders_upward(start: Path) -> Iterator[Path]:
    """`start` and its parents, to the top of its repository but not into the home folder."""
    for folder in (start, *start.parents):
        if folder != start and folder in (Path.home(), folder.parent):
            return
        yield folder
        if (folder / ".git").exists():
            return


def repository_top(root: Path) -> Path | None:
    return next((top for top in (root, *root.parents) if (top / ".git").exists()), None)


def _root_of(path: Path, alone: bool) -> Path:
    """A folder named alone is a project. Anything else is part of the nearest one."""
    start = path if path.is_dir() else path.parent
    folders = list(folders_upward(start))
    for folder in filter(has_originals, folders):
        if folder == start or Journal(folder).changed_under(relative(start, folder)):
            return folder
    if alone and path.is_dir():
        return path
    for folder in folders:
        if any((folder / marker).exists() for marker in _MARKERS):
            return folder
    if path.is_dir():
        return path
    return next((folder for folder in folders if not (folder / "__init__.py").exists()), start)
