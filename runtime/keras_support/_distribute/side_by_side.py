"""Traces the replicas of one process so that none waits for another outside a collective.

A function runs its ops with state in the order in which they were traced: checks, prints, and
those that share a table. The replicas are traced in turn, so the second one's first check would
wait for the first one's last, and that for a collective which the second has yet to join.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import cluster, unfetched_ops
from .._private import device_internals, internals, trace_internals


def run_on_replicas(
    strategy: tf.distribute.Strategy, function: Callable[..., Any], *args: Any
) -> Any:
    """`strategy.run`, for a function that has collectives."""
    graph = internals.current_graph()
    if graph is None or cluster.worker_count(strategy) == strategy.num_replicas_in_sync:
        return strategy.run(function, args)
    with device_internals.ops_by_thread(graph) as by_replica:
        results = strategy.run(function, args)
    order = _Order()
    for ops in by_replica.values():
        order.add_replica([op for op in ops if op.op_def.is_stateful])
    return results


class _Order:
    def __init__(self) -> None:
        self._numbers: dict[tf.Operation, int] = {}  # Each replica counts its collectives from 1.

    def add_replica(self, ops: list[tf.Operation]) -> None:
        own, joined = set(ops), 0
        for op in ops:
            device_internals.choose_control_inputs(op, functools.partial(self._safe, own, joined))
            if any(kind.startswith("Collective") for kind in trace_internals.kinds_in(op)):
                self._numbers[op] = joined = joined + 1

    def _safe(
        self, own: set[tf.Operation], joined: int, sources: list[tf.Operation]
    ) -> list[tf.Operation]:
        """What an op may wait for once its replica has `joined` so many collectives.

        In place of a source that needs a later one, it waits for what that source does.
        """
        kept, pending, seen = [], list(sources), set(sources)
        while pending:
            source = pending.pop()
            if source in own or self._last_needed(source) <= joined:
                kept.append(source)
            else:
                pending += [op for op in source.control_inputs if op not in seen]
                seen.update(source.control_inputs)
        return kept

    def _last_needed(self, op: tf.Operation) -> int:
        return max(self._numbers.get(each, 0) for each in unfetched_ops.behind([op]))
