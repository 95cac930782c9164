"""Sums dense tensors of one dtype over the replicas, in the collective that is fastest for them.

Every sum goes through here, which keeps to what both NCCL and TensorFlow's ring can carry.
"""

from collections.abc import Sequence

import tensorflow as tf

from .._private import internals

_CARRIED = (tf.float16, tf.float32, tf.float64, tf.int64)  # GPUs refuse to sum int32.
# Bytes: about what a network carries while a message is under way, and the most that is copied.
_COST_OF_A_MESSAGE, _LARGEST_GATHER = 64 * 1024, 1024 * 1024


def totals(parts: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Each of `parts`, summed. Every replica gets the same bits. Booleans give whether any is."""
    sent = [_carried(part) for part in parts if part.shape.num_elements() != 0]
    sums = iter(_sums(sent) if sent else [])
    return [x if x.shape.num_elements() == 0 else _restored(next(sums), x) for x in parts]


def _carried(part: tf.Tensor) -> tf.Tensor:
    if part.dtype.is_complex:
        return tf.stack([tf.math.real(part), tf.math.imag(part)])
    if part.dtype in _CARRIED:
        return part
    return tf.cast(part, tf.float32 if part.dtype.is_floating else tf.int64)


def _restored(total: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    total = tf.complex(total[0], total[1]) if like.dtype.is_complex else tf.cast(total, like.dtype)
    total.set_shape(like.shape)
    return total


def _sums(parts: list[tf.Tensor]) -> list[tf.Tensor]:
    if not any(part.shape.is_fully_defined() for part in parts):  # No message may be empty.
        return internals.sum_across_replicas([*parts, tf.zeros([1], parts[0].dtype)])[:-1]
    if not _gathering_pays(parts):
        return internals.sum_across_replicas(parts)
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
    if not all(x.shape.is_fully_defined() for x in parts):
        return False
    size = sum(part.shape.num_elements() * part.dtype.size for part in parts)
    more_for_each_message = size * (1 - 2 / strategy.num_replicas_in_sync)
    return bool(size <= _LARGEST_GATHER and more_for_each_message <= _COST_OF_A_MESSAGE)
