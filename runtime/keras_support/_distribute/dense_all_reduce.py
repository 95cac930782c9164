"""Sums dense tensors of one dtype over the replicas, in the collective that is fastest for them."""

from collections.abc import Sequence

import tensorflow as tf

from .._private import internals

_GATHERED_TYPES = (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
# Bytes: about what a network carries while a message is under way, and the most that is copied.
_COST_OF_A_MESSAGE, _LARGEST_GATHER = 64 * 1024, 1024 * 1024


def totals(parts: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Each of `parts`, summed. Every replica gets the same bits."""
    if not _gathering_pays(parts):
        return internals.sum_across_replicas(list(parts))
    packed = tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
    total = tf.reduce_sum(internals.stack_across_replicas(packed), 0)
    pieces = tf.split(total, [part.shape.num_elements() for part in parts])
    return [tf.reshape(piece, part.shape) for piece, part in zip(pieces, parts, strict=True)]


def _gathering_pays(parts: Sequence[tf.Tensor]) -> bool:
    """A gather goes round the ring once and a sum twice, but its messages are N times as large."""
    strategy = tf.distribute.get_strategy()
    in_ring = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    if not in_ring or tf.executing_eagerly() or tf.config.get_visible_devices("GPU"):
        return False
    if not all(x.shape.is_fully_defined() and x.dtype in _GATHERED_TYPES for x in parts):
        return False
    size = sum(part.shape.num_elements() * part.dtype.size for part in parts)
    more_for_each_message = size * (1 - 2 / strategy.num_replicas_in_sync)
    return bool(0 < size <= _LARGEST_GATHER and more_for_each_message <= _COST_OF_A_MESSAGE)
