"""A linear-chain conditional random field over scores of shape (batch, time, tags)."""

from typing import Any

import numpy as np
import tensorflow as tf

from .variable_sharing import get_weight


def _mask(lengths: Any, scores: tf.Tensor) -> tf.Tensor:
    return tf.sequence_mask(lengths, tf.shape(scores)[1], scores.dtype)


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: tf.Tensor) -> tf.Tensor:
    """For each sequence, the sum of its tags' own scores."""
    scores = tf.gather(inputs, tag_indices, batch_dims=2)
    return tf.reduce_sum(scores * _mask(sequence_lengths, scores), 1)


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """For each sequence, the sum of the scores of its transitions."""
    tags, count = tf.cast(tag_indices, tf.int32), tf.shape(transition_params)[0]
    scores = tf.gather(tf.reshape(transition_params, [-1]), tags[:, :-1] * count + tags[:, 1:])
    return tf.reduce_sum(scores * _mask(tf.convert_to_tensor(sequence_lengths) - 1, scores), 1)


def crf_sequence_score(
    inputs: tf.Tensor, tag_indices: Any, sequence_lengths: Any, transition_params: Any
) -> tf.Tensor:
    """The unary score plus the binary one."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _forward(inputs: tf.Tensor, lengths: tf.Tensor, transitions: Any, reduce: Any) -> tf.Tensor:
    """For each time, then example and tag, the paths that end there, joined by `reduce`."""
    transitions, steps = tf.convert_to_tensor(transitions), tf.transpose(inputs, [1, 0, 2])
    time = tf.range(tf.shape(steps)[0])[:, None, None]
    advances = (time > 0) & (time < lengths[:, None])

    def advance(scores: tf.Tensor, now: Any) -> tf.Tensor:
        longer = now[0] + reduce(scores[:, :, None] + transitions, 1)
        return tf.ensure_shape(tf.where(now[1], longer, scores), scores.shape)

    return tf.scan(advance, (steps, advances), steps[0])


def crf_log_norm(inputs: tf.Tensor, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """The log of the sum, over all ways to tag a sequence, of their exponentiated scores."""
    lengths = tf.cast(sequence_lengths, tf.int32)
    last = _forward(inputs, lengths, transition_params, tf.reduce_logsumexp)[-1]
    return tf.where(lengths > 0, tf.reduce_logsumexp(last, 1), tf.zeros([], last.dtype))


def crf_log_likelihood(
    inputs: tf.Tensor, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[tf.Tensor, Any]:
    """Also returns the transition scores, which it makes if none are given."""
    if transition_params is None:
        transition_params = get_weight("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(
    potentials: tf.Tensor, transition_params: Any, sequence_length: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """The best tags, with zeros past each sequence's end, and their scores."""
    lengths = tf.maximum(tf.cast(sequence_length, tf.int32), 1)
    best = _forward(potentials, lengths, transition_params, tf.reduce_max)
    into = tf.transpose(transition_params)

    def previous(following: tf.Tensor, now: Any) -> tf.Tensor:
        scores, time = now
        scores += tf.where(time + 1 < lengths[:, None], tf.gather(into, following), 0)
        return tf.ensure_shape(tf.argmax(scores, 1, tf.int32), following.shape)

    times = tf.range(tf.shape(best)[0])
    tags = tf.scan(previous, (best, times), tf.zeros_like(lengths), reverse=True)
    tags = tf.transpose(tags) * tf.sequence_mask(lengths, tf.size(times), tf.int32)
    return tags, tf.reduce_max(best[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags of one sequence and their score, computed in NumPy."""
    best, sources = score[0], []
    for now in score[1:]:
        paths = best[:, None] + transition_params
        sources.append(paths.argmax(0))
        best = now + paths.max(0)
    tags = [np.argmax(best)]
    for source in reversed(sources):
        tags.append(source[tags[-1]])
    return tags[::-1], best.max()
