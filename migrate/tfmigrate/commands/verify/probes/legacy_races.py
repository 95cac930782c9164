"""Where a step of TF1 may read a variable either before or after it writes it."""

from __future__ import annotations

import collections
import itertools
import re
from typing import Any, Iterable

from . import graphs

_HARMLESS = re.compile(r"Summary|^(Shape|Size|Rank|ZerosLike|OnesLike)")


class Races:
    """Among `ops`, which compute the tensors `first` (a loss and its gradients) and more."""

    def __init__(self, ops: set[Any], first: list[Any]) -> None:
        # The ops through which a variable is read in a race, each with the variable's op.
        self.pinned: dict[Any, Any] = {}  # To be fed the old value, as the author meant.
        self.open: dict[Any, Any] = {}  # Either value is as good as the other.
        self.overwritten: set[Any] = set()  # Variables of which one write may undo another.
        writes = collections.defaultdict(list)
        for op in ops:
            writes[graphs.written_variable(op)].append(op)
        writes.pop(None, None)
        order = _Order(ops, itertools.chain(*writes.values()))
        needed = graphs.ancestors(first, awaited=False)
        racing = []
        for variable, own in writes.items():
            readers = [(op, _read_of(x)) for op, x in graphs.readers(variable, ops)]
            readers = [(op, read) for op, read in readers if not _HARMLESS.search(op.type)]
            late = {read for op, read in readers if any(order.follows(op, x) for x in own)}
            for op, read in readers:
                if read is not None and any(order.races(op, x) for x in own):
                    if op not in needed and not _is_scalar(variable):
                        self.open[read] = variable
                        racing.append(op)
                    elif read not in late:
                        self.pinned[read] = variable
            for one, other in itertools.permutations(own, 2):
                if one.type in ("Assign", "AssignVariableOp") and order.races(one, other):
                    self.overwritten.add(variable)
        # The ops whose results turn on how the open races end.
        self.affected = {*racing, *graphs.descendants(x for op in racing for x in op.outputs)} & ops


def _is_scalar(variable: Any) -> bool:
    """Such as a counter, which a schedule is meant to read before it rises."""
    shape = variable.get_attr("shape")
    return not (shape.dim or shape.unknown_rank)


def _read_of(tensor: Any) -> Any:
    """The op that reads the variable behind `tensor`, if what it gives can be fed."""
    while not graphs.is_variable(tensor.op):
        op, tensor = tensor.op, tensor.op.inputs[0]
        if graphs.is_variable(tensor.op) and op.type in ("Identity", "ReadVariableOp"):
            return op if graphs.can_stand_in(op.outputs[0], op.graph) else None
    return None


class _Order:
    """For each op, the writes that must precede it and those that must follow it, as bits."""

    def __init__(self, ops: set[Any], writes: Iterable[Any]) -> None:
        self._bits = {op: 1 << index for index, op in enumerate(writes)}
        edges = [
            (source, op)
            for op in sorted(ops, key=lambda op: op._id)
            for source in [*(x.op for x in op.inputs), *op.control_inputs]
            if source in ops
        ]
        self._before = self._spread(edges)
        self._after = self._spread([(op, source) for source, op in reversed(edges)])

    def _spread(self, edges: list[tuple[Any, Any]]) -> dict[Any, int]:
        reached: dict[Any, int] = collections.defaultdict(int, self._bits)
        growing = True
        while growing:  # Loops, and edges that were added later, take more than one pass.
            growing = False
            for source, op in edges:
                if reached[source] & ~reached[op]:
                    reached[op] |= reached[source]
                    growing = True
        return reached

    def follows(self, op: Any, write: Any) -> bool:
        return bool(self._before[op] & self._bits[write])

    def races(self, op: Any, write: Any) -> bool:
        """Ops that are both in branches are taken to be in different ones."""
        branched = all(x._get_control_flow_context() is not None for x in (op, write))
        return not (branched or (self._before[op] | self._after[op]) & self._bits[write])
