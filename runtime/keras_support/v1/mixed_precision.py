"""Training in 16-bit floats: weights that stay in float32, and a loss that is scaled."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .._core import op_names, step
from .._distribute import replicas, updates
from ..optimizers.base_optimizer import Minimizer, Pairs, op_variable
from .scopes import Scope, variable_scope


def bfloat16_scope(name: str | None = None) -> contextlib.AbstractContextManager[Scope]:
    """Inside this, a weight that is asked for in bfloat16 is kept in float32 and cast."""

    def kept_in_float32(getter: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if options.get("dtype") != tf.bfloat16:
            return getter(*args, **options)
        return tf.cast(getter(*args, **options | {"dtype": tf.float32}), tf.bfloat16)

    return variable_scope(name or "", custom_getter=kept_in_float32)


def all_finite(gradients: Iterable[Any]) -> tf.Tensor:
    """On all replicas, since they must skip the same steps."""
    values = [x.values if isinstance(x, tf.IndexedSlices) else x for x in gradients]
    finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(x)) for x in values if x is not None])
    if replicas.is_local(finite):
        return tf.equal(replicas.all_sum([tf.cast(~finite, tf.float32)])[0], 0)
    return finite


class FixedLossScale:
    """A scale for `LossScaleOptimizer` that never changes."""

    def __init__(self, loss_scale: float) -> None:
        if loss_scale < 1:
            raise ValueError(f"The loss scale must be 1 or more, not {loss_scale}.")
        self._scale = loss_scale

    def get_loss_scale(self) -> Any:
        return tf.cast(self._scale, tf.float32)

    def update_loss_scale(self, finite_grads: tf.Tensor) -> Any:
        return tf.no_op()


class DynamicLossScale:
    """Grows after a run of finite steps, and shrinks, down to 1, after some that overflowed."""

    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        self._patience = incr_every_n_steps, decr_every_n_nan_or_inf
        self._ratios = incr_ratio, decr_ratio
        self._scale = op_variable("loss_scale", tf.cast(init_loss_scale, tf.float32), tf.float32)
        self._good = op_variable("good_steps", 0, tf.int32)
        self._bad = op_variable("bad_steps", 0, tf.int32)

    def get_loss_scale(self) -> Any:
        return self._scale

    @step.effect
    def update_loss_scale(self, finite_grads: tf.Tensor) -> Any:
        scale, finite = self._scale.read_value(), tf.convert_to_tensor(finite_grads)
        good = tf.where(finite, self._good + 1, 0)
        bad = self._bad + tf.cast(~finite, tf.int32)
        due = tf.where(finite, good >= self._patience[0], bad >= self._patience[1])
        moved = tf.where(finite, scale * self._ratios[0], tf.maximum(scale * self._ratios[1], 1))
        updates.assign(self._scale, tf.where(due & tf.math.is_finite(moved), moved, scale))
        updates.assign(self._good, tf.where(due, 0, good))
        updates.assign(self._bad, tf.where(due, 0, bad))
        op_names.count_branch()
        return tf.no_op()


class LossScaleOptimizer(Minimizer):
    """Differentiates the scaled loss. A step whose gradients overflow changes only the scale."""

    def __init__(self, opt: Any, loss_scale_manager: FixedLossScale | DynamicLossScale) -> None:
        self.optimizer, self.loss_scale = opt, loss_scale_manager

    def compute_gradients(self, loss: Any, *args: Any, **kwargs: Any) -> Pairs:
        loss = loss() if callable(loss) else loss
        scale = tf.convert_to_tensor(self.loss_scale.get_loss_scale())
        pairs = self.optimizer.compute_gradients(loss * tf.cast(scale, loss.dtype), *args, **kwargs)
        # As in TF1, the product makes a sparse gradient dense.
        return [
            (x if x is None else tf.multiply(x, tf.cast(1 / scale, x.dtype)), w) for x, w in pairs
        ]

    @step.effect
    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        if not step.current().training:
            return tf.no_op()
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        finite = all_finite(x for x, _ in pairs)

        def update() -> None:
            self.optimizer.apply_gradients(pairs, global_step, name)

        tf.cond(finite, update, lambda: None)
        return self.loss_scale.update_loss_scale(finite)
