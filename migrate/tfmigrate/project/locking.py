"""Lets one command at a time write in a project."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfmigrate.project.roots import Target, find_targets


@contextlib.contextmanager
def locked(*folders: Path) -> Iterator[None]:
    """Wait until no other command writes in these folders, below them, or in one that holds them.

    The lock is on the folders themselves, so it leaves no file and ends with the process.
    """
    own = {folder.resolve() for folder in folders}
    above = {parent for folder in own for parent in folder.parents}
    with contextlib.ExitStack() as held:
        if sys.platform == "win32":  # It cannot lock a folder, so all projects take turns.
            from filelock import FileLock

            held.enter_context(FileLock(Path(tempfile.gettempdir(), "tfmigrate.lock")))
        else:
            # All commands lock in one order, so no two can wait for each other.
            for folder in sorted(own | {x for x in above if os.access(x, os.R_OK)}):
                held.enter_context(_folder_lock(folder, alone=folder in own))
        yield


@contextlib.contextmanager
def locked_targets(paths: Sequence[Path], *others: Path) -> Iterator[list[Target]]:
    """The projects of `paths`. A command that ran while this one waited may have moved a root."""
    while True:
        targets = find_targets(paths)
        with locked(*(target.root for target in targets), *others):
            if find_targets(paths) == targets:
                yield targets
                return


@contextlib.contextmanager
def _folder_lock(folder: Path, alone: bool) -> Iterator[None]:
    import fcntl

    kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another command in {str(folder)!r} ...", file=sys.stderr)
            fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)
