"""Lays a batch out for beam search, and follows the beams back from their ends."""

from typing import Any

import tensorflow as tf


def tile_batch(t: Any, multiplier: Any, name: str | None = None) -> Any:
    """The nest `t`, with each example `multiplier` times in a row."""

    def tiled(x: Any) -> tf.Tensor:
        x = tf.convert_to_tensor(x)
        copies = tf.tile(x[:, None], [1, multiplier, *[1] * (x.shape.rank - 1)])
        return merged_beams(copies)

    return tf.nest.map_structure(tiled, t)


def merged_beams(x: tf.Tensor) -> tf.Tensor:
    """`x` with its first two axes as one."""
    sizes = [known or tf.shape(x)[axis] for axis, known in enumerate(x.shape)]
    return tf.reshape(x, [sizes[0] * sizes[1], *sizes[2:]])


def split_beams(x: tf.Tensor, batch_size: Any, beam_width: int) -> tf.Tensor:
    """`x` with its first axis as two."""
    sizes = [known or tf.shape(x)[axis] for axis, known in enumerate(x.shape)]
    return tf.reshape(x, [batch_size, beam_width, *sizes[1:]])


def _ancestors(parent_ids: tf.Tensor, is_within: tf.Tensor) -> tf.Tensor:
    """Where each final beam was at each time."""
    own = tf.zeros_like(parent_ids[0]) + tf.range(tf.shape(parent_ids)[2])
    parents = tf.where(is_within, parent_ids, own)
    earlier = tf.scan(lambda at, up: tf.gather(up, at, batch_dims=1), parents, own, reverse=True)
    return tf.concat([earlier[1:], own[None]], 0)


def _within(parent_ids: tf.Tensor, lengths: Any) -> tf.Tensor:
    return tf.transpose(tf.sequence_mask(lengths, tf.shape(parent_ids)[0]))[:, :, None]


def gather_tree(
    step_ids: Any,
    parent_ids: Any,
    max_sequence_lengths: Any,
    end_token: Any,
    name: str | None = None,
) -> tf.Tensor:
    """Each final beam's ids, by time, batch and beam. After an `end_token`, all are that."""
    step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
    is_within = _within(parent_ids, max_sequence_lengths)
    ids = tf.gather(step_ids, _ancestors(parent_ids, is_within), batch_dims=2)
    goes_on = tf.equal(tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)), 0)
    return tf.ensure_shape(tf.where(is_within & goes_on, ids, end_token), step_ids.shape)


def gather_tree_from_array(t: tf.Tensor, parent_ids: tf.Tensor, sequence_length: Any) -> tf.Tensor:
    """`t`, which has values for each time, example and beam, in the order of the final beams."""
    sizes = tf.shape(parent_ids)
    places = _ancestors(parent_ids, _within(parent_ids, tf.reduce_max(sequence_length, 1)))
    is_within = tf.transpose(tf.sequence_mask(sequence_length, sizes[0]), [2, 0, 1])
    places = tf.where(is_within, places, tf.range(sizes[2]))
    ordered = tf.gather(tf.reshape(t, [sizes[0], sizes[1], sizes[2], -1]), places, batch_dims=2)
    return tf.reshape(ordered, tf.shape(t))
