"""TF1's losses and metrics took a column where a vector was meant. Broadcasting would not."""

from typing import Any

import tensorflow as tf


def _without_last_axis(value: tf.Tensor, wanted: Any) -> tf.Tensor:
    if isinstance(wanted, bool):
        return tf.squeeze(value, -1) if wanted else value
    shape = tf.shape(value)
    return tf.reshape(value, shape[: tf.rank(value) - tf.cast(wanted, tf.int32)])


def rank_gap(first: tf.Tensor, second: tf.Tensor) -> Any:
    """How many more axes `second` has: a number, or a tensor if that is not known yet."""
    if first.shape.rank is None or second.shape.rank is None:
        return tf.rank(second) - tf.rank(first)
    return second.shape.rank - first.shape.rank


def align_ranks(
    first: Any, second: Any, gap: int = 0, keep_first: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Drop a last axis of one from either, if `second` then has `gap` more axes than `first`."""
    first, second = tf.convert_to_tensor(first), tf.convert_to_tensor(second)
    excess = rank_gap(first, second) - gap
    if not keep_first:
        first = _without_last_axis(first, excess == -1)
    return first, _without_last_axis(second, excess == 1)
