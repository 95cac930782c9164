"""Losses that compare the examples of a batch with each other, over the global batch."""

from typing import Any

import tensorflow as tf


def pairwise_distance(feature: tf.Tensor, squared: bool = False) -> tf.Tensor:
    """Between the rows. A distance of zero has no gradient, where the root's would be infinite."""
    norms = tf.reduce_sum(tf.square(feature), 1)
    squares = norms[:, None] + norms[None] - 2 * tf.matmul(feature, feature, transpose_b=True)
    apart = (squares > 0) & ~tf.eye(tf.shape(feature)[0], dtype=tf.bool)
    safe = tf.where(apart, squares, 1)
    return tf.where(apart, safe if squared else tf.sqrt(safe), 0)


def contrastive_loss(
    labels: Any, embeddings_anchor: tf.Tensor, embeddings_positive: tf.Tensor, margin: Any = 1.0
) -> tf.Tensor:
    """Draws the pairs with label 1 together, and pushes the others `margin` apart."""
    distance = tf.norm(embeddings_anchor - embeddings_positive, axis=1)
    alike = tf.cast(labels, distance.dtype)
    each = alike * distance**2 + (1 - alike) * tf.maximum(margin - distance, 0) ** 2
    return tf.reduce_mean(each)


def triplet_semihard_loss(labels: Any, embeddings: tf.Tensor, margin: Any = 1.0) -> tf.Tensor:
    """Sets each positive pair against the nearest negative beyond it, or else the farthest."""
    labels = tf.convert_to_tensor(labels)
    distance = pairwise_distance(tf.convert_to_tensor(embeddings), squared=True)
    same = tf.equal(labels[:, None], labels[None])
    to_negative = distance[:, None, :]  # The axes are anchor, positive and negative.
    beyond = ~same[:, None, :] & (to_negative > distance[:, :, None])
    nearest = tf.reduce_min(tf.where(beyond, to_negative, distance.dtype.max), 2)
    farthest = tf.reduce_max(tf.where(same, 0.0, distance), 1, keepdims=True)
    negative = tf.where(tf.reduce_any(beyond, 2), nearest, farthest)
    pairs = tf.cast(same, distance.dtype) - tf.eye(tf.shape(labels)[0], dtype=distance.dtype)
    return tf.reduce_sum(tf.nn.relu(margin + distance - negative) * pairs) / tf.reduce_sum(pairs)


def npairs_loss(
    labels: Any,
    embeddings_anchor: tf.Tensor,
    embeddings_positive: tf.Tensor,
    reg_lambda: Any = 0.002,
    print_losses: bool = False,
) -> tf.Tensor:
    """Has each anchor pick the positives of its class from the batch, with a penalty on norms."""
    given = (labels, embeddings_anchor, embeddings_positive)
    labels, anchors, positives = map(tf.convert_to_tensor, given)
    same = tf.cast(tf.equal(labels[:, None], labels[None]), anchors.dtype)
    wanted = same / tf.reduce_sum(same, 1, keepdims=True)
    logits = tf.matmul(anchors, positives, transpose_b=True)
    entropy = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, logits))
    penalty = reg_lambda / 4 * tf.reduce_mean(tf.reduce_sum(anchors**2 + positives**2, 1))
    if print_losses:
        tf.print("cross entropy:", entropy, "l2loss:", penalty)
    return entropy + penalty
