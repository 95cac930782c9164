"""The logits of `tf.nn.nce_loss` and `sampled_softmax_loss`, in ops that keep examples apart.

TensorFlow looks the labels up together with the sampled classes, which makes a replica read them
all. Here they are two lookups, whose gradients have the same rows.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def by_example(stock: Callable[..., Any], **given: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The logits and their targets. `stock` and its arguments are TensorFlow's."""
    inputs, count = tf.convert_to_tensor(given["inputs"]), given["num_true"]
    tables = given["weights"], given["biases"]
    if inputs.shape.rank != 2 or any(isinstance(x, list | tuple) for x in tables):
        found: tuple[tf.Tensor, tf.Tensor] = stock(**given)
        return found
    labels = tf.cast(given["labels"], tf.int64)
    drawn = given["sampled_values"] or tf.random.log_uniform_candidate_sampler(
        labels, count, given["num_sampled"], True, given["num_classes"], given.get("seed")
    )
    classes, true_odds, sampled_odds = map(tf.stop_gradient, drawn)
    labels = labels if labels.shape.rank == 2 else tf.reshape(labels, [-1, count])
    classes = tf.reshape(tf.cast(classes, tf.int64), [-1])

    def rows(ids: tf.Tensor) -> list[tf.Tensor]:
        return [tf.cast(tf.nn.embedding_lookup(table, ids), inputs.dtype) for table in tables]

    weights, biases = rows(labels)
    true = tf.reduce_sum(inputs[:, None] * weights, 2) + tf.reshape(biases, [-1, count])
    weights, biases = rows(classes)
    sampled = tf.matmul(inputs, weights, transpose_b=True) + biases
    if given["remove_accidental_hits"]:
        hits = tf.reduce_any(tf.equal(labels[:, :, None], classes), 1)
        if given["sampled_values"]:
            hits &= _is_last_of_its_kind(classes)
        sampled += tf.cast(tf.cast(hits, tf.float32) * tf.float32.min, sampled.dtype)
    if given["subtract_log_q"]:
        true -= tf.math.log(true_odds)
        sampled -= tf.math.log(sampled_odds)
    targets = [tf.ones_like(true) / count, tf.zeros_like(sampled)]
    return tf.concat([true, sampled], 1), tf.concat(targets, 1)


def _is_last_of_its_kind(classes: tf.Tensor) -> tf.Tensor:
    """TensorFlow removes only that one of a class that was drawn twice."""
    places = tf.range(tf.size(classes))
    distinct, kinds = tf.unique(classes)
    return tf.equal(
        tf.gather(tf.math.unsorted_segment_max(places, kinds, tf.size(distinct)), kinds), places
    )
