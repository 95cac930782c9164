"""One call that computes, adjusts and applies gradients, as TF1's contrib and slim had it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from .._core import step, variables
from .._core.weights import weight_name
from .._distribute import replicas, updates
from ..optimizers import optimizers, proximal, rmsprop
from ..optimizers.base_optimizer import Minimizer, Pairs
from .scopes import variable_scope

_OWN_STEP: Any = object()
_BY_NAME: dict[str, Callable[[Any], Minimizer]] = {
    "Adagrad": optimizers.Adagrad,
    "Adam": optimizers.Adam,
    "Ftrl": proximal.Ftrl,
    "Momentum": functools.partial(optimizers.Momentum, momentum=0.9),
    "RMSProp": rmsprop.RMSProp,
    "SGD": optimizers.SGD,
}


def _each(pairs: Iterable[Any], change: Callable[[Any, tf.Variable], Any]) -> Pairs:
    return [(None if grad is None else change(grad, weight), weight) for grad, weight in pairs]


def clip_each_norm(gradients_to_variables: Iterable[Any], max_norm: Any) -> Pairs:
    """Clip each gradient by its own norm."""
    return _each(gradients_to_variables, lambda grad, _: tf.clip_by_norm(grad, max_norm))


def clip_global_norm(grads_and_vars: Iterable[Any], max_norm: Any) -> Pairs:
    found, weights = zip(*grads_and_vars, strict=True)
    return list(zip(tf.clip_by_global_norm(found, max_norm)[0], weights, strict=True))


class ClippingOptimizer(Minimizer):
    """Has `optimizer` apply gradients that are clipped by their global norm."""

    def __init__(self, optimizer: Minimizer, clip_norm: Any) -> None:
        self.optimizer, self.clip_norm = optimizer, clip_norm

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Pairs:
        return self.optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(self, grads_and_vars: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        clipped = clip_global_norm(grads_and_vars, self.clip_norm)
        return self.optimizer.apply_gradients(clipped, *args, **kwargs)


def multiply_gradients(grads_and_vars: Iterable[Any], gradient_multipliers: Any) -> Pairs:
    """The multipliers are a dict by the names of weights, or by their `ref()`."""
    factors = {
        key.removesuffix(":0") if isinstance(key, str) else weight_name(key.deref()): factor
        for key, factor in gradient_multipliers.items()
    }

    def scaled(grad: Any, weight: tf.Variable) -> Any:
        factor = factors.get(weight_name(weight))
        return grad if factor is None else tf.scalar_mul(tf.cast(factor, grad.dtype), grad)

    return _each(grads_and_vars, scaled)


def _noisy(scale: Any, grad: Any, weight: tf.Variable) -> tf.Tensor:
    noise = tf.random.truncated_normal(weight.shape, dtype=grad.dtype) * scale
    shared = replicas.from_first_replica(noise) if replicas.is_local(noise) else noise
    return tf.convert_to_tensor(grad) + shared


@step.effect
def _train(
    loss: tf.Tensor,
    optimizer: Minimizer,
    counter: Any,
    update_ops: Any,
    weights: Any,
    adjust: Callable[[Pairs], Any],
) -> tf.Tensor:
    if step.current().training:
        # An op that the program names itself has run by now, except in a model that is fed.
        due = updates.update_statistics() if update_ops is None else list(update_ops)
        with tf.control_dependencies(due):
            pairs = adjust(optimizer.compute_gradients(loss, weights))
            optimizer.apply_gradients(pairs, global_step=counter)
    return tf.identity(loss)


def optimize_loss(
    loss: tf.Tensor,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Any, Any], Any] | None = None,
    update_ops: Sequence[Any] | None = None,
    variables: Sequence[Any] | None = None,
    name: str | None = None,
    summaries: Sequence[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> tf.Tensor:
    """Train on `loss`, and return it. `optimizer` is one, its name, or a function of the rate."""
    counter = step.get_global_step() if global_step is None else global_step

    def adjust(pairs: Pairs) -> Any:
        if gradient_noise_scale is not None:
            pairs = _each(pairs, functools.partial(_noisy, gradient_noise_scale))
        if gradient_multipliers:
            pairs = multiply_gradients(pairs, gradient_multipliers)
        if clip_gradients is None or callable(clip_gradients):
            return clip_gradients(pairs) if clip_gradients else pairs
        return clip_global_norm(pairs, clip_gradients)

    with variable_scope(name, "OptimizeLoss") as scope:
        rate = _saved_rate(scope.prefix, learning_rate)
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, counter)
            if summaries is None or "learning_rate" in summaries:
                step.summarize("learning_rate", rate)
        counted = counter if increment_global_step else None
        return _train(loss, made_optimizer(optimizer, rate), counted, update_ops, variables, adjust)


def _saved_rate(prefix: str, rate: Any) -> Any:
    """A number starts a variable, so the rate in a checkpoint wins."""
    if rate is None or tf.is_tensor(rate):
        return rate
    return variables.get_variable(f"{prefix}learning_rate", float(rate), dtype=tf.float32)


def made_optimizer(optimizer: Any, rate: Any) -> Any:
    if isinstance(optimizer, Minimizer):
        return optimizer
    if isinstance(optimizer, str) and optimizer not in _BY_NAME:
        raise ValueError(f"The optimizer is one of {', '.join(_BY_NAME)}, not {optimizer!r}.")
    make = _BY_NAME[optimizer] if isinstance(optimizer, str) else optimizer
    return make() if rate is None else make(rate)  # type: ignore[call-arg]


def train_on(
    total_loss: tf.Tensor,
    optimizer: Minimizer,
    global_step: Any = _OWN_STEP,
    update_ops: Sequence[Any] | None = None,
    variables_to_train: Sequence[Any] | None = None,
    *,
    transform_grads_fn: Callable[[Pairs], Any] | None = None,
    clip_gradient_norm: float = 0,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
) -> tf.Tensor:
    """Update moving statistics and weights, count the step, and return the loss."""

    def adjust(pairs: Pairs) -> Any:
        if gradient_multipliers:
            pairs = multiply_gradients(pairs, gradient_multipliers)
        if clip_gradient_norm > 0:
            pairs = clip_each_norm(pairs, clip_gradient_norm)
        return transform_grads_fn(pairs) if transform_grads_fn else pairs

    counter = step.get_global_step() if global_step is _OWN_STEP else global_step
    loss = _train(total_loss, optimizer, counter, update_ops, variables_to_train, adjust)
    if check_numerics and step.current().training:
        return tf.debugging.check_numerics(loss, "The loss is not finite")
    return loss
