"""The backstop for a change to a file that several workers make without `on_chief`.

Python reports each one, whichever library makes it. Workers that overwrite one file from one line
of the program take turns. An append or a deletion would count twice, so the second one raises.
"""

import enum
import os
import re
import sys
import sysconfig
import traceback
from typing import Any

from . import desk, meetings
from .meetings import Company
from .task import current_task, open_line

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARY = re.compile(rf"^<|^{re.escape(sysconfig.get_path('stdlib'))}|(site|dist)-packages")
_PASSED_OVER = re.compile(r"^/(dev|proc)/|[/\\]tmp[a-z0-9_]{8}|(?<![a-z])lock[^/\\]*$")
_IN_CACHE = re.compile(r"[/\\](\.|_*(py)?cache)")
_LOG = re.compile(r"(?<![a-z])logs?(?![a-z])")


class _Change(enum.Enum):
    OVERWRITE = "overwrite"
    APPEND = "append to"
    REMOVAL = "move or delete"


_comers: dict[str, list[int]] = {}  # On the chief: the workers that have made each change.
_made: set[str] = set()  # What this worker has made, and so may take away again.


def watch() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    match event:
        case "open" if args[2] & (os.O_APPEND | os.O_TRUNC) and not args[2] & os.O_EXCL:
            _before(_Change.APPEND if args[2] & os.O_APPEND else _Change.OVERWRITE, args[0])
        case "os.remove" | "os.rename" | "shutil.rmtree" if args[-1] in (None, -1):
            _before(_Change.REMOVAL, args[0])


def _before(change: _Change, given: Any) -> None:
    if isinstance(given, int) or (line := open_line()) is None:
        return
    path = os.path.abspath(os.fsdecode(given))
    source, by_library = _source()
    if not source or _PASSED_OVER.search(path) or meetings.company() is Company.NONE:
        return
    if change is _Change.OVERWRITE:
        _made.add(path)
    elif change is _Change.REMOVAL and (path in _made or not os.path.lexists(path)):
        return
    elif change is _Change.APPEND and by_library and _LOG.search(path.lower()):
        return  # It gets every worker's lines, and loses none.
    line.desk.is_needed |= change is not _Change.OVERWRITE
    key = f"{source} {change.value} {_disk(line.desk, path)} {path}"
    comers = line.desk.ask(_come, key, line.index) or [line.index]
    if comers[0] == line.index:
        return
    if change is _Change.OVERWRITE or (by_library and _IN_CACHE.search(path)):
        if meetings.company() is Company.PRESENT:
            meetings.Meeting(f"the turn of worker {line.index}", goes_first=True)
    elif change is _Change.REMOVAL or 0 in comers:  # Without the chief, it goes by their roles.
        raise RuntimeError(
            f"Workers {comers[0]} and {line.index} both {change.value} {path} at {source}, which "
            "one process did once. Make that call as `on_chief(function, ...)`, or as "
            "`alone(function)(...)` if each is meant to. Both are in keras_support.distribute."
        )


def _source() -> tuple[str, bool]:
    """The program's line, and whether it called a library. None for an import or our own work."""
    for depth, (frame, line) in enumerate(traceback.walk_stack(sys._getframe(3))):
        file = frame.f_code.co_filename
        if file.startswith((_PACKAGE, "<frozen importlib")):
            break
        if not _LIBRARY.search(file):
            return f"{os.path.basename(file)}:{line}", depth > 0
    return "", False


def _disk(chief: desk.Desk, path: str) -> str:
    """What tells `path` from the same name on another machine's disk."""
    if current_task().worker_index == 0:
        return ""
    while (before := _stamp(path)) is None:
        path = os.path.dirname(path)
    theirs, after = chief.ask(_stamp, path), _stamp(path)
    # The file may be changing, or another worker may just have taken it away.
    if theirs and before <= theirs and (after is None or theirs <= after):
        return ""
    if after is None:
        return _disk(chief, os.path.dirname(path))
    task = current_task()
    return f"{task.addresses[task.worker_index].rpartition(':')[0]}:{before[0]}"


@desk.answers
def _stamp(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ino, status.st_ctime_ns]


@desk.answers
def _come(key: str, worker: int) -> list[int]:
    comers = _comers.setdefault(key, [])
    if worker not in comers:
        comers.append(worker)
    return comers
