"""A call that both restarts an iterator and reads from it races in TF1. Here it reads first."""

from __future__ import annotations

from typing import Any, Callable

from . import graphs
from .legacy_retakes import read_tensors
from .patching import tf
from .recording import Entry


class RestartRace:
    """Among the `ops` of a call. A read that is made to wait for the restart is in no race."""

    def __init__(self, ops: set[Any], graph: Any) -> None:
        restarts = {op for op in ops if op.type == "MakeIterator"}
        reads = [op for op in ops if op.type == "IteratorGetNext"] if restarts else []
        self._restarts = list(restarts - graphs.ancestors(reads))
        self._read = read_tensors(set(reads), ops, graph) if self._restarts else []

    def settled(self, run: Callable[[Any], Any]) -> Entry:
        """Feeds that hold the batch from before the restart. `run` has the call's own feeds."""
        if not self._read:
            return {}
        try:
            return dict(zip(self._read, run(self._read)))
        except tf.errors.FailedPreconditionError:  # This is its first start, so there is no choice.
            return {}
        except tf.errors.OutOfRangeError:
            run(self._restarts)
            raise
