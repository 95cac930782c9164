"""Cross entropies of logits. Their further arguments are those of `weighted_loss`."""

from typing import Any

import tensorflow as tf

from .._core.rank_alignment import align_ranks
from .losses import named_ops, weighted_loss


@named_ops("sigmoid_cross_entropy_loss")
def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **options: Any,
) -> tf.Tensor:
    """Takes each logit for a choice of its own between 0 and 1."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return weighted_loss(losses, weights, *args, **options)


@named_ops("softmax_cross_entropy_loss")
def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **options: Any,
) -> tf.Tensor:
    """For one-hot labels, into which no gradient flows."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(onehot_labels, logits.dtype)
    if label_smoothing > 0:
        classes = tf.cast(tf.shape(labels)[-1], logits.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return weighted_loss(losses, weights, *args, **options)


@named_ops("sparse_softmax_cross_entropy_loss")
def sparse_softmax_cross_entropy(
    labels: Any, logits: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """Labels and weights may each have a last axis of one."""
    labels, logits = align_ranks(labels, logits, gap=1)
    weights = tf.convert_to_tensor(weights)
    if weights.shape.rank != 0:
        _, weights = align_ranks(labels, weights, keep_first=True)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return weighted_loss(losses, weights, *args, **options)
