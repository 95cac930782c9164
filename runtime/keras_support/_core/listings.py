"""Gives every worker the chief's order for the names in a folder. Needs no TensorFlow.

Sorting would be simpler. But a class's number is often its folder's place in a listing, and must
stay what it is for one process, and in the checkpoints of earlier runs.
"""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

from . import desk
from .meetings import Company, Meeting, company
from .task import open_line

T = TypeVar("T")

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_orders: dict[str, list[int]] = {}  # By the digest of the names: the place of each once sorted.
_listings: dict[str, Callable[[str], Any]] = {}  # By the names of the functions.


def _in_common_order(items: list[T], names: list[bytes], function: str, given: Any) -> list[T]:
    """`items` are what `function` has found for the arguments `given`."""
    if len(items) < 2 or (others := company()) is Company.NONE:
        return items
    by_name = sorted(range(len(items)), key=names.__getitem__)
    digest = hashlib.sha256(b"\0".join(names[index] for index in by_name)).hexdigest()
    if digest not in _orders:
        order = sorted(range(len(items)), key=by_name.__getitem__)
        if others is Company.PRESENT:  # Only those that found the same names meet.
            meeting = Meeting(f"the listing {digest}", order)
            order = meeting.values[min(meeting.values)]
        if (line := open_line()) is not None and line.index:
            path = _full_path(next(iter(given), os.curdir))
            order = line.desk.ask(_order_of, digest, order, function, path) or order
        _orders.setdefault(digest, order)
    return [items[by_name[place]] for place in _orders[digest]]


def _full_path(given: Any) -> str | None:
    if not isinstance(given, str | bytes | os.PathLike):
        return None
    path = os.fsdecode(given)
    return path if "://" in path else os.path.abspath(path)


@desk.answers
def _order_of(digest: str, proposed: list[int], function: str, path: str | None) -> list[int]:
    """The chief lists the folder now, unless it has done so. It may not have that folder."""
    if digest not in _orders and path is not None:
        with contextlib.suppress(Exception):
            _listings[function](path)
    return _orders.setdefault(digest, proposed)


def _is_ours() -> bool:
    """Whether this package lists its own files, as it does checkpoints."""
    return sys._getframe(2).f_code.co_filename.startswith(_PACKAGE)


def of_names(listing: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """For a function that returns names or paths. Each worker may have a folder of its own."""

    def in_order(found: list[Any], given: Any) -> list[Any]:
        paths = [os.fsdecode(each) for each in found]
        folder = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
        names = [os.fsencode(path[folder:]) for path in paths]
        return _in_common_order(found, names, listing.__name__, given)

    @functools.wraps(listing)
    def ordered(*args: Any, **kwargs: Any) -> list[Any]:
        found = listing(*args, **kwargs)
        return found if _is_ours() else in_order(found, [*args, *kwargs.values()])

    _listings[listing.__name__] = lambda path: in_order(listing(path), [path])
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
        names, given = [os.fsencode(x.name) for x in found], [*args, *kwargs.values()]
        return _Entries(iter(_in_common_order(found, names, "listdir", given)))

    for name, ordered in (("listdir", of_names(os.listdir)), ("scandir", scandir)):
        if getattr(os, name) in os.supports_fd:
            os.supports_fd.add(ordered)
        setattr(os, name, ordered)
