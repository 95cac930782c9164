"""What Python 2's operators and built-in functions did, where that depends on a value's type.

It imports only the standard library, and also runs beside TensorFlow 1.
"""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable, Generator, Mapping, ValuesView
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


def classic_filter(function: Callable[[Any], Any] | None, items: Any) -> Any:
    """A text or a tuple gives another, and all else gives a list."""
    kept = list(filter(function, items))
    if isinstance(items, str):
        return "".join(kept)
    return tuple(kept) if isinstance(items, tuple) else kept


def view_as_list(values: Any) -> Any:
    """A list, if this came from a dict. Other objects have a method `values` too."""
    return list(values) if isinstance(values, ValuesView) else values
