"""Gives every replica the rows of all replicas' sparse gradients, in a single collective."""

import math
from collections.abc import Callable, Sequence

import tensorflow as tf

from .._core import indexed_slices
from .._private import internals

# Messages are padded to one of these sizes, in words of four bytes: by 9% at most, or 1 KB.
_SIZES = [math.ceil(256 * 2 ** (eighths / 8)) for eighths in range(8 * 23)]
_LIMB = 1 << 16


class SparseExchange:
    """The totals have the rows that one device would have had, so their norms are the same."""

    def __init__(
        self, gradients: Sequence[tf.IndexedSlices], are_common: Callable[[tf.Tensor], bool]
    ) -> None:
        """`are_common` tells the indices that are the same on all replicas."""
        self._are_common = are_common
        self._uses = [indexed_slices.lookups(gradient) for gradient in gradients]
        self._parts = [part for parts in self._uses for part in parts]

    def own_lengths(self) -> tf.Tensor:
        """Summed over the replicas, this tells how many rows each of them sends.

        It is float32, in two exact parts, so that it travels with the dense gradients.
        """
        context = tf.distribute.get_replica_context()
        lengths = tf.stack([tf.size(part.indices) for part in self._parts])
        limbs = tf.cast(tf.stack([lengths // _LIMB, lengths % _LIMB], 1), tf.float32)
        position = tf.one_hot(context.replica_id_in_sync_group, context.num_replicas_in_sync)
        return position[:, None, None] * limbs

    def totals(self, summed_lengths: tf.Tensor) -> list[tf.IndexedSlices]:
        joined = iter(_joined(self._parts, summed_lengths))

        def total(own: tf.IndexedSlices) -> tf.IndexedSlices:
            rows = next(joined)
            if self._are_common(own.indices):
                shares = tf.split(rows.values, summed_lengths.shape[0])
                return tf.IndexedSlices(tf.add_n(shares), own.indices, own.dense_shape)
            return (
                indexed_slices.sum_duplicates(rows) if indexed_slices.names_rows_once(own) else rows
            )

        return [indexed_slices.concatenated([total(x) for x in parts]) for parts in self._uses]


def _joined(gradients: Sequence[tf.IndexedSlices], summed: tf.Tensor) -> list[tf.IndexedSlices]:
    """Each gradient with all replicas' rows, in their order."""
    limbs = tf.cast(summed, tf.int32)
    lengths = limbs[..., 0] * _LIMB + limbs[..., 1]
    longest = tf.unstack(tf.reduce_max(lengths, 0))
    tables = [_as_words(gradient) for gradient in gradients]
    blocks = [
        tf.reshape(tf.pad(table, [[0, rows - tf.shape(table)[0]], [0, 0]]), [-1])
        for table, rows in zip(tables, longest, strict=True)
    ]
    sizes = [tf.size(block) for block in blocks]
    needed = tf.add_n(sizes)
    choice = tf.searchsorted(_SIZES, [needed])[0]
    spare = tf.gather(_SIZES, choice) - needed
    messages = _from_each_replica([*blocks, tf.zeros([spare])], choice)
    received = tf.split(messages, [*sizes, spare + 1], axis=1)
    results = []
    for index, (gradient, table) in enumerate(zip(gradients, tables, strict=True)):
        padded = tf.reshape(received[index], [summed.shape[0] * longest[index], tf.shape(table)[1]])
        # In int32 the host would make this mask, and send it to a GPU.
        most, sent = (tf.cast(x, tf.int64) for x in (longest[index], lengths[:, index, None]))
        real = tf.reshape(tf.range(most) < sent, [-1])
        results.append(_from_words(tf.gather(padded, tf.where(real)[:, 0]), gradient))
    return results


def _from_each_replica(words: list[tf.Tensor], choice: tf.Tensor) -> tf.Tensor:
    """A row for each replica in turn, which ends in its number.

    They arrive in the order of the ring, which follows the links between GPUs.
    """
    context = tf.distribute.get_replica_context()
    message = tf.concat([*words, [tf.cast(context.replica_id_in_sync_group, tf.float32)]], 0)
    messages = internals.gather_across_replicas(message[None], choice, len(_SIZES))
    replicas = tf.range(context.num_replicas_in_sync, dtype=tf.float32)
    sent_by = tf.cast(tf.equal(messages[:, -1:], replicas), tf.float32)
    return tf.gather(messages, tf.argmax(sent_by, 0))


def _carrier(dtype: tf.DType) -> tf.DType:
    return tf.float32 if dtype.size < 4 else dtype


def _as_words(gradient: tf.IndexedSlices) -> tf.Tensor:
    """A row for each index: its bits, and then those of its values. They are only ever copied."""
    values, rows = gradient.values, tf.size(gradient.indices)
    words = tf.bitcast(tf.cast(values, _carrier(values.dtype)), tf.float32)
    indices = tf.bitcast(tf.cast(gradient.indices, tf.int64), tf.float32)
    width = tf.reduce_prod(tf.shape(words)[1:])
    return tf.concat([tf.reshape(indices, [rows, 2]), tf.reshape(words, [rows, width])], 1)


def _from_words(table: tf.Tensor, like: tf.IndexedSlices) -> tf.IndexedSlices:
    carrier = _carrier(like.values.dtype)
    pairs = tf.constant([carrier.size // 4] if carrier.size > 4 else [], tf.int32)
    shape = tf.concat([tf.shape(table)[:1], tf.shape(like.values)[1:], pairs], 0)
    values = tf.cast(tf.bitcast(tf.reshape(table[:, 2:], shape), carrier), like.values.dtype)
    indices = tf.cast(tf.bitcast(table[:, :2], tf.int64), like.indices.dtype)
    if like.values.shape.rank:
        values.set_shape([None, *like.values.shape[1:]])
    indices.set_shape([None])
    return tf.IndexedSlices(values, indices, like.dense_shape)
