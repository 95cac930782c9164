"""An order for any set's items that no process has a say in.

`verify` also loads this file beside the original, so it is Python 3.7 and imports nothing of ours.
"""

from __future__ import annotations

import numbers
import re
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_DEPTH = 4


def in_fixed_order(items: Any) -> Any:
    """A set's items in an order that all workers and runs share. Anything else keeps its own."""
    has_none = isinstance(items, (set, frozenset)) and not hasattr(items, "keeps_order")
    if not has_none or all(map(_hashes_alike, items)):
        return items
    return in_order_of_values(list(items))


def in_order_of_values(items: list[Any]) -> list[Any]:
    """Numbers come first, and keep their order if there is nothing else."""
    if all(map(_is_number, items)):
        return items
    others = [item for item in items if not _is_number(item)]
    return [*sorted(filter(_is_number, items)), *sorted(others, key=_key)]


def _is_number(item: Any) -> bool:
    return isinstance(item, numbers.Real) and item == item  # NaN hashes by its address.


def _hashes_alike(item: Any) -> bool:
    return all(map(_hashes_alike, item)) if isinstance(item, tuple) else _is_number(item)


def _key(item: Any) -> tuple[str, str]:
    if isinstance(item, str):
        return str(item), ""
    return str(item.name) if hasattr(item, "name") else _text(item, 1), _text(item, _DEPTH)


def _text(item: Any, depth: int) -> str:
    """Like `repr`, with an object's attributes in the place of its address."""
    if isinstance(item, str):
        return repr(str(item))  # NumPy's own strings and numbers print otherwise in each release.
    if isinstance(item, (tuple, list)):
        return "({})".format(", ".join(_text(each, depth) for each in item))
    if isinstance(item, (set, frozenset)):
        return "{{{}}}".format(", ".join(sorted(_text(each, depth) for each in item)))
    if isinstance(item, dict):
        return _text(list(item.items()), depth - 1) if depth else ""
    shown = _ADDRESS.sub("", str(item))
    if depth < 2 or shown == str(item):
        return shown
    slots = {name: getattr(item, name, None) for name in getattr(item, "__slots__", ())}
    return shown + _text(getattr(item, "__dict__", slots), depth)
