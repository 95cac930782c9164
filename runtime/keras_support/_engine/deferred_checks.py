"""What lets a GPU take many steps without telling the host anything in between."""

from typing import Any

import tensorflow as tf

from .._core import variables
from .._core.updated_weights import WRITES
from .._private import internals, trace_internals

_NEVER = tf.int64.max


def counted_steps(counter: tf.Variable) -> int | None:
    """What the graph that is being traced adds to `counter`, if that is always the same."""
    graph: Any = internals.current_graph()
    handles = [x for _, x in graph.captures if trace_internals.outermost(x) is counter.handle]
    rise = 0
    for op in {op for handle in handles for op in handle.consumers()}:
        added = tf.get_static_value(op.inputs[1]) if op.type == "AssignAddVariableOp" else None
        if added is not None and added >= 0:
            rise += int(added)
        elif any(kind.startswith(WRITES) for kind in trace_internals.kinds_in(op)):
            return None
    return rise


class NanWatch:
    """Keeps, on the GPU, the first step whose loss was NaN."""

    def __init__(self, counter: tf.Variable) -> None:
        def make() -> tf.Variable:
            with tf.device(counter.device):
                return tf.Variable(_NEVER, trainable=False, dtype=tf.int64)

        self._counter, self._first = counter, variables.outside_step(make)

    def note(self, loss: tf.Tensor) -> None:
        with tf.device(self._counter.device):
            never = tf.constant(_NEVER, tf.int64)
            step = tf.where(tf.math.is_nan(loss), self._counter.read_value(), never)
            self._first.assign(tf.minimum(self._first, step), read_value=False)

    def check(self) -> None:
        if (step := int(self._first.numpy())) != _NEVER:
            self._first.assign(_NEVER)
            raise nan_loss(step)


def nan_loss(step: int) -> FloatingPointError:
    return FloatingPointError(f"The loss is NaN at step {step}.")
