"""Runs the optimizer that `compile` was given, keeping its state under TF1's names."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import placement, step, variables
from .._core.update_kernels import run_kernel
from .._core.weights import weight_name
from .._distribute import gradients
from .._private import internals, model_internals

_Schedule = keras.optimizers.schedules.LearningRateSchedule
_ADAM_SLOTS = {"momentum": "Adam", "velocity": "Adam_1"}


def follow_step(optimizer: keras.Optimizer) -> None:
    """Set the optimizer's count, which its schedule reads, from the model's."""
    count = model_internals.step_count(optimizer).value
    # `assign` would broadcast the first replica's value, which all have already.
    value = tf.cast(step.get_global_step(), count.dtype)
    tf.raw_ops.AssignVariableOp(resource=count.handle, value=value)


def read_rates(optimizer: Any) -> None:
    """Before the model's update, which may count the step before it uses them."""
    for value in () if optimizer is None else vars(optimizer).values():
        if isinstance(value, _Schedule) and hasattr(value, "begin_update"):
            value.begin_update()


def is_hand_written(optimizer: Any) -> bool:
    """Keras would refuse it."""
    return hasattr(optimizer, "minimize") and not isinstance(optimizer, keras.Optimizer)


def minimize(optimizer: keras.Optimizer, loss: tf.Tensor, weights: Sequence[tf.Variable]) -> None:
    """Make one update and count the step."""
    counter = step.get_global_step()
    if not weights:
        raise ValueError("The model has no trainable weight, so there is nothing to train.")
    if hasattr(optimizer, "minimize"):  # One of this package's, which need no help.
        optimizer.minimize(loss, global_step=counter, var_list=weights)
        return
    found = gradients.combined(gradients.loss_gradients(optimizer.scale_loss(loss), weights))
    pairs = [pair for pair in zip(found, weights, strict=True) if pair[0] is not None]
    if not pairs:
        raise ValueError("The loss depends on no trainable weight, so there is nothing to train.")
    grads, trained = map(list, zip(*pairs, strict=True))
    if not _is_set_up(optimizer):
        _build(optimizer, trained)
    if type(optimizer) is not keras.optimizers.SGD:
        # Keras moves every row anyway, and would square repeated rows before summing them.
        grads = list(map(_dense, grads, trained))
    if type(optimizer) is keras.optimizers.Adam:
        _apply_adam(optimizer, grads, trained)
    else:
        optimizer.apply(grads, trained)
    counter.assign_add(1)


def finish(model: Any) -> None:
    """As Keras does after a `fit`: with `use_ema`, the weights become their averages."""
    if getattr(model.optimizer, "use_ema", False) and _is_set_up(model.optimizer):
        model.optimizer.finalize_variable_values(model_internals.trained_by(model.optimizer))


def warn_if_unused(model: Any) -> None:
    """End the pass of a training step with this."""
    optimizer, states = model.optimizer, step.collection("optimizer_states")
    owners = [state.owner for state in states]
    if owners and optimizer is not None and optimizer not in owners and not _is_set_up(optimizer):
        message = "The optimizer given to `compile` is unused: the model's code makes its own."
        tf.get_logger().warning(message)


def check_rate_is_settable(model: Any, callbacks: Sequence[keras.callbacks.Callback]) -> None:
    setters = keras.callbacks.ReduceLROnPlateau | keras.callbacks.LearningRateScheduler
    for callback in (each for each in callbacks if isinstance(each, setters)):
        is_keras = isinstance(model.optimizer, keras.Optimizer)
        if not (is_keras and isinstance(internals.schedule_of(model.optimizer), keras.Variable)):
            raise ValueError(
                f"{type(callback).__name__} sets the rate of `model.optimizer`. Give `compile` an "
                "optimizer whose rate is a number, and have the model's code use `self.optimizer`."
            )


def _dense(gradient: Any, weight: tf.Variable) -> tf.Tensor:
    with placement.beside(weight):
        return tf.convert_to_tensor(gradient)


def _is_set_up(optimizer: keras.Optimizer) -> bool:
    """One that was built elsewhere has slots that no checkpoint knows."""
    return "add_variable_from_reference" in vars(optimizer)


def _build(optimizer: keras.Optimizer, weights: list[tf.Variable]) -> None:
    names = _ADAM_SLOTS if type(optimizer) is keras.optimizers.Adam else {}

    def add_slot(reference: Any, name: str = "slot", initializer: Any = "zeros") -> Any:
        with variables.named(f"{weight_name(reference)}/{names.get(name, name)}"):
            return optimizer.add_variable(reference.shape, initializer, reference.dtype.name)

    internals.skip_gradient_reduction(optimizer)
    optimizer.add_variable_from_reference = add_slot
    optimizer.built = False
    optimizer.build(weights)


def _apply_adam(adam: keras.optimizers.Adam, grads: list[Any], weights: list[tf.Variable]) -> None:
    """TF1's kernel is one op for Keras's fifteen, and reads Adam's age from the saved powers."""
    betas = {"beta1": adam.beta_1, "beta2": adam.beta_2}
    powers = {
        f"{name}_power": variables.get_variable(f"{name}_power", beta, dtype=tf.float32)
        for name, beta in betas.items()
    }

    def update(grads: list[Any], weights: list[tf.Variable], rate: Any) -> None:
        given = {"lr": rate, "epsilon": adam.epsilon, **betas, **powers}
        settings = {
            dtype: {name: _as(x, dtype) for name, x in given.items()}
            for dtype in dict.fromkeys(weight.dtype for weight in weights)
        }
        for gradient, weight in zip(grads, weights, strict=True):
            m, v = (saved[f"{weight_name(weight)}/{x}"].handle for x in _ADAM_SLOTS.values())
            with placement.beside(weight):
                run_kernel("Adam", gradient, weight, m=m, v=v, **settings[weight.dtype])

    saved = step.current().model.store.saved
    if not (adam.amsgrad or adam.gradient_accumulation_steps):
        internals.replace_update(adam, update)
    adam.apply(grads, weights)
    for power, beta in zip(powers.values(), betas.values(), strict=True):
        power.assign(power * beta)


def _as(value: Any, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(value, dtype_hint=dtype), dtype)
