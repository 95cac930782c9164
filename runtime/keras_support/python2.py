"""What Python 2's operators and built-in functions did, where that depends on a value's type.

It imports only the standard library, and also runs beside TensorFlow 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, ValuesView
from typing import Any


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


def classic_round(number: Any) -> float:
    """The nearest whole number, as a float. Halves go away from zero."""
    fraction, whole = math.modf(number)
    return whole + math.copysign(abs(fraction) >= 0.5, whole)


def classic_filter(function: Callable[[Any], Any] | None, items: Any) -> Any:
    """A text or a tuple gives another, and all else gives a list."""
    kept = list(filter(function, items))
    if isinstance(items, str):
        return "".join(kept)
    return tuple(kept) if isinstance(items, tuple) else kept


def view_as_list(values: Any) -> Any:
    """A list, if this came from a dict. Other objects have a method `values` too."""
    return list(values) if isinstance(values, ValuesView) else values
