"""Scores of one batch, which keep no totals."""

from typing import Any

import tensorflow as tf


def batch_accuracy(
    predictions: Any, labels: Any, weights: Any = None, name: str | None = None
) -> tf.Tensor:
    """The share of the predictions, or of their weight, that equal their labels."""
    hits = tf.cast(tf.equal(predictions, labels), tf.float32)
    if weights is None:
        return tf.reduce_mean(hits, name=name)
    return tf.divide(
        tf.reduce_sum(hits * weights), tf.reduce_sum(tf.ones_like(hits) * weights), name
    )
