"""Changes to variables that keep them equal on all replicas, and happen only in training."""

import re
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._core.update_kernels import run_op
from . import replicas


def tf_variable(variable: Any) -> tf.Variable:
    """The variable behind a Keras one, or behind the result of an assignment."""
    if isinstance(variable, keras.Variable):
        return variable.value
    return getattr(variable, "assigned", variable) if isinstance(variable, tf.Tensor) else variable


def _is_saved(variable: tf.Variable) -> bool:
    this = step.running_step()
    return this is not None and not any(variable is x for x in this.model.store.local.values())


def summed(variable: tf.Variable) -> tf.Variable:
    """Where each replica keeps its own arithmetic, have `variable` take the sum of their values."""
    if step.running_step() is not None:
        step.collection("summed_variables").append(variable)
    return variable


def _is_summed(variable: tf.Variable) -> bool:
    return any(variable is each for each in step.collection("summed_variables"))


def _new_value(variable: tf.Variable) -> tf.Tensor:
    value = variable.read_value()
    value.assigned = variable  # TF1 let one assignment take the result of another.
    return value


@step.effect
def _change(method: str, variable: Any, value: Any) -> tf.Tensor:
    variable = tf_variable(variable)
    value = tf.convert_to_tensor(value, variable.dtype)
    if _is_saved(variable):
        if not step.current().training:  # Evaluation and prediction never changed a saved model.
            signs = {"assign_add": 1, "assign_sub": -1}
            result = variable + signs[method] * value if method in signs else tf.identity(value)
            result.assigned = variable
            return result
        if replicas.is_local(value):
            counts = (method != "assign" and value.dtype.is_integer) or _is_summed(variable)
            counted = value * replicas.has_examples(value.dtype) if counts else None
            value = replicas.all_sum([counted])[0] if counts else replicas.average(value)
    if not isinstance(variable, tf.Variable):  # A slice of one.
        return tf.convert_to_tensor(variable.assign(value))
    getattr(variable, method)(value)
    return _new_value(variable)


def assign(variable: Any, value: Any) -> tf.Tensor:
    """Set `variable`, to the replicas' average if their values differ; return the new value."""
    return _change("assign", variable, value)


def assign_add(variable: Any, value: Any) -> tf.Tensor:
    """As `assign`, but an integer that differs between replicas is a count, and is summed."""
    return _change("assign_add", variable, value)


def assign_sub(variable: Any, value: Any) -> tf.Tensor:
    """As `assign_add`, but `value` is subtracted."""
    return _change("assign_sub", variable, value)


@step.effect
def scatter(operation: str, variable: Any, indices: Any, updates: Any = None) -> tf.Tensor:
    """Change rows by "update", "add", "sub", "mul", "div", "min" or "max", for all replicas.

    "nd_update", "nd_add" and "nd_sub" take indices as `tf.scatter_nd` does. `tf.IndexedSlices`
    may stand for both `indices` and `updates`.
    """
    variable, nested = tf_variable(variable), operation.startswith("nd_")
    if isinstance(indices, tf.IndexedSlices):
        indices, updates = indices.indices, indices.values
    indices, updates = tf.convert_to_tensor(indices), tf.convert_to_tensor(updates, variable.dtype)
    if _is_saved(variable):
        if not step.current().training:
            return _new_value(variable)
        if replicas.is_local(indices):
            if not nested:
                shape = tf.concat([tf.shape(indices), tf.shape(variable)[1:]], 0)
                updates = tf.broadcast_to(updates, shape)
            replicas.mark_local(updates)
            indices, updates = replicas.whole_batch(indices), replicas.whole_batch(updates)
        elif replicas.is_local(updates):
            updates = replicas.average(updates)
    op_type = f"ResourceScatter{operation.title().replace('_', '')}"
    handle = {"ref" if nested else "resource": variable.handle}
    run_op(op_type, variable, **handle, indices=indices, updates=updates)
    return _new_value(variable)


def defer_update(name: str, update: Callable[[], Any]) -> None:
    """Hold back an update of the moving statistics of the layer `name` until it is asked for."""
    this = step.current()
    # A trace that lasts holds the update as an op, which any number of steps may ask for.
    this.statistics_updates.append((name, step.effect(update)() if this.trace else update))


def update_statistics(scope: str | None = None) -> list[Any]:
    """Update the moving statistics of the layers that ran under the pattern `scope`."""
    return run_deferred(step.current().statistics_updates, scope)


def run_deferred(pending: list[Any], scope: str | None = None) -> list[Any]:
    """Run those of the named updates that match `scope`, and take them off the list."""
    pattern = getattr(scope, "name", scope) or ""
    due = [entry for entry in pending if re.match(pattern, f"{entry[0]}/")]
    this = step.current()
    if this.trace is not None:
        return [update for _, update in due]
    pending[:] = [entry for entry in pending if entry not in due]
    if this.training:
        for _, update in due:
            update()
    return [tf.no_op() for _ in due]
