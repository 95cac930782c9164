"""Gives every replica the rows of all replicas' sparse gradients, in a single collective.

A message is made of words of four bytes, which are only ever copied. It holds a header, the
indices of all lookups, and then each lookup's values. Those start at a multiple of their rows'
width, so that one pass takes them out of all messages.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .._core import indexed_slices, placement
from .._private import internals

# Messages are padded to one of these sizes: by 9% at most, or 1 KB.
_SIZES = [math.ceil(256 * 2 ** (eighths / 8)) for eighths in range(8 * 23)]
_LIMB = 1 << 16
_MOST_PADDING = 1024

# Gives the number of a lookup's indices on each replica, if that is known without asking them.
Lengths = Callable[[tf.Tensor], tf.Tensor | None]


class SparseExchange:
    """The totals have the rows that one device would have had, so their norms are the same."""

    def __init__(
        self,
        gradients: Sequence[tf.IndexedSlices],
        are_common: Callable[[tf.Tensor], bool],
        lengths_of: Lengths,
    ) -> None:
        """`are_common` tells the indices that are the same on all replicas."""
        self._gradients, self._are_common = gradients, are_common
        self._uses = [indexed_slices.lookups(gradient) for gradient in gradients]
        parts = [part for parts in self._uses for part in parts]
        self._gathered = [part for part in parts if not self._is_summed(part)]
        self._lengths = [lengths_of(part.indices) for part in self._gathered]
        self._asks = any(each is None for each in self._lengths)
        # These travel with the dense gradients, and `totals` takes their sums.
        self.summands = [part.values for part in parts if self._is_summed(part)]
        self.summands += [self._own_lengths()] if self._asks else []

    def _is_summed(self, part: tf.IndexedSlices) -> bool:
        return self._are_common(part.indices) and bool(part.values.shape.is_fully_defined())

    def _own_lengths(self) -> tf.Tensor:
        """In the row of this replica. They are float32, in two exact parts."""
        context = tf.distribute.get_replica_context()
        lengths = tf.stack([tf.size(part.indices) for part in self._gathered])
        limbs = tf.cast(tf.stack([lengths // _LIMB, lengths % _LIMB], 1), tf.float32)
        position = tf.one_hot(context.replica_id_in_sync_group, context.num_replicas_in_sync)
        return position[:, None, None] * limbs

    def _all_lengths(self, sums: Sequence[tf.Tensor]) -> tf.Tensor:
        if not self._asks:
            return tf.stack(self._lengths, 1)
        limbs = tf.cast(sums[-1], tf.int32)
        return limbs[..., 0] * _LIMB + limbs[..., 1]

    def totals(self, sums: Sequence[tf.Tensor]) -> list[tf.IndexedSlices]:
        replicas, summed = tf.distribute.get_replica_context().num_replicas_in_sync, iter(sums)
        joined = iter(_joined(self._gathered, self._all_lengths(sums)) if self._gathered else ())

        def total(own: tf.IndexedSlices) -> tf.IndexedSlices:
            if self._is_summed(own):
                return tf.IndexedSlices(next(summed), _wide(own.indices))
            rows = next(joined)
            if self._are_common(own.indices):
                values = tf.add_n(tf.split(rows.values, replicas))
                return tf.IndexedSlices(values, _wide(own.indices))
            once = indexed_slices.names_rows_once(own)
            return indexed_slices.sum_duplicates(rows) if once else rows

        found = (indexed_slices.concatenated([total(x) for x in parts]) for parts in self._uses)
        return [
            tf.IndexedSlices(x.values, tf.cast(x.indices, like.indices.dtype), like.dense_shape)
            for x, like in zip(found, self._gradients, strict=True)
        ]


def _wide(indices: tf.Tensor) -> tf.Tensor:
    """In int64, which stays on a GPU. It has those already that a lookup was given as a vector."""
    if tf.is_symbolic_tensor(indices) and indices.op.type == "Reshape":
        indices = indices.op.inputs[0] if indices.op.inputs[0].shape.rank == 1 else indices
    return tf.cast(indices, tf.int64)


class _Words:
    """The values of one lookup."""

    def __init__(self, values: tf.Tensor) -> None:
        self._like, self._carrier = values, tf.float32 if values.dtype.size < 4 else values.dtype
        self.words = _bits(tf.cast(values, self._carrier), tf.float32)
        self.static_width: int | None = self.words.shape[1:].num_elements()
        self.width = self.static_width or tf.reduce_prod(tf.shape(self.words)[1:])

    def piece(self, unit: int) -> int:
        """How many words to take at a time, if they start at a multiple of `unit`. Often a row."""
        return math.gcd(unit, self.static_width or 1)

    def taken(self, messages: tf.Tensor, piece: int, places: tf.Tensor, rows: tf.Tensor) -> Any:
        """`places` are where the `rows` of each message would lie if each were one piece."""
        if piece != self.static_width:
            count = _on_host(self.width // piece)
            places = (places + rows * (count - 1))[:, None] + _range(count)
        words = tf.gather(tf.reshape(messages, [-1, piece]), places)
        words = tf.reshape(words, tf.concat([tf.shape(places)[:1], tf.shape(self.words)[1:]], 0))
        values = tf.cast(_bits(words, self._carrier), self._like.dtype)
        if self._like.shape.rank:
            values.set_shape([None, *self._like.shape[1:]])
        return values


def _joined(gradients: Sequence[tf.IndexedSlices], lengths: tf.Tensor) -> list[tf.IndexedSlices]:
    """Each lookup with all replicas' rows, in their order. `lengths` has a row for each replica."""
    values, unit = [_Words(gradient.values) for gradient in gradients], 2
    for width in (each.static_width or 1 for each in values):
        if math.lcm(unit, width) <= max(_MOST_PADDING, 2 * width):
            unit = math.lcm(unit, width)
    messages = _from_each_replica([_wide(x.indices) for x in gradients], values, lengths, unit)
    bases, counts, starts = _headers(messages, len(gradients))

    def by_lookup(of_each_replica: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.transpose(of_each_replica), [-1])

    # Number the rows of all results, and find the lookup and the replica that each is from.
    with placement.for_sizes():
        edges = tf.unstack(tf.cumsum(tf.pad(tf.reduce_sum(lengths, 0), [[1, 0]])), len(values) + 1)
    every, ends = _range(_on_host(edges[-1])), tf.cumsum(by_lookup(counts))
    row = functools.partial(tf.expand_dims, axis=0)
    found = tf.raw_ops.UpperBound(sorted_inputs=row(ends), values=row(every), out_type=tf.int64)

    def counted_from(firsts: tf.Tensor) -> tf.Tensor:
        return every + tf.gather(by_lookup(firsts + counts) - ends, tf.reshape(found, [-1]))

    pairs = bases // 2 + _header_size(len(values)) + tf.cumsum(counts, 1, exclusive=True)
    indices = tf.bitcast(tf.gather(tf.reshape(messages, [-1, 2]), counted_from(pairs)), tf.int64)
    pieces = [each.piece(unit) for each in values]
    places, rows = counted_from((bases + starts) // pieces), counted_from(tf.zeros_like(counts))
    spans = (slice(*pair) for pair in itertools.pairwise(edges))
    return [
        tf.IndexedSlices(each.taken(messages, piece, places[span], rows[span]), indices[span])
        for each, piece, span in zip(values, pieces, spans, strict=True)
    ]


def _header_size(lookups: int) -> int:
    """In int64: the sender, the message's size, and each lookup's length and first word."""
    return 2 + 2 * lookups


def _from_each_replica(
    indices: list[tf.Tensor], values: list[_Words], lengths: tf.Tensor, unit: int
) -> tf.Tensor:
    """A row for each message, in the order of the ring, which follows the links between GPUs."""
    sender = tf.distribute.get_replica_context().replica_id_in_sync_group
    sender = int(tf.get_static_value(sender))
    with placement.for_sizes():
        numbers = tf.reduce_sum(lengths, 1, keepdims=True) + _header_size(len(values))
        sizes = tf.concat([2 * numbers, lengths * [each.width for each in values]], 1)
        ends = tf.cumsum(sizes + -sizes % unit, 1)
        choice = tf.searchsorted(_SIZES, [tf.reduce_max(ends)])[0]
        size = tf.gather([each + -each % unit for each in _SIZES], choice)
        starts = ends[sender, :-1]
        gaps = tf.concat([starts, [size]], 0) - tf.pad(starts, [[1, 0]]) - sizes[sender]
        header = tf.cast(tf.concat([[sender, size], lengths[sender], starts], 0), tf.int64)
    blocks = [tf.bitcast(tf.concat([header, *indices], 0), tf.float32), *(x.words for x in values)]
    zeros = tf.split(tf.zeros([tf.reduce_sum(gaps)]), gaps, num=len(blocks))
    words = [tf.reshape(x, [1, -1]) for pair in zip(blocks, zeros, strict=True) for x in pair]
    message = tf.stop_gradient(tf.concat(words, 1))
    return internals.gather_across_replicas(message, choice, len(_SIZES))


def _headers(messages: tf.Tensor, lookups: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """By replica: the first word of its message among all, and its lookups' lengths and starts."""
    replicas, size = tf.distribute.get_replica_context().num_replicas_in_sync, _header_size(lookups)
    headers = tf.bitcast(tf.reshape(messages[:, : 2 * size], [replicas, size, 2]), tf.int64)
    sent_by = tf.equal(headers[:, :1], tf.constant([*range(replicas)], tf.int64))
    ranks = tf.argmax(tf.cast(sent_by, tf.float32), 0)
    headers = tf.gather(headers, ranks)
    return ranks[:, None] * headers[:, 1:2], headers[:, 2:-lookups], headers[:, -lookups:]


def _bits(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return x if x.dtype == dtype else tf.bitcast(x, dtype)


def _on_host(size: Any) -> tf.Tensor:
    with placement.for_sizes():
        return tf.cast(size, tf.int64)


def _range(size: tf.Tensor) -> tf.Tensor:
    """A GPU reads all three numbers in the host's memory."""
    return tf.raw_ops.Range(start=_on_host(0), limit=size, delta=_on_host(1))
