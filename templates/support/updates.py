"""Changes to variables that keep them equal on all replicas, and happen only in training."""

import re
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from . import replicas, step


def _variable(variable: Any) -> tf.Variable:
    return variable.value if isinstance(variable, keras.Variable) else variable


def _is_local(variable: tf.Variable) -> bool:
    return any(variable is local for local in step.current().model.store.local.values())


@step.effect
def _change(method: str, variable: Any, value: Any) -> tf.Tensor:
    this, variable = step.running_step(), _variable(variable)
    value = tf.convert_to_tensor(value, variable.dtype)
    if this is not None and not _is_local(variable):
        if not this.training:  # Evaluation and prediction never changed a saved model.
            signs = {"assign_add": 1, "assign_sub": -1}
            return variable + signs[method] * value if method in signs else value
        if replicas.is_local(value):
            counts = method != "assign" and value.dtype.is_integer
            counted = value * replicas.has_examples(value.dtype) if counts else None
            value = replicas.all_sum([counted])[0] if counts else replicas.average(value)
    getattr(variable, method)(value)
    return variable.read_value()


def assign(variable: Any, value: Any) -> tf.Tensor:
    """Set `variable`, to the replicas' average if their values differ; return the new value."""
    return _change("assign", variable, value)


def assign_add(variable: Any, value: Any) -> tf.Tensor:
    """As `assign`, but an integer that differs between replicas is a count, and is summed."""
    return _change("assign_add", variable, value)


def assign_sub(variable: Any, value: Any) -> tf.Tensor:
    return _change("assign_sub", variable, value)


@step.effect
def scatter(operation: str, variable: Any, indices: Any, updates: Any) -> tf.Tensor:
    """Change rows by "update", "add", "sub", "mul", "div", "min" or "max", for all replicas."""
    this, variable = step.running_step(), _variable(variable)
    indices, updates = tf.convert_to_tensor(indices), tf.convert_to_tensor(updates, variable.dtype)
    if this is not None and not _is_local(variable):
        if not this.training:
            return variable.read_value()
        if replicas.is_local(indices):
            shape = tf.concat([tf.shape(indices), tf.shape(variable)[1:]], 0)
            updates = tf.broadcast_to(updates, shape)
            replicas.mark_local(updates)
            indices, updates = replicas.whole_batch(indices), replicas.whole_batch(updates)
        elif replicas.is_local(updates):
            updates = replicas.average(updates)
    kernel = getattr(tf.raw_ops, f"ResourceScatter{operation.title()}")
    kernel(resource=variable.handle, indices=indices, updates=updates)
    return variable.read_value()


def defer_update(name: str, update: Callable[[], Any]) -> None:
    """Hold back an update of the moving statistics of the layer `name` until it is asked for."""
    this = step.current()
    # A trace that lasts holds the update as an op, which any number of steps may ask for.
    this.statistics_updates.append((name, step.effect(update)() if this.trace else update))


def update_statistics(scope: str | None = None) -> list[Any]:
    """Update the moving statistics of the layers that ran under the pattern `scope`."""
    this = step.current()
    pattern = getattr(scope, "name", scope) or ""
    due = [entry for entry in this.statistics_updates if re.match(pattern, f"{entry[0]}/")]
    if this.trace is not None:
        return [update for _, update in due]
    this.statistics_updates = [entry for entry in this.statistics_updates if entry not in due]
    if this.training:
        for _, update in due:
            update()
    return [tf.no_op() for _ in due]
