"""What Python 2's operators and built-in functions did, where that depends on a value's type.

It imports only the standard library, and also runs beside TensorFlow 1, on Python 3.7.
"""

from __future__ import annotations

import collections
import decimal
import functools
import math
import numbers
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, ValuesView
from typing import Any

_BINARY = re.compile("[\x00-\x08\x0e-\x1f\udc80-\udcff]")  # Control codes, or no UTF-8.


def _library(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def _is_integer(value: Any) -> bool:
    if isinstance(value, (list, tuple)):  # An array's other operand.
        return all(map(_is_integer, value))
    if _library(value) in ("pandas", "scipy"):  # Their `/` always kept the remainder.
        return False
    dtype = getattr(value, "dtype", None)
    if dtype is None:
        return hasattr(value, "__index__")
    return str(getattr(dtype, "name", dtype)).startswith(("int", "uint", "bool"))


def classic_divide(a: Any, b: Any) -> Any:
    """`a / b`, rounded down if both are integers, or arrays or tensors of integers."""
    return a // b if _is_integer(a) and _is_integer(b) else a / b


def classic_divide_in_place(a: Any, b: Any) -> Any:
    """What `a /= b` left in `a`. An array changes for all who hold it, and a variable does not."""
    if hasattr(a, "assign") and _library(a) != "pandas":
        return classic_divide(a, b)
    if _is_integer(a) and _is_integer(b):
        a //= b
    else:
        a /= b
    return a


def classic_round(number: Any, ndigits: int = 0) -> float:
    """The nearest number with so many digits, as a float. Halves go away from zero."""
    number = float(number)
    if not math.isfinite(number):
        return float(number)
    unit, exact = decimal.Decimal(1).scaleb(-int(ndigits)), decimal.Context(decimal.MAX_PREC)
    return float(decimal.Decimal(number).quantize(unit, decimal.ROUND_HALF_UP, exact))


def least_if_none(value: Any) -> Any:
    """For a comparison, in which None was less than any number."""
    return -math.inf if value is None else value


class _Text(str):
    def decode(self, *args: Any, **kwargs: Any) -> str:
        return self.encode().decode(*args, **kwargs)


def classic_strings(value: Any) -> Any:
    """`value`, with text where TensorFlow gave bytes. Binary data, such as a PNG, stays bytes.

    A function gets its arguments so, and a generator gives its items so.
    """
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return value if _BINARY.search(text) else _Text(text)
    if isinstance(value, Mapping):
        return {key: classic_strings(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return getattr(value, "_make", type(value))(map(classic_strings, value))
    if isinstance(value, Generator):
        return (classic_strings(each) for each in value)
    if callable(value):
        return lambda *args: value(*classic_strings(args))
    if _library(value) == "numpy" and value.dtype.kind in "OS":
        value = value.astype(object)
        value.flat[:] = [classic_strings(each) for each in value.flat]
    return value


def classic_text(text: Any) -> Any:
    """A character for each byte of a text. One beyond ASCII becomes a surrogate escape."""
    if not isinstance(text, str):
        return text
    return text.encode(errors="surrogateescape").decode("ascii", "surrogateescape")


def classic_filter(function: Callable[[Any], Any] | None, items: Any) -> Any:
    """A text or a tuple gives another, and all else gives a list."""
    kept = list(filter(function, items))
    if isinstance(items, str):
        return "".join(kept)
    return tuple(kept) if isinstance(items, tuple) else kept


def classic_next(source: Any) -> Any:
    """`source.next()`, which iterators no longer have, though other objects may."""
    return source.next() if hasattr(source, "next") else next(source)


def view_as_list(values: Any) -> Any:
    """A list, if this came from a dict. Other objects have a method `values` too."""
    return list(values) if isinstance(values, ValuesView) else values


def classic_str(value: Any) -> str:
    """`str`, which gave a float 12 digits."""
    return format(value, ".12") if type(value) is float else str(value)


def _classic_hash(key: Any) -> int:
    if isinstance(key, tuple):
        value, factor = 0x345678, 1000003
        for place, item in enumerate(key, 1):
            value = (value ^ _classic_hash(item)) * factor
            factor += 82520 + 2 * (len(key) - place)
        return (value + 97531) % 2**64
    if isinstance(key, float) and math.isfinite(key) and key % 1:
        fraction, exponent = math.frexp(key)
        rest, high = math.modf(fraction * 2**31)
        return (int(high) + int(rest * 2**31) + (exponent << 15)) % 2**64
    if not isinstance(key, (str, bytes)):  # What hashed by its address had no order to keep.
        return hash(key) % 2**64 if isinstance(key, numbers.Real) and key == key else 0
    data = key.encode(errors="surrogateescape") if isinstance(key, str) else key
    value = sum(data[:1]) << 7
    for byte in data:
        value = (1000003 * value ^ byte) % 2**64
    return value ^ len(data)


def _is_hashed_by_value(key: Any) -> bool:
    if isinstance(key, tuple):
        return all(map(_is_hashed_by_value, key))
    return isinstance(key, (str, bytes, float)) or hasattr(key, "__index__")


class _Table:
    """Python 2.7's hash table, which had more than `room` slots at first."""

    def __init__(self, room: int = 0) -> None:
        self._slots: list[Any] = [None] * max(8, 1 << room.bit_length())
        self._places: dict[Any, int] = {}
        self._filled = 0  # A slot whose key was removed counts, and holds an empty tuple.

    def keys(self) -> list[Any]:
        return [entry[1] for entry in self._slots if entry]

    def add(self, key: Any) -> None:
        if key not in self._places:
            self._put((_classic_hash(key), key))
            if 3 * self._filled >= 2 * len(self._slots):
                self._make_room()

    def merge(self, keys: list[Any]) -> None:
        """Those of another table, for which it made room at once."""
        if 3 * (self._filled + len(keys)) >= 2 * len(self._slots):
            self._resize(2 * (len(self._places) + len(keys)))
        for key in keys:
            if key not in self._places:
                self._put((_classic_hash(key), key))

    def remove(self, key: Any) -> None:
        if key in self._places:
            self._slots[self._places.pop(key)] = ()

    def tidy(self) -> None:
        if 5 * (self._filled - len(self._places)) >= len(self._slots) - 1:
            self._make_room()

    def _make_room(self) -> None:
        self._resize(len(self._places) * (2 if len(self._places) > 50000 else 4))

    def _put(self, entry: tuple[int, Any]) -> None:
        slot = rest = entry[0]
        while self._slots[slot % len(self._slots)]:
            slot, rest = 5 * slot + rest + 1, rest >> 5
        place = self._places[entry[1]] = slot % len(self._slots)
        self._filled += self._slots[place] is None
        self._slots[place] = entry

    def _resize(self, room: int) -> None:
        old, self._slots, self._filled = self._slots, [None] * max(8, 1 << room.bit_length()), 0
        for entry in filter(None, old):
            self._put(entry)


def _classic_order(keys: list[Any], room: int) -> list[Any]:
    if not all(map(_is_hashed_by_value, keys)):
        return keys
    table = _Table(room)
    for key in keys:
        table.add(key)
    return table.keys()


@functools.lru_cache(maxsize=None)
def _in_classic_order(kind: type[dict[Any, Any]], room: int) -> Any:
    class Classic(kind):  # type: ignore[valid-type,misc]
        _known: tuple[list[Any], list[Any]] = ([], [])

        def __iter__(self) -> Iterator[Any]:
            keys: list[Any] = list(dict.keys(self))
            if keys != self._known[0]:
                self._known = keys, _classic_order(keys, room)
            return iter(self._known[1])

        def keys(self) -> list[Any]:
            return list(self)

        def values(self) -> list[Any]:
            return [self[key] for key in self]

        def items(self) -> list[Any]:
            return [(key, self[key]) for key in self]

        def __reduce_ex__(self, protocol: Any) -> Any:  # A pickle holds the plain kind.
            factory = (self.default_factory,) if hasattr(self, "default_factory") else ()
            return kind, factory, None, None, iter(self.items())

    return Classic


def classic_dict(made: Any, room: int = 0) -> Any:
    """A new dict, `Counter` or `defaultdict` that keeps Python 2's order. All else is kept.

    `room` is the number of items that a dict was written out with.
    """
    if type(made) not in (dict, collections.Counter, collections.defaultdict):
        return made
    factory = (made.default_factory,) if hasattr(made, "default_factory") else ()
    kind: Any = type(made)
    return _in_classic_order(kind, room)(*factory, made)


class _ClassicSet(set):  # type: ignore[type-arg]
    keeps_order = True

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._table = _Table()
        self.update(items)

    def __iter__(self) -> Iterator[Any]:
        ordered = self._table.keys()
        if set.__ne__(self, set(ordered)):  # Another method of `set` has changed it.
            for key in set(ordered).difference(self):
                self._table.remove(key)
            for key in sorted(set.difference(self, ordered), key=repr):
                self._table.add(key)
            ordered = self._table.keys()
        return iter(ordered)

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if self else "set()"

    def __reduce_ex__(self, protocol: Any) -> Any:  # A pickle holds the plain kind.
        return set, (list(self),)

    def add(self, key: Any) -> None:
        super().add(key)
        self._table.add(key)

    def discard(self, key: Any) -> None:
        super().discard(key)
        self._table.remove(key)

    def remove(self, key: Any) -> None:
        super().remove(key)
        self._table.remove(key)

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            keys = list(other)
            if isinstance(other, (set, frozenset)) or type(other) is dict:
                is_known = isinstance(other, _ClassicSet)
                keys = keys if type(other) is dict or is_known else sorted(keys, key=repr)
                self._table.merge(keys if is_known else _classic_order(keys, 0))
            for key in keys:
                self.add(key)

    def copy(self) -> Any:
        return _ClassicSet(self)

    def union(self, *others: Iterable[Any]) -> Any:
        joined = self.copy()
        joined.update(*others)
        return joined

    def difference(self, *others: Iterable[Any]) -> Any:
        is_lookup = bool(others) and isinstance(others[0], (set, frozenset, dict))
        rest = _ClassicSet(x for x in self if x not in others[0]) if is_lookup else self.copy()
        rest.difference_update(*others[is_lookup:])
        return rest

    def difference_update(self, *others: Iterable[Any]) -> None:
        for other in others:
            for key in list(other):
                self.discard(key)
            self._table.tidy()

    def intersection(self, *others: Iterable[Any]) -> Any:
        common = self if others else self.copy()
        for other in others:
            is_longer = isinstance(other, (set, frozenset)) and len(other) > len(common)
            read, kept = (common, other) if is_longer else (other, common)
            common = _ClassicSet(x for x in read if x in kept)
        return common

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        self.update(other)
        return self

    def __isub__(self, other: Any) -> Any:  # type: ignore[misc]
        self.difference_update(other)
        return self

    __or__, __sub__, __and__ = union, difference, intersection


def classic_set(items: Iterable[Any] = ()) -> Any:
    """A new set that keeps Python 2's order, as do its unions, differences and intersections."""
    return _ClassicSet(items)
