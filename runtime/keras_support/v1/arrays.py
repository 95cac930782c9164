"""NumPy as it was in TF1's time."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def ragged_array(rows: Any) -> Any:
    """An array of `rows`, and of objects if their parts differ in shape."""
    try:
        return np.array(rows)
    except ValueError:
        return np.array(rows, dtype=object)


def scalar(value: Any) -> Any:
    """The one element of an array, which NumPy no longer takes for a number. All else is kept."""
    if set(getattr(value, "shape", ())) == {1}:
        return np.asarray(value).flat[0]
    return value


def widened(value: Any) -> Any:
    """A small NumPy integer as the int64 that it became beside a Python one. All else is kept."""
    return np.int64(value) if isinstance(value, np.integer) and value.itemsize < 8 else value


def by_position(series: Any) -> Any:
    """What takes an integer index as pandas did: for a position, unless the labels are numbers."""
    kind = getattr(getattr(series, "index", None), "inferred_type", "integer")
    has_numbers = "integer" in kind or kind in ("floating", "interval", "categorical")
    return series if has_numbers or series.ndim > 1 else series.iloc


def appended(table: Any, other: Any, ignore_index: bool = False, **options: Any) -> Any:
    """What `append` gave for a frame or a Series. To a frame, a Series or a dict is one row."""
    pandas = sys.modules["pandas"]
    parts = list(other) if isinstance(other, list | tuple) else [other]
    if table.ndim == 2 and isinstance(other, pandas.Series | dict):
        if getattr(other, "name", None) is None and not ignore_index:
            raise TypeError("A row that is appended needs a name, or else ignore_index=True.")
        parts = [pandas.Series(other).to_frame().T.infer_objects().rename_axis(table.index.names)]
    elif table.ndim == 2 and parts and not isinstance(parts[0], pandas.DataFrame):
        parts = [pandas.DataFrame(parts)]
    return pandas.concat([table, *parts], ignore_index=ignore_index, **options)


def in_nanoseconds(times: Any) -> Any:
    """Dates and durations in the one unit that pandas had. All else is kept."""
    if getattr(getattr(times, "dtype", None), "kind", "") not in ("M", "m"):
        return times
    if isinstance(times, np.ndarray | np.generic):
        return times.astype(f"{times.dtype.kind}8[ns]")
    return getattr(times, "dt", times).as_unit("ns")


def as_texts(values: Any) -> Any:
    """`astype(str)` for a column or a frame, in which a missing value also becomes a text."""
    return values.astype(str).where(values.notna(), values.astype(object).map(str))


_MISSING = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null"),
)


def none_as_text(na_values: Any = None, keep_default_na: bool = True, **more: Any) -> Any:
    """The options with which `read_csv` and its kin do not take "None" for a missing value."""
    if keep_default_na:
        if isinstance(na_values, dict):
            raise ValueError(
                'With na_values by column, pandas now takes the text "None" for a missing value '
                "too. List each column's missing values, and pass keep_default_na=False."
            )
        is_one = isinstance(na_values, str) or not np.iterable(na_values)
        na_values = [*_MISSING, *([na_values] * (na_values is not None) if is_one else na_values)]
    return {"na_values": na_values, "keep_default_na": False, **more}


def with_none_as_text(reader: Callable[..., Any]) -> Callable[..., Any]:
    """`reader`, given `none_as_text` in each call. A pool can pickle it."""
    return functools.partial(_read, reader)


def _read(reader: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    return reader(*args, **none_as_text(**options))
