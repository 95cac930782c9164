"""The converted model's variables: described, compared with the original's, and set to them."""

from __future__ import annotations

import dataclasses
import re
import zlib
from typing import Any

import numpy as np

from . import rows
from .patching import tf
from .recording import Array, Entry


@dataclasses.dataclass
class Origin:
    """How a variable came to be."""

    line: str
    draws: Array | None = None


def pair_names(wanted: Any, present: Any) -> dict[str, str]:
    """For each of the original's names, the converted model's.

    Keras 2 left an enclosing layer out of some names, and TF1 numbered the branch that made a
    variable. A checkpoint settles both.
    """
    pairs = {name: name for name in wanted if name in present}
    for name in present:
        parts = name.split("/")
        shorter = ["/".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts) - 1)]
        if "cond" in _unnumbered(name).split("/"):
            alike = [x for x in wanted if _unnumbered(x) == _unnumbered(name)]
            shorter = sorted(alike, key=lambda x: (len(x), x)) + shorter
        equivalent = next((x for x in shorter if x in wanted and x not in pairs), None)
        if name not in wanted and equivalent:
            pairs[equivalent] = name
    return pairs


def _unnumbered(name: str) -> str:
    return re.sub(r"(cond(_\d+)?/)+", "cond/", re.sub(r"_\d+$", "", name))


class Mirror:
    """Keeps a model's variables equal to the original's, noting first how they differed."""

    def __init__(self, model: Any, start: dict[str, Array]) -> None:
        self.names = pair_names(start, model.store.saved)
        self.original_names = {own: name for name, own in self.names.items()}
        local = model.strategy.experimental_local_results
        self._copies = {
            name: local(model.store.saved[own])
            for name, own in self.names.items()
            if model.store.saved[own].shape == start[name].shape
        }
        self._state = {name: start[name] for name in self._copies}
        self.complete = len(self._copies) == len(start)

    def differences(self, only: dict[str, Array | None] | None = None) -> dict[str, Entry]:
        """The rows in which the model differs from the original as it was last set.

        Of a variable in `only`, just those rows are looked at.
        """
        found: dict[str, Entry | None] = {}
        for name, copies in self._copies.items():
            at, value = (only or {}).get(name), _value(copies[0])
            if at is None:
                found[name] = rows.changed(self._state[name], value)
            else:
                found[name] = {"at": at, "values": value[at]}
        return {name: change for name, change in found.items() if change is not None}

    def unequal_replicas(self) -> list[str]:
        return [
            name
            for name, (first, *others) in self._copies.items()
            if any(_value(first).tobytes() != _value(other).tobytes() for other in others)
        ]

    def value(self, name: str) -> Array:
        return self._state[name]

    def handle_in(self, graph: Any, name: str) -> Any:
        """The tensor that stands for the variable in `graph`, or None."""
        handles = {id(copy.handle) for copy in self._copies[name]}
        return next((inner for outer, inner in graph.captures if id(outer) in handles), None)

    def follow(self, theirs: dict[str, Entry], ours: dict[str, Entry]) -> None:
        """Take on the original's changes, and drop the model's own."""
        for name in self._copies.keys() & {*theirs, *ours}:
            if name in theirs:
                self._state[name] = rows.applied(self._state[name], theirs[name])
            at = rows.union(theirs.get(name), ours.get(name))
            for copy in self._copies[name]:
                values = tf.constant(rows.take(self._state[name], at))
                values = values if values.dtype == copy.dtype else tf.cast(values, copy.dtype)
                if at is None:
                    copy.assign(values)
                else:
                    copy.scatter_update(tf.IndexedSlices(values, tf.constant(at)))


def _value(variable: Any) -> Array:
    return np.asarray(variable.read_value_no_copy())


def digest(arrays: list[Array]) -> int:
    """Equal on two workers only if the arrays are."""
    total = 0
    for array in map(np.asarray, arrays):
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        total = zlib.crc32(content, total)
    return total
