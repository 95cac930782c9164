"""Makes a program's write, move or deletion happen once, however many workers run it."""

import contextlib
import functools
import logging
import os
import pickle
import re
import shutil
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from . import meetings, places
from .file_calls import FileCall
from .meetings import Company, Meeting
from .places import Place
from .stand_ins import SharedFile, SharedProcess, decoy_for
from .task import current_task

P = ParamSpec("P")
T = TypeVar("T")

_TEMPORARY = re.compile(r"[/\\]tmp[a-z0-9_]{8}")  # As `tempfile` names what it makes.
evaluated = threading.Event()  # From then on, an evaluator's moves and deletions are its own work.


def on_chief(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Make a call that changes files once: when all workers have come here, and before any goes on.

    All get its result or its exception. A file that it opens is written by the chief alone, and
    is whole on every worker after `flush` or `close`. A worker whose path is its own, such as a
    temporary file or one on its machine's disk, makes the call too.
    """
    task = current_task()
    if task.num_workers == 1 and task.trains:
        return function(*args, **kwargs)
    call = FileCall(function, args, kwargs)
    company = meetings.company()
    if call.configures_logs:
        return cast(T, _configure_logs(call) if company is Company.PRESENT else call())
    if (place := call.place()) is None:
        return function(*args, **kwargs)
    if company is Company.PRESENT:
        return cast(T, _together(call, place))
    if company is Company.UNATTENDED:
        return cast(T, _unattended(call, place, task.worker_index))
    return cast(T, call() if task.trains else _as_bystander(call))


def write_once(write: Callable[[], object], path: Any) -> None:
    """`on_chief`, for a function of this package that writes to `path`."""
    company = meetings.company()
    if company is Company.PRESENT:
        meeting = Meeting("a write", Place.of(os.fsdecode(path)))
        firsts = places.first_at_each_place(meeting, meeting.values)
        _settle(meeting, firsts[meeting.own], write)
    elif company is Company.NONE or current_task().is_chief:
        write()


def _together(call: FileCall, place: Place) -> Any:
    meeting = Meeting(call.name, [place, call.moved])
    firsts = places.first_at_each_place(meeting, {i: x[0] for i, x in meeting.values.items()})
    doer, is_shared = firsts[meeting.own], len(set(firsts.values())) < len(firsts)
    acts, made = doer == meeting.own, []
    decoy = decoy_for(call) if call.opens and not acts else None
    if call.opens and not call.only_writes:
        meeting.exchange()  # Copies are taken before the file is opened.

    def act() -> Any:
        # A worker that comes alone may have looked for the folder before the chief made it.
        is_late = call.makes_folder and 0 not in firsts
        with contextlib.suppress(*[FileExistsError] * is_late):
            made.append(_command(call) if call.is_command else call())
        return None if call.opens or call.starts_process or not made else made[0]

    result = _settle(meeting, doer, act)
    if call.moved and is_shared:
        if call.moved != meeting.values[doer][1]:
            _discard(call.moved)
        meeting.exchange()
    opened = made[0] if made else decoy and decoy()
    if call.starts_process and is_shared:
        return SharedProcess(opened, functools.partial(_by_worker, doer))
    if call.opens and is_shared and not call.opens_log:
        return SharedFile(opened, call, acts)
    return opened if call.opens or call.starts_process else result


def _configure_logs(call: FileCall) -> None:
    """Each worker follows the configuration, and then closes the files that another writes."""
    meeting = Meeting(call.name)
    with meetings.keeping(Company.NONE):
        call()
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = {x for logger in loggers for x in getattr(logger, "handlers", ())}
    handlers |= {x.target for x in handlers if getattr(x, "target", None)}
    files = [x for x in handlers if isinstance(x, logging.FileHandler)]
    named = meeting.exchange([each.baseFilename for each in files])
    for path in sorted({path for paths in named.values() for path in paths}):
        firsts = places.first_at_each_place(meeting, dict.fromkeys(named, Place.of(path)))
        before = [x for x in named if x < meeting.own and firsts[x] == firsts[meeting.own]]
        if any(path in named[x] for x in before):
            for handler in (x for x in files if x.baseFilename == path):
                handler.addFilter(lambda _: False)
                handler.close()


def _settle(meeting: Meeting, doer: int, act: Callable[[], Any]) -> Any:
    """Have `doer` act while the others wait, and give all its result or its exception."""
    if doer != meeting.own:
        result, error = meetings.unpacked(meeting.exchange()[doer])
        if error is not None:
            error.add_note(f"This happened on worker {doer}, which did it for all.")
            raise error
        return result
    try:
        with meetings.keeping(Company.NONE):
            result = act()
    except Exception as error:
        meeting.exchange(meetings.packed((None, _portable(error) or RuntimeError(repr(error)))))
        raise
    meeting.exchange(meetings.packed((_portable(result), None)))
    return result


def _portable(value: Any) -> Any:
    """`value`, or None if it cannot travel to another process."""
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return None


def _by_worker(doer: int, act: Callable[[], Any]) -> Any:
    if meetings.company() is not Company.PRESENT:
        return act() if doer == current_task().worker_index else None
    meeting = Meeting("a use of a process")
    if doer not in meeting.values:
        raise RuntimeError(f"Worker {doer} started this process, and is not here to use it.")
    return _settle(meeting, doer, act)


def _command(call: FileCall) -> Any:
    os.environ[meetings.ALONE_VARIABLE] = "1"
    try:
        return call()
    finally:
        del os.environ[meetings.ALONE_VARIABLE]


def _discard(path: str) -> None:
    """This worker's own version of what the chief has moved into place."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def _unattended(call: FileCall, place: Place, worker: int) -> Any:
    """Nobody waits, so only the chief's files are sure to be there."""
    if call.makes_folder:
        with contextlib.suppress(FileExistsError):
            return call()
        return None
    is_own = _TEMPORARY.search(place.path) or places.is_known_as_own(place.path, worker)
    if worker == 0 or is_own or call.is_command:
        return call()
    return decoy_for(call)() if call.opens else None


def _as_bystander(call: FileCall) -> Any:
    """An evaluator or a parameter server starts when it likes, and must not undo the training."""
    task, is_own = current_task(), _TEMPORARY.search(call.moved or call.path or "")
    if task.type == "ps":
        from .cluster import leave_as_parameter_server

        leave_as_parameter_server()
    if call.removes and not is_own and not evaluated.is_set():
        return None
    with contextlib.suppress(*[FileExistsError] * call.makes_folder):
        return call()
    return None
