"""TF1's losses, over the global batch on any number of replicas.

A weighted loss is divided by the number of weights that are not zero; Keras would divide it by
the batch size. Each loss is also kept for `total_loss`. `scope` only names its ops.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import tensorflow as tf

from .._core import step
from .._core.weights import regularization_losses

LOSSES = "losses"
P = ParamSpec("P")


class Reduction:
    """How weighted losses become one number. The values are TF1's."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


_DEFAULT = Reduction.SUM_BY_NONZERO_WEIGHTS
_KERAS_NAMES = {"sum": Reduction.SUM, "sum_over_batch_size": Reduction.SUM_OVER_BATCH_SIZE}


def add_loss(loss: Any, loss_collection: str | None = LOSSES) -> None:
    """Have `total_loss` count `loss` in this step."""
    this = step.running_step()
    if loss_collection and this is not None:
        step.collection(loss_collection).append(loss)


def get_losses(scope: None = None, loss_collection: str = LOSSES) -> list[tf.Tensor]:
    """The losses of this step so far."""
    if scope:
        raise ValueError("Losses have no names to choose by. Keep those of a scope in a list.")
    return list(step.collection(loss_collection))


def total_loss(add_regularization_losses: bool = True, name: str | None = None) -> tf.Tensor:
    """The sum of this step's losses so far, and of the penalties on the weights."""
    penalties = regularization_losses() if add_regularization_losses else []
    return tf.add_n(get_losses() + penalties, name=name or "total_loss")


def named_ops(default: str) -> Callable[[Callable[P, tf.Tensor]], Callable[P, tf.Tensor]]:
    """Name a loss's ops as TF1 did, since its moving average is saved under that name."""

    def decorate(loss: Callable[P, tf.Tensor]) -> Callable[P, tf.Tensor]:
        @functools.wraps(loss)
        def named(*args: P.args, **options: P.kwargs) -> tf.Tensor:
            scope = options.get("scope")
            with tf.name_scope(scope if scope and isinstance(scope, str) else default):
                return loss(*args, **options)

        return named

    return decorate


def _divisor(reduction: str, weights: tf.Tensor) -> tf.Tensor:
    if reduction == Reduction.MEAN:
        return tf.reduce_sum(weights)
    if reduction == Reduction.SUM_OVER_BATCH_SIZE:
        return tf.cast(tf.size(weights), tf.float32)
    if reduction == Reduction.SUM_BY_NONZERO_WEIGHTS:
        return tf.math.count_nonzero(weights, dtype=tf.float32)
    raise ValueError(f"{reduction!r} is none of the values of Reduction.")


def weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = _DEFAULT,
) -> tf.Tensor:
    """`losses` times `weights`, reduced."""
    losses, reduction = tf.convert_to_tensor(losses), _KERAS_NAMES.get(reduction, reduction)
    if (this := step.running_step()) is not None:
        this.summed_loss = reduction == Reduction.SUM
    weights = tf.cast(weights, tf.float32)
    loss = tf.cast(losses, tf.float32) * weights
    if reduction != Reduction.NONE:
        each, loss = loss, tf.reduce_sum(loss)
        if reduction != Reduction.SUM:
            shape = tf.raw_ops.Shape(input=each)  # A step may lack some replicas' fixed batches.
            divisor = _divisor(reduction, tf.broadcast_to(weights, shape))
            loss = tf.math.divide_no_nan(loss, divisor, name="value")
    loss = tf.cast(loss, losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def along_batch(weights: Any, like: Any) -> tf.Tensor:
    """`weights` for the leading axes of `like`, with the further axes that broadcasting needs."""
    weights, like = tf.convert_to_tensor(weights), tf.convert_to_tensor(like)
    missing = tf.ones([tf.rank(like) - tf.rank(weights)], tf.int32)
    return tf.reshape(weights, tf.concat([tf.shape(weights), missing], 0))
