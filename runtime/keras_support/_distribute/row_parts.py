"""A replica's stretch of the global batch: cutting it out, and putting all together again."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import replicas
from .batches import _ceiling, _span

_SUMMABLE = (tf.float16, tf.float32, tf.float64, tf.int64)


class Part:
    """The `size` examples from `start` on, of `total`. `sizes` has that of each replica.

    A replica that has none holds one all the same, which counts for nothing, so that no kernel
    is given an empty batch.
    """

    def __init__(self, start: tf.Tensor, size: tf.Tensor, total: tf.Tensor, sizes: Any) -> None:
        context = tf.distribute.get_replica_context()
        self.index = int(tf.get_static_value(context.replica_id_in_sync_group))
        self.replicas: int = context.num_replicas_in_sync
        self.start, self.size, self.total = start, size, replicas.mark_shared(total)
        self.held, self.sizes = tf.maximum(size, 1), sizes
        self.position = tf.one_hot(self.index, self.replicas, dtype=tf.int64)
        replicas.mark_local([start, size, self.position])

    def whole_shape(self, tensor: tf.Tensor, layout: Any) -> tf.TensorShape:
        """The static shape of a traced tensor for the global batch."""
        return tensor.shape

    def counted(self, value: tf.Tensor) -> tf.Tensor:
        """`value`, or zero if the replica has no examples."""
        return value * tf.cast(self.size > 0, value.dtype)

    def weighted(self, mean: tf.Tensor) -> tf.Tensor:
        """What the mean over this replica's examples adds to the mean over all."""
        return mean * tf.cast(self.size / self.total, mean.dtype)

    def unit(self, length: Any, usual: int | None = None) -> tf.Tensor:
        """What an example takes of `length`. One made for a `usual` batch serves a short one."""
        return length // (tf.maximum(self.total, usual) if usual else self.total)

    def cut(self, whole: tf.Tensor, axis: int, usual: int | None) -> tf.Tensor:
        """An axis of length one is being broadcast, and stays."""
        length = tf.shape(whole)[axis]
        unit = self.unit(length, usual)
        start = self.start * unit
        own = _along(whole, axis, start, tf.where(length == 1, 1, start + self.held * unit))
        replicas.mark_local(own)
        return own

    def placed(self, own: tf.Tensor, axis: int) -> tf.Tensor:
        """Zeros for the other replicas' rows, so that the sum over all of them is the whole."""
        unit = tf.shape(own)[axis] // self.held
        return _placed(summable(own), axis, self.start * unit, self.size * unit, self.total * unit)

    def stacked(self, own: tf.Tensor, neutral: Any) -> tf.Tensor:
        """As `placed`, along a new axis that has one place for each replica."""
        value = summable(tf.where(self.size > 0, own, tf.constant(neutral, own.dtype)))
        replicas.mark_local(value)
        return _placed(value[None], 0, self.index, 1, self.replicas)

    def rescaled(self, sizes: tf.Tensor, units: Sequence[int | None]) -> tf.Tensor:
        """The sizes for the global batch, given those for this replica's rows."""
        grows = tf.reshape(tf.constant([x != 0 for x in units])[: tf.size(sizes)], tf.shape(sizes))
        held, total = (tf.cast(x, sizes.dtype) for x in (self.held, self.total))
        return tf.where(grows, sizes // held * total, sizes)

    def of_all(self, number: tf.Tensor) -> tf.Tensor:
        """Each replica's `number`."""
        return tf.cast(replicas.all_sum([self.position * tf.cast(number, tf.int64)])[0], tf.int32)

    def joined(self, own: tf.Tensor, axis: int, length: Any) -> tf.Tensor:
        """The first `length` along `axis` from each replica in turn. It may be text."""
        lengths = self.of_all(length)
        before, total = tf.reduce_sum(lengths[: self.index]), tf.reduce_sum(lengths)
        replicas.mark_local(before)
        numbers = self._as_bytes(own) if own.dtype == tf.string else summable(own)
        (whole,) = replicas.all_sum([_placed(numbers, axis, before, length, total)])
        return _as_text(whole) if own.dtype == tf.string else tf.cast(whole, own.dtype)

    def _as_bytes(self, text: tf.Tensor) -> tf.Tensor:
        lengths = tf.strings.length(text)
        width = tf.maximum(tf.reduce_max(self.of_all(tf.reduce_max(lengths))), 1)
        codes = tf.io.decode_raw(text, tf.uint8, fixed_length=width)
        return tf.concat([tf.cast(x, tf.int64) for x in (lengths[..., None], codes)], -1)


def part_of(total: tf.Tensor) -> Part:
    """The running replica's, where each in turn takes as many of a batch as the first."""
    context = tf.distribute.get_replica_context()
    most = _ceiling(total, context.num_replicas_in_sync)
    _, sizes = _span(total, most, tf.constant([*range(context.num_replicas_in_sync)]))
    return Part(*_span(total, most, context.replica_id_in_sync_group), total, sizes)


def _as_text(numbers: tf.Tensor) -> tf.Tensor:
    letters = tf.gather([bytes([code]) for code in range(256)], numbers[..., 1:])
    lengths = numbers[..., 0]
    return tf.strings.substr(tf.strings.reduce_join(letters, -1), tf.zeros_like(lengths), lengths)


def summable(value: tf.Tensor) -> tf.Tensor:
    """`value` in a type that every device can exchange."""
    if value.dtype in _SUMMABLE:
        return value
    return tf.cast(value, tf.float32 if value.dtype.is_floating else tf.int64)


def _along(x: tf.Tensor, axis: int, start: Any, end: Any) -> tf.Tensor:
    return x[(*[slice(None)] * axis, slice(start, end))]


def _placed(own: tf.Tensor, axis: int, before: Any, length: Any, total: Any) -> tf.Tensor:
    only = tf.one_hot(axis, tf.rank(own), dtype=tf.int32)[:, None]
    return tf.pad(_along(own, axis, 0, length), only * [before, total - before - length])


def attached(own: tf.Tensor, total: tf.Tensor) -> tf.Tensor:
    """`total`, which is the sum of every replica's `own`, with a gradient that leads there."""

    @tf.custom_gradient
    def summed(_: tf.Tensor, value: tf.Tensor) -> Any:
        def backward(upstream: Any) -> Any:
            gradient = tf.convert_to_tensor(upstream)
            gradient.set_shape(value.shape)
            return replicas.sum_of_shares(gradient), None

        return tf.identity(value), backward

    return summed(own, tf.stop_gradient(total)) if own.dtype.is_floating else total
