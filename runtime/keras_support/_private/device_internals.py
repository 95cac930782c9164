"""The private names of TensorFlow behind devices, their kernels, and the order of their ops."""

import contextlib
import sys
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

_context: Any = sys.modules[tf.executing_eagerly.__module__]


def eager_device() -> str:
    """What the `tf.device` blocks around this call ask for, outside a trace."""
    return str(_context.context().device_name)


def on_devices(devices: Sequence[str]) -> dict[str, Any]:
    """The argument of `tf.Variable` that has a strategy put its copies there."""
    return {"colocate_with": types.SimpleNamespace(_devices=tuple(devices))}


def abort_collectives(message: str) -> None:
    """Have those that are waiting, and all later ones, raise `DeadlineExceededError`."""
    _context.context().abort_collective_ops(tf.errors.DEADLINE_EXCEEDED, message)


@contextlib.contextmanager
def ops_by_thread(graph: tf.Graph) -> Iterator[dict[int, list[tf.Operation]]]:
    """The ops that each thread adds to `graph` inside this."""
    made: dict[int, list[tf.Operation]] = {}

    def noting(*args: Any, **kwargs: Any) -> tf.Operation:
        op = type(graph)._create_op_internal(graph, *args, **kwargs)
        made.setdefault(threading.get_ident(), []).append(op)
        return op

    graph._create_op_internal = noting
    try:
        yield made
    finally:
        del graph._create_op_internal


def choose_control_inputs(
    op: tf.Operation, choose: Callable[[list[tf.Operation]], list[tf.Operation]]
) -> None:
    """At the end of a trace, `op` is told what to wait for. It takes `choose` of that instead."""

    def add(sources: Any) -> None:
        type(op)._add_control_inputs(op, choose(list(sources)))

    op._add_control_inputs, op._add_control_input = add, lambda source: add([source])
