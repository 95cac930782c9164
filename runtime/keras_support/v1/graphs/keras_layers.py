"""What Keras 2 did in its session, for Keras layers that are part of a `FedModel`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from ..._core import step
from .fed_model import for_real
from .feeds import optional_input
from .trace import current_trace

_PHASE = "keras_learning_phase"


def fed_learning_phase() -> tf.Tensor:
    """The input "keras_learning_phase:0", which is False unless it is fed."""
    trace, this = current_trace(), step.current()
    if f"{_PHASE}:0" not in trace.inputs:
        prefix, this.op_prefix = this.op_prefix, ""
        with trace.graph.as_default(), trace.graph.name_scope(None), tf.control_dependencies(None):
            optional_input(False, [], _PHASE)
        this.op_prefix = prefix
    return trace.inputs[f"{_PHASE}:0"]


def at_once(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a layer's `set_weights` or `get_weights` for real, also in the middle of a trace."""
    this = step.running_step()
    if this is not None and (args or kwargs):
        this.model.note_change()
    return for_real(lambda: method(*args, **kwargs))


def predictions_of(network: Any, x: Any, batch_size: int | None = None) -> Any:
    """What `predict` gave for a Keras model that is part of a `FedModel`, on each worker."""
    arrays = tf.nest.map_structure(np.asarray, x) if isinstance(x, dict) else np.asarray(x)
    size, count = batch_size or 32, len(tf.nest.flatten(arrays)[0])

    def batch(start: int) -> Any:
        rows = tf.nest.map_structure(lambda each: each[start : start + size], arrays)
        return network(rows, training=False)

    def compute() -> Any:
        parts = list(map(batch, range(0, count, size)))
        return tf.nest.map_structure(lambda *each: np.concatenate(each), *parts)

    return for_real(compute)
