"""The values of a session's variables: what a step made of them, and putting them back."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np

from . import rows
from .legacy_tables import TableChanges, TableWatch
from .legacy_variables import Variables
from .patching import tf
from .recording import Array, Entry


class Access:
    """Reads and sets the variable of an op. Make it while ops may be added to the graph."""

    def __init__(self, op: Any) -> None:
        handle = op.outputs[0]
        dtype = op.get_attr("dtype")
        self.given = tf.raw_ops.Placeholder(dtype=dtype)
        if op.type == "VarHandleOp":
            self.value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
            self.assign = tf.raw_ops.AssignVariableOp(resource=handle, value=self.given)
        else:
            self.value = handle
            self.assign = tf.raw_ops.Assign(ref=handle, value=self.given, validate_shape=False).op


def assign(fetch: Any, values: Iterable[tuple[Access, Array]]) -> None:
    pairs = list(values)
    if pairs:
        fetch([access.assign for access, _ in pairs], {x.given: value for x, value in pairs})


class State:
    def __init__(
        self, variables: Variables, names: list[str], watches: dict[str, TableWatch], fetch: Any
    ) -> None:
        self.variables, self.fetch = variables, fetch
        self.values = variables.read(fetch, names)
        self.size = sum(value.nbytes for value in self.values.values())
        self._watches = {name: watches[name] for name in names if name in watches}
        self.tables = {name: TableChanges(x, fetch) for name, x in self._watches.items()}

    def changes(self, gradients: dict[str, list[Entry]]) -> dict[str, Entry]:
        """What a step has just done. `values` stay as they were until `advance`."""
        found = {
            name: table.after_step(rows.in_gradient(name, gradients))
            for name, table in self.tables.items()
        }
        return self._with_others(found)

    def marks(self) -> dict[str, Array]:
        return {name: table.current_marks() for name, table in self.tables.items()}

    def changes_since(self, marks: dict[str, Array]) -> dict[str, Entry]:
        """What a step has done that is to be undone."""
        found = {name: self._watches[name].changed(self.fetch, x) for name, x in marks.items()}
        return self._with_others(found)

    def _with_others(self, found: dict[str, Entry | None]) -> dict[str, Entry]:
        others = [name for name in self.values if name not in found]
        for name, value in self.variables.read(self.fetch, others).items():
            found[name] = rows.changed(self.values[name], value)
        return {name: change for name, change in found.items() if change is not None}

    def advance(self, changes: dict[str, Entry]) -> None:
        for name, change in changes.items():
            self.values[name] = rows.applied(self.values[name], change)

    def before(self, changes: dict[str, Entry]) -> dict[str, Entry]:
        """The rows that undo `changes`."""
        return {
            name: {"at": x["at"], "values": rows.take(self.values[name], x["at"])}
            for name, x in changes.items()
        }

    def feeds(self, reads: dict[Any, Any], instead: dict[str, Array]) -> dict[Any, Array]:
        """Feeds for the ops that read variables: `values`, or those `instead`."""
        named = {read: self.variables.name_of(variable) for read, variable in reads.items()}
        return {
            read.outputs[0]: np.array(instead.get(name, self.values[name]))
            for read, name in named.items()
            if name in self.values and len(self.variables.parts[name]) == 1
            if name not in self.tables
        }

    def write(self, changes: dict[str, Entry], accesses: dict[Any, Access]) -> None:
        """Have the session's variables hold `values` with `changes`. `values` stay as they are."""
        pieces = []
        for name, change in changes.items():
            if name in self._watches and change["at"] is not None:
                self._watches[name].write(self.fetch, change)
            else:
                split = self.variables.split(name, rows.over(self.values[name], None, change))
                pieces += [(accesses[op], piece) for op, piece in split if op in accesses]
        assign(self.fetch, pieces)
