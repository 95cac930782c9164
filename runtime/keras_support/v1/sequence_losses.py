"""Cross entropy over padded sequences, for the global batch."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

LossFunction = Callable[..., tf.Tensor] | None


def sequence_loss(
    logits: tf.Tensor,
    targets: tf.Tensor,
    weights: tf.Tensor,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: LossFunction = None,
    name: str | None = None,
) -> tf.Tensor:
    """Axes are batch, time and class. A "sum" is divided by the weights that are not zero."""
    averaged = (average_across_batch, average_across_timesteps)
    summed = (sum_over_batch, sum_over_timesteps)
    if any(a and s for a, s in zip(averaged, summed, strict=True)):
        raise ValueError("An axis cannot be both averaged and summed. Turn its averaging off.")
    function = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    flat = function(
        labels=tf.reshape(targets, [-1]), logits=tf.reshape(logits, [-1, tf.shape(logits)[2]])
    )
    losses = tf.reshape(flat, tf.shape(targets)) * weights
    axes = [axis for axis, chosen in enumerate(averaged if any(averaged) else summed) if chosen]
    if not axes:
        return losses
    counted = weights if any(averaged) else tf.cast(weights != 0, losses.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(counted, axes))


def stepwise_loss_by_example(
    logits: Sequence[tf.Tensor],
    targets: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor],
    average_across_timesteps: bool = True,
    softmax_loss_function: LossFunction = None,
    name: str | None = None,
) -> tf.Tensor:
    """Each argument is a list with a tensor for each time step."""

    def loss(logit: tf.Tensor, target: tf.Tensor) -> Any:
        if softmax_loss_function is not None:
            return softmax_loss_function(labels=target, logits=logit)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(target, [-1]), logit)

    steps = zip(logits, targets, weights, strict=True)
    total = tf.add_n([loss(logit, target) * weight for logit, target, weight in steps])
    return total / (tf.add_n(list(weights)) + 1e-12) if average_across_timesteps else total


def stepwise_loss(
    logits: Sequence[tf.Tensor],
    targets: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: LossFunction = None,
    name: str | None = None,
) -> tf.Tensor:
    """The mean or the sum of `stepwise_loss_by_example`."""
    losses = stepwise_loss_by_example(
        logits, targets, weights, average_across_timesteps, softmax_loss_function
    )
    return tf.reduce_mean(losses) if average_across_batch else tf.reduce_sum(losses)
