"""Variables and gradients as the rows that matter, since a step touches little of a large table.

Rows are {"at": sorted indices, "values": those rows}, with "at" None for a whole array.
"""

from __future__ import annotations

import numpy as np

from .recording import Array, Entry

_SMALL = 1 << 14  # Arrays up to this size are always kept whole.


def whole(values: Array) -> Entry:
    return {"at": None, "values": np.asarray(values)}


def changed(before: Array, after: Array) -> Entry | None:
    """The rows of `after` that differ from `before`, or None if there are none."""
    after = np.asarray(after)
    if after.size <= _SMALL or after.shape != before.shape:
        return None if np.array_equal(before, after) else whole(after)
    positions = before != after
    count = np.count_nonzero(positions)
    if not count or count > after.size // 4:
        return whole(after) if count else None
    at = np.unique(np.flatnonzero(positions) // (after.size // len(after)))
    return {"at": at, "values": after[at]}


def applied(array: Array, rows: Entry) -> Array:
    """`array` with `rows` written into it."""
    if rows["at"] is None:
        return rows["values"]
    array[rows["at"]] = rows["values"]
    return array


def summed(indices: Array, values: Array) -> Entry:
    """A sparse gradient, with its repeated rows added up."""
    at, places = np.unique(indices, return_inverse=True)
    totals = np.zeros((len(at), *values.shape[1:]), values.dtype)
    np.add.at(totals, places, values)
    return {"at": at.astype(np.int64), "values": totals}


def union(*parts: Entry | None) -> Array | None:
    """The indices that any of `parts` has, or None for all."""
    given = [part["at"] for part in parts if part is not None]
    if any(at is None for at in given):
        return None
    return np.unique(np.concatenate([np.zeros(0, np.int64), *given]))


def belongs_to(name: str, weight: str) -> bool:
    """Whether the variable `name` is that weight, or one of its slots."""
    return f"{name}/".startswith(f"{weight}/")


def in_gradient(name: str, gradients: dict[str, list[Entry]]) -> Array | None:
    """The rows in the gradient of `name`, or of the weight whose slot it is. None for all."""
    found = [x for key, each in gradients.items() if belongs_to(name, key) for x in each]
    return union(*found) if found else None


def take(array: Array, at: Array | None) -> Array:
    return array if at is None else array[at]


def over(base: Array, at: Array | None, rows: Entry | None) -> Array:
    """`base`, which holds the rows `at` of an array, with those that `rows` has replaced."""
    if rows is None:
        return base
    if rows["at"] is None:
        return take(rows["values"], at)
    result = np.array(base)
    if at is None:
        result[rows["at"]] = rows["values"]
    else:
        shared = np.isin(rows["at"], at)
        result[np.searchsorted(at, rows["at"][shared])] = rows["values"][shared]
    return result
