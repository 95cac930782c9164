"""Keras's mixed precision: which layers follow it, and the scaling of a float16 loss."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import variables
from .._core.step import Step
from .._core.weights import OPTIONAL
from .._distribute import replicas, updates

_FIRST_SCALE, _STEPS_TO_GROW = 2.0**15, 2000  # As in `keras.optimizers.LossScaleOptimizer`.


def is_mixed(policy: keras.DTypePolicy) -> bool:
    return bool(policy.compute_dtype != policy.variable_dtype)


def widened(outputs: Any, policy: keras.DTypePolicy) -> Any:
    """Losses and metrics need the full precision, which Keras's own take by themselves."""

    def widen(x: Any) -> Any:
        is_narrow = isinstance(x, tf.Tensor) and x.dtype == policy.compute_dtype
        return tf.cast(x, policy.variable_dtype) if is_narrow else x

    return tf.nest.map_structure(widen, outputs) if is_mixed(policy) else outputs


def warn_if_unused(this: Step) -> None:
    policy = this.model.dtype_policy
    if is_mixed(policy) and this.graph is not None:
        outputs = (x for op in this.graph.get_operations() for x in op.outputs)
        if not any(x.dtype == policy.compute_dtype for x in outputs):
            tf.get_logger().warning(
                "Nothing in the model computes in %s. The policy %s acts on layers, so cast the "
                "inputs of plain ops to `self.compute_dtype`.",
                *(policy.compute_dtype, policy.name),
            )


class LossScale:
    """Acts where gradients are computed, so it serves any optimizer and any `minimize`.

    Gradients that overflow count as zero and halve the scale. At a scale of 1 they stay.
    """

    def __init__(self) -> None:
        self._scale = variables.get_variable(f"{OPTIONAL}loss_scale", _FIRST_SCALE)
        self._good = variables.get_variable(f"{OPTIONAL}good_steps", 0, dtype=tf.int64)

    def scaled(self, loss: tf.Tensor) -> tf.Tensor:
        return tf.cast(loss, tf.float32) * self._scale.read_value()

    def unscaled(self, gradients: Sequence[Any]) -> list[Any]:
        scale = self._scale.read_value()
        values = [x.values if isinstance(x, tf.IndexedSlices) else x for x in gradients]
        finite = [tf.reduce_all(tf.math.is_finite(x)) for x in values if x is not None]
        overflow = ~tf.reduce_all(finite) if finite else tf.constant(False)
        if replicas.is_local(overflow):
            overflow = replicas.all_sum([tf.cast(overflow, tf.float32)])[0] > 0
        good = tf.where(overflow, tf.constant(0, tf.int64), self._good + 1)
        grown = tf.where((good >= _STEPS_TO_GROW) & (scale < 2.0**64), scale * 2, scale)
        updates.assign(self._scale, tf.where(overflow, tf.maximum(scale / 2, 1), grown))
        updates.assign(self._good, good % _STEPS_TO_GROW)

        def unscale(gradient: Any, x: tf.Tensor) -> Any:
            x = tf.where(overflow & (scale > 1), tf.zeros_like(x), x / tf.cast(scale, x.dtype))
            if isinstance(gradient, tf.IndexedSlices):
                return tf.IndexedSlices(x, gradient.indices, gradient.dense_shape)
            return x

        pairs = zip(gradients, values, strict=True)
        return [x if x is None else unscale(gradient, x) for gradient, x in pairs]
