"""Runs a stock Keras optimizer as TensorFlow 2's canned Estimators ran the one of Keras 2.

That one touched only the rows of a sparse gradient, and kept its settings in the checkpoint, so a
model that resumes keeps the learning rate that it was saved with.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .. import gradients, internals, step, stock_optimizers, variables
from ..optimizers import descend, run_kernel
from ..updates import tf_variable
from ..weights import trainable_weights, weight_name


def update(
    optimizer: keras.Optimizer, loss: tf.Tensor, weights: Any, scope: str, leads: bool
) -> None:
    """Leaves the global step as it is. An optimizer that `leads` has no counter of its own."""
    weights = trainable_weights() if weights is None else list(map(tf_variable, weights))
    kind = type(optimizer).__name__
    if kind not in _UPDATES or optimizer.weight_decay or optimizer.use_ema:
        stock_optimizers.minimize(optimizer, loss, weights)  # Keras 2's had no such settings.
        step.get_global_step().assign_sub(1)
        return
    prefix = f"{scope}/{step.current().unique('op', f'{scope}/', kind)}"
    if leads:
        steps = step.get_global_step().read_value()
    else:
        steps = variables.get_variable(f"{prefix}/iter", 0, dtype=tf.int64).assign_add(1) - 1
    state = _State(optimizer, prefix, steps)
    found = gradients.combined(gradients.loss_gradients(loss, weights))
    pairs = [pair for pair in zip(found, weights, strict=True) if pair[0] is not None]
    clipped = _clipped(optimizer, [gradient for gradient, _ in pairs])
    for gradient, (_, weight) in zip(clipped, pairs, strict=True):
        _UPDATES[kind](state, gradient, weight)


def _clipped(optimizer: keras.Optimizer, found: Sequence[Any]) -> Sequence[Any]:
    if optimizer.clipvalue:
        return [tf.clip_by_value(x, -optimizer.clipvalue, optimizer.clipvalue) for x in found]
    if optimizer.clipnorm:
        return [tf.clip_by_norm(x, optimizer.clipnorm) for x in found]
    if optimizer.global_clipnorm:
        found, _ = tf.clip_by_global_norm(found, optimizer.global_clipnorm)
    return found


class _State:
    """An optimizer's variables, under the names that Keras 2 gave them."""

    def __init__(self, optimizer: keras.Optimizer, prefix: str, steps: tf.Tensor) -> None:
        self.optimizer, self.prefix, self.steps = optimizer, prefix, steps
        rate = internals.schedule_of(optimizer)
        if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
            rate = rate(steps)
        elif isinstance(rate, keras.Variable):
            rate = self._saved("learning_rate", rate.numpy)
        else:
            rate = rate()
        decay = self._saved("decay", 0.0) * tf.cast(steps, tf.float32)
        self.rate = tf.cast(rate, tf.float32) / (1 + decay)

    def _saved(self, name: str, value: Any) -> tf.Tensor:
        return variables.get_variable(f"{self.prefix}/{name}", value, dtype=tf.float32).read_value()

    def setting(self, name: str) -> tf.Tensor:
        return self._saved(name, float(getattr(self.optimizer, name)))

    def slot(self, weight: tf.Variable, name: str, start: float = 0.0) -> tf.Variable:
        full_name = f"{self.prefix}/{weight_name(weight)}/{name}"
        return variables.get_variable(full_name, lambda: tf.fill(weight.shape, float(start)))

    def accumulator(self, weight: tf.Variable) -> tf.Tensor:
        return self.slot(weight, "accumulator", self.optimizer.initial_accumulator_value).handle


def _sgd(state: _State, gradient: Any, weight: tf.Variable) -> None:
    options = {"momentum": state.setting("momentum"), "use_nesterov": state.optimizer.nesterov}
    if not state.optimizer.momentum:
        descend(gradient, weight, state.rate)
        return
    velocity = state.slot(weight, "momentum").handle
    run_kernel("KerasMomentum", gradient, weight, accum=velocity, lr=state.rate, **options)


def _adagrad(state: _State, gradient: Any, weight: tf.Variable) -> None:
    options = {"lr": state.rate, "epsilon": state.optimizer.epsilon}
    run_kernel("AdagradV2", gradient, weight, accum=state.accumulator(weight), **options)


def _adadelta(state: _State, gradient: Any, weight: tf.Variable) -> None:
    options = {"lr": state.rate, "rho": state.setting("rho"), "epsilon": state.optimizer.epsilon}
    accum, update = (state.slot(weight, name).handle for name in ("accum_grad", "accum_var"))
    run_kernel("Adadelta", gradient, weight, accum=accum, accum_update=update, **options)


def _ftrl(state: _State, gradient: Any, weight: tf.Variable) -> None:
    shrinkage = state.optimizer.l2_shrinkage_regularization_strength
    run_kernel(
        "FtrlV2" if shrinkage > 0 else "Ftrl",
        gradient,
        weight,
        accum=state.accumulator(weight),
        linear=state.slot(weight, "linear").handle,
        lr=state.rate,
        l1=state.setting("l1_regularization_strength"),
        l2=state.setting("l2_regularization_strength") + state.setting("beta") / (2 * state.rate),
        lr_power=state.setting("learning_rate_power"),
        **({"l2_shrinkage": shrinkage} if shrinkage > 0 else {}),
    )


def _adam(state: _State, gradient: Any, weight: tf.Variable) -> None:
    amsgrad, age = state.optimizer.amsgrad, tf.cast(state.steps + 1, tf.float32)
    beta1, beta2 = state.setting("beta_1"), state.setting("beta_2")
    names = ("m", "v", "vhat") if amsgrad else ("m", "v")
    run_kernel(
        "AdamWithAmsgrad" if amsgrad else "Adam",
        tf.convert_to_tensor(gradient),  # Every row moves.
        weight,
        lr=state.rate,
        beta1=beta1,
        beta2=beta2,
        beta1_power=beta1**age,
        beta2_power=beta2**age,
        epsilon=state.optimizer.epsilon,
        **{name: state.slot(weight, name).handle for name in names},
    )


def _rmsprop(state: _State, gradient: Any, weight: tf.Variable) -> None:
    optimizer, rho, momentum = state.optimizer, state.setting("rho"), state.setting("momentum")
    slots = {"ms": state.slot(weight, "rms")}
    slots |= {"mg": state.slot(weight, "mg")} if optimizer.centered else {}
    if optimizer.momentum:
        slots["mom"] = state.slot(weight, "momentum")
        kernel = "CenteredRMSProp" if optimizer.centered else "RMSProp"
        options = {"lr": state.rate, "rho": rho, "momentum": momentum, "epsilon": optimizer.epsilon}
        run_kernel(kernel, gradient, weight, **options, **{k: x.handle for k, x in slots.items()})
        return
    # Without momentum, every row's average decays, and epsilon is added after the root.
    gradient = tf.convert_to_tensor(gradient)
    spread = slots["ms"].assign(rho * slots["ms"] + (1 - rho) * tf.square(gradient))
    if optimizer.centered:
        spread = spread - tf.square(slots["mg"].assign(rho * slots["mg"] + (1 - rho) * gradient))
    weight.assign_sub(state.rate * gradient / (tf.sqrt(spread) + optimizer.epsilon))


_UPDATES = {
    "Adadelta": _adadelta,
    "Adagrad": _adagrad,
    "Adam": _adam,
    "Ftrl": _ftrl,
    "RMSprop": _rmsprop,
    "SGD": _sgd,
}
