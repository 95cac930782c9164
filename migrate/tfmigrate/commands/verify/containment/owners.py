"""Lets a user's overlay take writes below folders that belong to another user or group.

An overlay copies a file and the folders above it before it changes the file. In a user namespace
it cannot copy what has another owner or group, such as /data above /data/mine. So those that the
program is likely to need are copied beforehand, with the rights that the user really has.
"""

import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfmigrate.commands.verify.containment.orders import Orders

_MOST_ENTRIES = 20_000  # Below each named folder.
_MOST_BYTES = 512 << 20
_RIGHTS = {os.R_OK: stat.S_IRUSR, os.W_OK: stat.S_IWUSR, os.X_OK: stat.S_IXUSR}


class Adoptions:
    def __init__(self, orders: Orders) -> None:
        self._paths: list[Path] = []
        if orders.containment.as_root:
            return
        named = [orders.project, *orders.named]
        paths = {*named, *orders.results, *(orders.project / name for name in orders.edits)}
        paths.update(x for folder in named if _is_shared(folder) for x in _inside(folder))
        foreign = [x for x in {y for x in paths for y in (x, *x.parents)} if _is_foreign(x)]
        files = sorted((x.stat().st_size, x) for x in foreign if _is_writable_file(x))
        totals = itertools.accumulate(size for size, _ in files)
        chosen = [x for (_, x), total in zip(files, totals, strict=True) if total <= _MOST_BYTES]
        chosen += filter(os.path.isdir, foreign)
        self._paths = sorted({y for x in chosen for y in (x, *x.parents)})

    def make(self, lower: Path, upper: Path, mounts: Sequence[Path]) -> None:
        below = [x for x in mounts if lower in x.parents]
        paths = [] if below else [x for x in self._paths if lower in x.parents]
        for path in paths:
            equivalent = upper / path.relative_to(lower)
            if path.is_dir():
                equivalent.mkdir()
            else:
                shutil.copyfile(path, equivalent)
        for path in [*paths, lower]:
            mirror_rights(path, upper / path.relative_to(lower))


def mirror_rights(real: Path, equivalent: Path) -> None:
    """The view must not allow what the real file does not."""
    status = real.stat()
    allowed = sum(bit for right, bit in _RIGHTS.items() if os.access(real, right))
    with contextlib.suppress(OSError):  # Only root can.
        os.chown(equivalent, status.st_uid, status.st_gid)
    own = equivalent.stat().st_uid == status.st_uid
    mode = stat.S_IMODE(status.st_mode)
    equivalent.chmod(mode if own else mode & ~stat.S_IRWXU | allowed)
    os.utime(equivalent, ns=(status.st_atime_ns, status.st_mtime_ns))


def _is_foreign(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    mine = (status.st_uid, status.st_gid) == (os.getuid(), os.getgid())
    return not mine and not stat.S_ISLNK(status.st_mode)


def _is_writable_file(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK | os.W_OK)


def _is_shared(folder: Path) -> bool:
    """A team's folder, unlike /tmp, where the files of others cannot be changed anyway."""
    writable = _is_foreign(folder) and os.access(folder, os.W_OK)
    return writable and not folder.stat().st_mode & stat.S_ISVTX


def _inside(folder: Path) -> Iterator[Path]:
    found = (Path(place, name) for place, *lists in os.walk(folder) for x in lists for name in x)
    return itertools.islice(found, _MOST_ENTRIES)
