"""Chooses the ops that a step needs, and the order in which it runs them."""

from collections.abc import Collection, Iterable
from typing import Any

import tensorflow as tf

from ..._distribute.step_trace import components
from ..._private import trace_internals
from .trace import Trace


def needed_ops(
    trace: Trace, targets: Iterable[Any], fed: Collection[str], differentiate_anew: bool = False
) -> list[tf.Operation]:
    """The ops behind `targets`, short of the tensors named in `fed`.

    Writes keep their order, and all else comes as soon as those that it waits for are done, so it
    sees no later one. With `differentiate_anew`, a gradient needs its loss instead of its own ops.
    """
    needed: set[tf.Operation] = set()
    pending = list(targets)
    counters = _seed_counters(trace)
    while pending:
        target = pending.pop()
        op = target if isinstance(target, tf.Operation) else target.op
        if op in needed or (op is not target and target.name in fed):
            continue
        needed.add(op)
        pending += [*_sources(trace, op, differentiate_anew), *counters.get(op, ())]
    turns: dict[tf.Operation, int] = {}  # The last write that each op is, or waits for.
    for turn, op in enumerate(_in_order(needed), 1):
        along = trace.reads_along.get(op)
        if along is None and (trace.writes(op) or (op in trace.in_effects and _resources(op))):
            turns[op] = turn
        else:
            sources = [*_sources(trace, op, differentiate_anew), along]
            turns[op] = max((turns.get(getattr(x, "op", x), 0) for x in sources), default=0)
    return sorted(turns, key=turns.__getitem__)


def _in_order(needed: set[tf.Operation]) -> list[tf.Operation]:
    if any(op.type == "NextIteration" for op in needed):
        raise ValueError(
            "This step needs a TF1 loop of an imported graph, which cannot be compiled. Build the "
            "model with its code, and restore the checkpoint into it."
        )
    return trace_internals.inputs_first(needed)


def _sources(trace: Trace, op: tf.Operation, differentiate_anew: bool) -> list[Any]:
    if differentiate_anew and op in trace.differentiations:
        record = trace.differentiations[op]
        return [*components([record.ys, record.seeds]), *_waited_for(record.after)]
    return [*op.inputs, *_waited_for(op.control_inputs)]


def _waited_for(ops: list[tf.Operation]) -> list[tf.Operation]:
    """An input that is only waited for need not be fed."""
    return [each for each in ops if each.type != "Placeholder"]


def _resources(op: tf.Operation) -> list[tf.Tensor]:
    return [tensor for tensor in op.inputs if tensor.dtype == tf.resource]


def _seed_counters(trace: Trace) -> dict[tf.Operation, list[tf.Operation]]:
    """Keras advances a layer's seed with a write that nothing waits for. Its reads bring it."""
    found: dict[tf.Operation, list[tf.Operation]] = {}
    for outer, inner in trace.graph.captures:
        made = trace.variables.get(id(outer))
        if made is not None and "seed_generator_state" in made.variable.name:
            users = inner.consumers()
            writes = [op for op in users if op.type == "AssignVariableOp"]
            found.update(dict.fromkeys(users, writes))
    return found
