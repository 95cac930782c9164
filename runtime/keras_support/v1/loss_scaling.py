"""The loss scaling of `tf.train.experimental`, and the rewrite to float16 that came with it."""

from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from .._core import op_names, step
from .._distribute import updates
from ..optimizers.base_optimizer import Minimizer, Pairs, op_variable
from .mixed_precision import all_finite


class LossScale:
    """Calling it gives the scale."""

    def __call__(self) -> tf.Tensor:
        raise NotImplementedError


class FixedLossScale(LossScale):
    """A scale that never changes. No step is skipped."""

    def __init__(self, loss_scale_value: float) -> None:
        if loss_scale_value < 1:
            raise ValueError(f"The loss scale must be 1 or more, not {loss_scale_value}.")
        self._value = float(loss_scale_value)

    def __call__(self) -> tf.Tensor:
        return tf.constant(self._value)


class DynamicLossScale(LossScale):
    """Grows after a run of finite steps, and shrinks, down to 1, with each that overflows."""

    def __init__(
        self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2
    ) -> None:
        self.initial_loss_scale, self.multiplier = float(initial_loss_scale), float(multiplier)
        self.increment_period = int(increment_period)
        self._current_loss_scale = op_variable("current_loss_scale", self.initial_loss_scale)
        self._num_good_steps = op_variable("good_steps", 0, tf.int64)

    def __call__(self) -> tf.Tensor:
        return tf.convert_to_tensor(self._current_loss_scale)

    @step.effect
    def update(self, grads: Any) -> tf.Tensor:
        """Count a step that has these gradients, and return whether to apply them."""
        scale, good, finite = self(), self._num_good_steps + 1, all_finite(tf.nest.flatten(grads))
        due, larger = good >= self.increment_period, scale * self.multiplier
        raised = tf.where(due & tf.math.is_finite(larger), larger, scale)
        lowered = tf.maximum(scale / self.multiplier, 1)
        updates.assign(self._current_loss_scale, tf.where(finite, raised, lowered))
        updates.assign(self._num_good_steps, tf.where(finite & ~due, good, tf.zeros_like(good)))
        op_names.count_branch()
        return finite


class MixedPrecisionLossScaleOptimizer(Minimizer):
    """Differentiates the scaled loss. `loss_scale` is a `LossScale`, a number or "dynamic".

    With a dynamic one, a step whose gradients overflow on any replica changes only the scale.
    """

    def __init__(self, opt: Any, loss_scale: Any) -> None:
        if loss_scale == "dynamic":
            loss_scale = DynamicLossScale()
        self._optimizer = opt
        self._loss_scale = loss_scale if callable(loss_scale) else FixedLossScale(loss_scale)

    def compute_gradients(self, loss: Any, *args: Any, **kwargs: Any) -> Pairs:
        loss, scale = loss() if callable(loss) else loss, self._loss_scale()
        pairs = self._optimizer.compute_gradients(loss * scale, *args, **kwargs)
        return [(x if x is None else tf.scalar_mul(1 / scale, x), weight) for x, weight in pairs]

    @step.effect
    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]

        def apply() -> None:
            self._optimizer.apply_gradients(pairs, global_step, name)

        if not isinstance(self._loss_scale, DynamicLossScale):
            apply()
        elif step.current().training:
            finite = self._loss_scale.update([x for x, _ in pairs])
            tf.cond(finite, apply, lambda: None)
        return tf.no_op()


def _rewrite_to_float16(on: bool) -> None:
    def switch(logs: Any = None) -> None:
        tf.config.optimizer.set_experimental_options({"auto_mixed_precision": on})

    switch()
    if (this := step.running_step()) is not None:
        # A replica is traced in a thread of its own, and the one that trains keeps its old options.
        this.callbacks.append(keras.callbacks.LambdaCallback(on_train_begin=switch))


def enable_mixed_precision_graph_rewrite(
    opt: Any, loss_scale: Any = "dynamic"
) -> MixedPrecisionLossScaleOptimizer:
    """`opt` with loss scaling. From now on, TensorFlow computes in float16 on GPUs that suit."""
    _rewrite_to_float16(True)
    return MixedPrecisionLossScaleOptimizer(opt, loss_scale)


def disable_mixed_precision_graph_rewrite() -> None:
    """Compute in float32 again."""
    _rewrite_to_float16(False)
