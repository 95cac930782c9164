"""The folder that a run works in. One that a killed run left is cleared by the next."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PREFIX, _MARK = "tfmigrate-", "in-use-by-tfmigrate-verify"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_MARK}"):
        with contextlib.suppress(OSError), mark.open("r+") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if mark.parent.lstat().st_uid == os.getuid() and not mark.parent.is_symlink():
                _clear(mark.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with (folder / "unmarked").open("w") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX)
            os.rename(held.name, folder / _MARK)  # No other run sees the mark before its lock.
            yield folder
        finally:
            _clear(folder)


def _clear(folder: Path) -> None:
    """The mark goes last, in case this is cut short too."""
    for entry in folder.iterdir():
        if entry.is_dir():
            remove(entry)
    remove(folder)


def remove(folder: Path) -> None:
    """Overlays, and programs, leave folders that even their owner may not open."""
    for place, names, _ in os.walk(folder):
        for path in (Path(place, name) for name in names):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
