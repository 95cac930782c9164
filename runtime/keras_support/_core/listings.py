"""Gives every worker the chief's order for the names in a folder. Needs no TensorFlow.

Sorting would be simpler. But a class's number is often its folder's place in a listing, and must
stay what it is for one process, and in the checkpoints of earlier runs.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

from .meetings import Company, Meeting, company
from .task import current_task

T = TypeVar("T")

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_orders: dict[str, list[int]] = {}  # By the digest of the names: the place of each once sorted.


def _in_common_order(items: list[T], names: list[bytes]) -> list[T]:
    if len(items) < 2 or (others := company()) is Company.NONE:
        return items
    by_name = sorted(range(len(items)), key=names.__getitem__)
    digest = hashlib.sha256(b"\0".join(names[index] for index in by_name)).hexdigest()
    order = _orders.get(digest)
    if order is None and others is Company.UNATTENDED:  # No thread can ask the chief.
        order = _orders[digest] = list(range(len(items)))
    if order is None:
        # Only those that found the same names meet.
        own = sorted(range(len(items)), key=by_name.__getitem__)
        meeting = Meeting(f"the listing {digest}", own)
        order = meeting.values[min(meeting.values)]
        if len(meeting.values) == current_task().num_workers:
            _orders[digest] = order
    return [items[by_name[place]] for place in order]


def _is_ours() -> bool:
    """Whether this package lists its own files, as it does checkpoints."""
    return sys._getframe(2).f_code.co_filename.startswith(_PACKAGE)


def of_names(listing: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """For a function that returns names or paths. Each worker may have a folder of its own."""

    @functools.wraps(listing)
    def ordered(*args: Any, **kwargs: Any) -> list[Any]:
        found = listing(*args, **kwargs)
        paths = [os.fsdecode(each) for each in found]
        folder = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
        names = [os.fsencode(path[folder:]) for path in paths]
        return found if _is_ours() else _in_common_order(found, names)

    return ordered


class _Entries:
    """Stands in for the iterator of `os.scandir`."""

    def __init__(self, entries: Iterator[Any]) -> None:
        self._entries = entries

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def share_python_listings() -> None:
    """`glob`, `os.walk` and `pathlib` are built on these two."""
    own_scandir = os.scandir

    @functools.wraps(own_scandir)
    def scandir(*args: Any, **kwargs: Any) -> _Entries:
        with own_scandir(*args, **kwargs) as scanned:
            found = list(scanned)
        return _Entries(iter(_in_common_order(found, [os.fsencode(x.name) for x in found])))

    for name, ordered in (("listdir", of_names(os.listdir)), ("scandir", scandir)):
        if getattr(os, name) in os.supports_fd:
            os.supports_fd.add(ordered)
        setattr(os, name, ordered)
