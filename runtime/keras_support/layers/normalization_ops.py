"""The arithmetic of batch normalization, in the kernels that are fastest for each case."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .._core import step
from .._distribute import replicas
from .._distribute.layouts import Partial
from .._distribute.row_blocks import by_example

Normalized = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


def can_fuse(x: tf.Tensor, axes: Sequence[int]) -> bool:
    """Whether the kernel for the statistics of one replica's batch suits."""
    this = step.running_step()
    divided = this is not None and this.will_be_divided
    return not divided and _has_channels_last(x, axes)


def fused(x: tf.Tensor, *weights: Any, epsilon: float, unbiased: bool) -> Normalized:
    """`x` normalized by this replica's statistics, and the mean and variance to keep."""
    (beta, gamma), channels = weights, x.shape[-1]
    scale = tf.ones([channels]) if gamma is None else gamma
    offset = tf.zeros([channels]) if beta is None else beta
    y, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
        x=_as_image(x), scale=scale, offset=offset, mean=[], variance=[], epsilon=epsilon
    )
    if not unbiased:
        count = tf.cast(tf.size(x) // channels, x.dtype)
        variance *= tf.maximum(count - 1, 1) / count
    return _shaped_like(y, x), mean, variance


def batch_statistics(x: tf.Tensor, axes: Sequence[int], unbiased: bool) -> Normalized:
    """The global batch's mean and variance by `axes`, and the variance to keep.

    With `unbiased` they are those of TF1's fused kernel, and without, those of its `moments`.
    """
    this = step.running_step()
    if this is not None and this.will_be_divided:
        mean, variance, count = _pooled(x, axes)
    else:
        mean, variance, count = _moments(x, axes)
    if unbiased:
        return mean, variance, variance * (count / tf.maximum(count - 1, 1))
    return mean, replicas.about_fixed_mean(mean, variance), variance


def _moments(x: tf.Tensor, axes: Sequence[int]) -> Normalized:
    if _prefers_channel_kernels(x, axes):
        mean, variance = _channel_moments(x)
    else:
        reduced = [axis for axis in range(x.shape.rank) if axis not in axes]
        mean, variance = tf.nn.moments(x, reduced, keepdims=len(axes) > 1)
    return mean, variance, tf.cast(tf.size(x) // tf.size(mean), x.dtype)


def _pooled(x: tf.Tensor, axes: Sequence[int]) -> Normalized:
    """`_moments`, from sums that the replicas of a divided step exchange in one collective."""

    def sums(rows: tf.Tensor) -> tf.Tensor:
        # In float64, the square of a large mean does not swallow the variance.
        mean, variance, count = (tf.cast(each, tf.float64) for each in _moments(rows, axes))
        return count * tf.stack([mean, variance + mean**2, tf.ones_like(mean)])

    along = [None if 0 in axes else 0]
    total, squares, counts = tf.unstack(by_example(sums, x, axes=along, results=[Partial()]))
    mean = total / counts
    found = mean, tf.maximum(squares / counts - mean**2, 0), tf.reshape(counts, [-1])[0]
    return tuple(tf.cast(each, x.dtype) for each in found)


def normalized(x: tf.Tensor, axes: Sequence[int], *statistics: Any, epsilon: float) -> tf.Tensor:
    """`statistics` are the mean, the variance, beta and gamma. The last two may be None."""
    mean, variance, beta, gamma = statistics
    if _prefers_channel_kernels(x, axes):
        factor = tf.math.rsqrt(variance + epsilon) * (1.0 if gamma is None else gamma)
        return _scaled_and_shifted(x, factor, (0.0 if beta is None else beta) - mean * factor)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    parts = [None if part is None else tf.reshape(part, shape) for part in statistics]
    return tf.nn.batch_normalization(x, *parts, epsilon)


def _has_channels_last(x: tf.Tensor, axes: Sequence[int]) -> bool:
    return bool(x.dtype == tf.float32 and x.shape.rank > 2 and list(axes) == [x.shape.rank - 1])


def _prefers_channel_kernels(x: tf.Tensor, axes: Sequence[int]) -> bool:
    """Broadcasting is slow on a CPU alone, and a GPU has no deterministic gradient for these."""
    this = step.running_step()
    plain = this is not None and this.trace is None and this.graph is not None
    return plain and _has_channels_last(x, axes) and not tf.config.get_visible_devices("GPU")


def _as_image(x: tf.Tensor) -> tf.Tensor:
    return x if x.shape.rank == 4 else tf.reshape(x, [-1, 1, 1, x.shape[-1]])


def _shaped_like(y: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    y = y if x.shape.rank == 4 else tf.reshape(y, tf.shape(x))
    y.set_shape(x.shape)
    return y


def _scaled_and_shifted(x: tf.Tensor, factor: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
    this, size = step.running_step(), x.shape[1:].num_elements()
    if (
        size and this and (this.will_be_divided or this.replicas > 1)
    ):  # Long rows broadcast faster still.
        factors, shifts = (tf.tile(each, [size // x.shape[-1]]) for each in (factor, shift))
        y = tf.reshape(tf.reshape(x, [-1, size]) * factors + shifts, [-1, *x.shape[1:]])
        y.set_shape(x.shape)
        return y
    unit = {
        "mean": tf.zeros(x.shape[-1]),
        "variance": tf.fill([x.shape[-1]], 0.75),
        "epsilon": 0.25,
    }
    options = {"scale": factor, "offset": shift, "is_training": False, **unit}
    return _shaped_like(tf.raw_ops.FusedBatchNormV3(x=_as_image(x), **options)[0], x)


def _channel_moments(x: tf.Tensor) -> Any:
    count = tf.cast(tf.size(x) // x.shape[-1], x.dtype)

    def backward(by_mean: tf.Tensor, by_variance: tf.Tensor) -> tf.Tensor:
        factor = 2 * by_variance / count
        return _scaled_and_shifted(x, factor, by_mean / count - mean * factor)

    @tf.custom_gradient
    def moments(rows: tf.Tensor) -> Any:
        return fused(rows, None, None, epsilon=1.0, unbiased=False)[1:], backward

    mean, variance = moments(x)  # Unlike the kernel's, this mean has a gradient for `backward`.
    return mean, variance
