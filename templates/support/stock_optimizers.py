"""Runs the optimizer that `compile` was given, keeping its state under TF1's names."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from . import gradients, internals, step, variables
from .weights import weight_name

_ADAM_SLOTS = {"momentum": "Adam", "velocity": "Adam_1"}


def follow_step(optimizer: keras.Optimizer, lag: int = 0) -> None:
    """Set the optimizer's count, which its schedule reads, from the model's."""
    count = optimizer.iterations.value
    # `assign` would broadcast the first replica's value, which all have already.
    value = tf.cast(step.get_global_step() - lag, count.dtype)
    tf.raw_ops.AssignVariableOp(resource=count.handle, value=value)


def minimize(optimizer: keras.Optimizer, loss: tf.Tensor, weights: Sequence[tf.Variable]) -> None:
    """Make one update and count the step."""
    counter = step.get_global_step()
    if hasattr(optimizer, "minimize"):  # One of this package's, which need no help.
        optimizer.minimize(loss, global_step=counter, var_list=weights)
        return
    found = gradients.combined(gradients.loss_gradients(loss, weights))
    pairs = [pair for pair in zip(found, weights, strict=True) if pair[0] is not None]
    if not pairs:
        raise ValueError("The loss depends on no trainable weight, so there is nothing to train.")
    grads, trained = map(list, zip(*pairs, strict=True))
    if not optimizer.built:
        _build(optimizer, trained)
    if type(optimizer) is not keras.optimizers.SGD:
        # Keras moves every row anyway, and would square repeated rows before summing them.
        grads = [tf.convert_to_tensor(gradient) for gradient in grads]
    if type(optimizer) is keras.optimizers.Adam:
        _apply_adam(optimizer, grads, trained)
    else:
        optimizer.apply(grads, trained)
    counter.assign_add(1)


def _build(optimizer: keras.Optimizer, weights: list[tf.Variable]) -> None:
    names = _ADAM_SLOTS if type(optimizer) is keras.optimizers.Adam else {}

    def add_slot(reference: Any, name: str = "slot", initializer: Any = "zeros") -> Any:
        with variables.named(f"{weight_name(reference)}/{names.get(name, name)}"):
            return optimizer.add_variable(reference.shape, initializer, reference.dtype.name)

    internals.skip_gradient_reduction(optimizer)
    optimizer.add_variable_from_reference = add_slot
    optimizer.build(weights)


def _apply_adam(adam: keras.optimizers.Adam, grads: list[Any], weights: list[tf.Variable]) -> None:
    """TF1 keeps Adam's age in two powers, which need not follow the global step."""
    betas = {"beta1_power": adam.beta_1, "beta2_power": adam.beta_2}
    powers = [variables.get_variable(name, beta, dtype=tf.float32) for name, beta in betas.items()]
    schedule = internals.schedule_of(adam)
    scheduled = isinstance(schedule, keras.optimizers.schedules.LearningRateSchedule)
    counter = step.get_global_step()
    lag = variables.outside_step(lambda: _lag(int(counter.numpy()), powers[1], adam.beta_2))
    if lag:
        follow_step(adam, lag)
        if scheduled:
            adam.learning_rate = lambda: schedule(counter)
    adam.apply(grads, weights)
    if lag and scheduled:
        adam.learning_rate = schedule
    for power, beta in zip(powers, betas.values(), strict=True):
        power.assign(power * beta)


def _lag(global_step: int, power: tf.Variable, beta: float) -> int:
    """How many steps the model had made before Adam's first."""
    value = float(power.numpy())
    if value < 1e-8 or not 0 < beta < 1:  # By then the correction no longer changes a float32.
        return min(global_step - math.ceil(-19 / math.log(beta)), 0) if 0 < beta < 1 else 0
    return global_step + 1 - round(math.log(value) / math.log(float(tf.constant(beta))))
