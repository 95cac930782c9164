"""The updates that give the variables of a `FedModel` their first values."""

from typing import Any

import tensorflow as tf

from ..._core import step
from ..._distribute import updates
from .trace import current_trace


def uninitialized_weights(var_list: Any = None, name: str | None = None) -> tf.Tensor:
    """The names of the variables that have no value: none, as each is made with its first."""
    return tf.constant([], tf.string, name=name or "uninitialized")


def weights_initializer(var_list: Any = None, name: str | None = None) -> tf.Operation:
    """An update that gives `var_list`, or else the saved variables so far, their first values."""
    model = step.current().model
    chosen = list(model.listed_variables.values() if var_list is None else var_list)
    trace = current_trace()
    restart = trace.action(lambda _: model.draw_first_values(chosen))
    fed = [(x, trace.fed_first_values[id(x)]) for x in chosen if id(x) in trace.fed_first_values]
    return tf.group(restart, [updates.assign(*pair) for pair in fed]) if fed else restart


def metrics_initializer() -> tf.Operation:
    """An update that restarts the streaming metrics."""
    model = step.current().model
    return current_trace().action(lambda _: model.reset_metrics())
