"""Tells whether an evaluation step does nothing but add to counters, in any order."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .._core.stateful_ops import remembers

_READS = ("ReadVariableOp", "ResourceGather", "VariableShape")


def summed_variables(model: Any, graph: Any, loss: tf.Tensor) -> list[tf.Variable] | None:
    """The variables to which each batch adds an amount of its own. None if it does more."""
    own = [*model.store.local.values(), *(x.value for m in model.metrics for x in m.variables)]
    by_handle = {id(variable.handle): variable for variable in own}
    variables = {
        inner.name: by_handle[id(outer)]
        for outer, inner in graph.captures
        if id(outer) in by_handle
    }
    written: dict[str, tf.Variable] = {}
    amounts, updates = [], set()
    for op in graph.get_operations():
        handles = [x.name for x in op.inputs if x.name in variables]
        if handles and op.type not in _READS:
            amount = _amount_added(op)
            if amount is None:
                return None
            written[handles[0]] = variables[handles[0]]
            amounts.append(amount)
            updates.add(op.name)
    if remembers(graph, apart_from=updates) or _reads_any([*amounts, loss], written):
        return None
    return list(written.values())


def _amount_added(op: tf.Operation) -> tf.Tensor | None:
    if op.type == "AssignAddVariableOp":
        return op.inputs[1]
    if op.type != "AssignVariableOp":
        return None
    total = _origin(op.inputs[1])  # Keras writes `x.assign(x + amount)`.
    if total.type not in ("Add", "AddV2"):
        return None
    read = _origin(total.inputs[0])
    if read.type != "ReadVariableOp" or read.inputs[0] is not op.inputs[0]:
        return None
    return total.inputs[1]


def _origin(tensor: tf.Tensor) -> tf.Operation:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor.op


def _reads_any(tensors: list[tf.Tensor], handles: Iterable[str]) -> bool:
    pending, seen = list(tensors), set()
    while pending:
        tensor = pending.pop()
        if tensor.name not in seen:
            seen.add(tensor.name)
            pending += tensor.op.inputs
    return not seen.isdisjoint(handles)
