"""Lets workers meet in the program's own code, where not all of them need come."""

import base64
import contextlib
import contextvars
import enum
import functools
import multiprocessing
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from .line import position
from .task import connected_line, current_task, open_line

P = ParamSpec("P")
T = TypeVar("T")

ALONE_VARIABLE = "KERAS_SUPPORT_ALONE"  # Tells a command that no other worker has started it.
_HERE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Company(enum.Enum):
    NONE = enum.auto()  # There are no other workers, or they do not run this code.
    UNATTENDED = enum.auto()  # They run it at other times, so nobody can wait for them.
    PRESENT = enum.auto()


_imposed: contextvars.ContextVar[Company | None] = contextvars.ContextVar("company", default=None)


@contextlib.contextmanager
def keeping(kind: Company) -> Iterator[None]:
    token = _imposed.set(kind)
    try:
        yield
    finally:
        _imposed.reset(token)


def alone(function: Callable[P, T]) -> Callable[P, T]:
    """`function`, for a call that only this worker makes: it writes, and waits for no other."""

    @functools.wraps(function)
    def by_itself(*args: P.args, **kwargs: P.kwargs) -> T:
        with keeping(Company.NONE):
            return function(*args, **kwargs)

    return by_itself


def _calls() -> list[tuple[str, int]]:
    """The file and the line of each, from the innermost. A kept frame would keep its files open."""
    return [(x.f_code.co_filename, line) for x, line in traceback.walk_stack(sys._getframe(1))]


def company() -> Company:
    task = current_task()
    if task.num_workers == 1 or not task.trains or ALONE_VARIABLE in os.environ:
        return Company.NONE
    if (imposed := _imposed.get()) is not None:
        return imposed
    line = open_line()
    if line is None and multiprocessing.current_process().name != "MainProcess":
        return Company.UNATTENDED
    if line is not None and not line.is_free:
        return Company.UNATTENDED
    files = {os.path.basename(file) for file, _ in _calls()}
    # The main thread waits while a replica's thread traces the model. And TensorFlow may run a
    # generator or a Python op on the main thread, in the middle of a step.
    leads = threading.current_thread() is threading.main_thread() or "mirrored_run.py" in files
    return Company.PRESENT if leads and "script_ops.py" not in files else Company.UNATTENDED


class Meeting:
    """The workers that have come to the same line of the program for the same `purpose`."""

    def __init__(self, purpose: str, value: Any = None, goes_first: bool = False) -> None:
        file, line = next((x for x in _calls() if not x[0].startswith(_HERE)), ("", 0))
        self._line = connected_line()
        self._topic = f"{purpose} at {os.path.basename(file)}:{line}"
        self.own = self._line.index
        self.values = self._line.meet(self._topic, value, [] if goes_first else position())

    def exchange(self, value: Any = None) -> dict[int, Any]:
        """Wait for the same workers again, and give the `value` of each."""
        heard = self._line.meet(f"going on with {self._topic}", value, [])
        if missing := self.values.keys() - heard.keys():
            raise RuntimeError(f"Worker {min(missing)} ended in the middle of {self._topic}.")
        return heard


def packed(value: Any) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def unpacked(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def from_chief(value: T) -> T:
    """The chief's `value` on every worker, so that all act on one reading of the clock."""
    if company() is not Company.PRESENT:
        return value
    meeting = Meeting("a decision", packed(value))
    first = min(meeting.values)
    return value if first == meeting.own else unpacked(meeting.values[first])


def wait_for_workers() -> None:
    """Go on once the other workers have come this far, so that each finds what the others wrote."""
    if company() is Company.PRESENT:
        Meeting("a wait")


def wait_after_flush() -> None:
    """A progress bar flushes by its own clock, so this must not pass for a place in the program."""
    if company() is Company.PRESENT:
        Meeting("a flush", goes_first=True)
