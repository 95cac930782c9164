"""Finds the rows of a large table that a step changed, without fetching the table."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import rows
from .patching import tf
from .recording import Array, Entry

LARGE = 1 << 20  # Elements. Smaller variables are as quickly fetched whole.
_FIRST_SCANS, _SCAN_EVERY = 3, 10


class TableWatch:
    """Make it while ops may be added to the graph."""

    def __init__(self, variable: Any) -> None:
        value = variable
        if hasattr(variable, "read_value_no_copy"):
            with tf.control_dependencies([tf.raw_ops.DisableCopyOnRead(resource=variable.handle)]):
                value = tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
        self._variable, self._marks = variable, tf.bitcast(tf.fingerprint(value), tf.int64)
        self._at = tf.compat.v1.placeholder_with_default(np.zeros(0, np.int64), [None])
        self._rows = tf.gather(value, self._at)
        handle = variable.op.outputs[0]
        self._given = tf.raw_ops.Placeholder(dtype=variable.dtype.base_dtype)
        written = {"indices": self._at, "updates": self._given}
        if handle.dtype == tf.resource:
            self._write = tf.raw_ops.ResourceScatterUpdate(resource=handle, **written)
        else:
            self._write = tf.raw_ops.ScatterUpdate(ref=handle, **written).op

    def marks(self, fetch: Any) -> Array:
        """A fingerprint of each row."""
        return np.asarray(fetch(self._marks))

    def rows_at(self, fetch: Any, at: Array, length: int) -> Entry | None:
        if len(at) > length // 4:
            return rows.whole(fetch(self._variable))
        return {"at": at, "values": fetch(self._rows, {self._at: at})} if len(at) else None

    def changed(self, fetch: Any, marks: Array) -> Entry | None:
        """The rows that no longer have these `marks`."""
        return self.rows_at(fetch, np.flatnonzero(self.marks(fetch) != marks), len(marks))

    def write(self, fetch: Any, change: Entry) -> None:
        fetch(self._write, {self._at: change["at"], self._given: change["values"]})


class TableChanges:
    """Scans all rows in the first steps and in every tenth.

    In between it takes the rows of the gradient, for as long as no scan has found any others.
    """

    def __init__(self, watch: TableWatch, fetch: Any) -> None:
        self._watch, self._fetch, self._marks = watch, fetch, watch.marks(fetch)
        self._expected = np.zeros(len(self._marks), bool)
        self._steps, self._strays = 0, False
        self.scanned = True

    def current_marks(self) -> Array:
        return self._marks if self.scanned else self._watch.marks(self._fetch)

    def after_step(self, in_gradient: Array | None) -> Entry | None:
        self._steps += 1
        if in_gradient is not None:
            self._expected[in_gradient] = True
        due = self._steps <= _FIRST_SCANS or self._steps % _SCAN_EVERY == 0
        self.scanned = due or self._strays or in_gradient is None
        at = in_gradient
        if self.scanned:
            latest = self._watch.marks(self._fetch)
            at, self._marks = np.flatnonzero(latest != self._marks), latest
            self._strays |= not self._expected[at].all()
            self._expected[:] = False
        return self._watch.rows_at(self._fetch, at, len(self._marks))
