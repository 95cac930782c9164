"""Watches the threads that fill the original's queues, to tell whether its batches can repeat."""

from __future__ import annotations

import threading
from typing import Any

from . import graphs, legacy_inputs, randomness
from .legacy_plans import Plan
from .recording import Writer


class Feeders:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._leader = writer, threading.main_thread()
        self._threads: set[Any] = set()
        self._filled: set[Any] = set()  # The ops of the queues that the program's own calls fill.
        self._generators = randomness.host_state()
        self._has_raced = False

    def note(self, puts: list[Any]) -> None:
        """A call is about to run these ops, which add to queues."""
        self._filled.update(op.inputs[0].op for op in puts)
        if puts and threading.current_thread() is not self._leader:
            self._threads.add(threading.current_thread())
            if len(self._threads) > 1:
                self._log_race()

    def is_feeder(self) -> bool:
        return bool(self._filled) and threading.current_thread() is not self._leader

    def before_step(self, is_fed: bool) -> None:
        """What the loop feeds may come from the generator that a feeder draws from too."""
        if is_fed and self._threads and self._generators != randomness.host_state():
            self._log_race()

    def _log_race(self) -> None:
        if not self._has_raced:
            self._has_raced = True
            self._writer.log("racing feeders")

    def taken_by(self, plan: Plan) -> list[Any]:
        """The inputs that come from a queue which the program fills, or from one behind it."""
        found = []
        for tensor in plan.inputs.values() if self._filled else ():
            ops = {tensor.op} | graphs.ancestors(legacy_inputs.fillers({tensor.op}))
            if not self._filled.isdisjoint(x.op for op in ops for x in op.inputs):
                found.append(tensor)
        return found
