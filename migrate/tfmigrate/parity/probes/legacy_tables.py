"""Finds the rows of a large table that a step changed, without fetching the table."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import rows
from .recording import Array, Entry

LARGE = 1 << 20  # Elements. Smaller variables are as quickly fetched whole.


class TableWatch:
    """Make it while ops may be added to the graph."""

    def __init__(self, variable: Any) -> None:
        tf = sys.modules["tensorflow"]
        value = variable
        if hasattr(variable, "read_value_no_copy"):
            with tf.control_dependencies([tf.raw_ops.DisableCopyOnRead(resource=variable.handle)]):
                value = tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
        self._variable, self._marks = variable, tf.bitcast(tf.fingerprint(value), tf.int64)
        self._at = tf.compat.v1.placeholder_with_default(np.zeros(0, np.int64), [None])
        self._rows = tf.gather(value, self._at)

    def marks(self, fetch: Any) -> Array:
        """A fingerprint of each row."""
        return np.asarray(fetch(self._marks))

    def changed(self, fetch: Any, marks: Array) -> Entry | None:
        """The rows that no longer have their `marks`, which are brought up to date."""
        latest = self.marks(fetch)
        at, marks[:] = np.flatnonzero(latest != marks), latest
        if len(at) > len(marks) // 4:
            return rows.whole(fetch(self._variable))
        return {"at": at, "values": fetch(self._rows, {self._at: at})} if len(at) else None
