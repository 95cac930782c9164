"""Updates in a program that has no model, and runs its ops at once."""

import functools
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .._core import step
from .._distribute import updates
from .base_optimizer import Minimizer, Pairs


class EagerMinimizer(Minimizer):
    """Where no model is running, it keeps its state itself and updates in this process alone."""

    def minimize(
        self, loss: Any, global_step: Any = None, var_list: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        """Make one update, and count it in `global_step` if that is given."""
        if step.running_step() is not None or not callable(loss):
            return super().minimize(loss, global_step, var_list, *args, **kwargs)
        return self.apply_gradients(self.compute_gradients(loss, var_list), global_step)

    def compute_gradients(
        self, loss: Any, var_list: Any = None, *args: Any, **kwargs: Any
    ) -> Pairs:
        """A (gradient, weight) pair for each of `var_list`, or else for each trainable weight."""
        if step.running_step() is not None or not callable(loss):
            return super().compute_gradients(loss, var_list, *args, **kwargs)
        with tf.GradientTape() as tape:
            value = loss()
        chosen = tape.watched_variables() if var_list is None else tf.nest.flatten(var_list)
        weights = [updates.tf_variable(weight) for weight in chosen]
        return list(zip(tape.gradient(value, weights), weights, strict=True))

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        """Update each weight that has a gradient, and add one to `global_step` if it is given."""
        if step.running_step() is not None or tf.distribute.has_strategy():
            return super().apply_gradients(grads_and_vars, global_step, name)
        pairs = [(x, updates.tf_variable(weight)) for x, weight in grads_and_vars if x is not None]
        if not pairs:
            raise ValueError("No weight has a gradient, so there is nothing to train.")
        self._update_all(pairs)
        for weight in (weight for _, weight in pairs if weight.constraint is not None):
            weight.assign(weight.constraint(weight))
        return None if global_step is None else global_step.assign_add(1)

    @functools.cached_property
    def _own_state(self) -> dict[tuple[Any, str], tf.Variable]:
        return {}

    def _kept(self, key: tuple[Any, str], start: Any, dtype: Any) -> tf.Variable:
        if key not in self._own_state:
            with tf.init_scope():
                self._own_state[key] = tf.Variable(start, trainable=False, dtype=dtype)
        return self._own_state[key]

    def _slot(self, weight: tf.Variable, key: str, suffix: str, start: Any = 0.0) -> tf.Variable:
        if step.running_step() is not None:
            return super()._slot(weight, key, suffix, start)
        filled = (
            start if callable(start) else lambda: tf.constant(start, weight.dtype, weight.shape)
        )
        return self._kept((weight.ref(), key), filled, weight.dtype)

    def _scalar(self, name: str, start: Any, dtype: Any = None) -> tf.Variable:
        if step.running_step() is not None:
            return super()._scalar(name, start, dtype)
        return self._kept((None, name), start, dtype)
