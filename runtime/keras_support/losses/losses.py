"""TF1's losses, over the global batch on any number of replicas.

A weighted loss is divided by the number of weights that are not zero; Keras would divide it by
the batch size. Each loss is also kept for `total_loss`. `scope` only names its ops.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import tensorflow as tf

from .._core import step
from .._core.rank_alignment import align_ranks
from .._core.weights import regularization_losses
from .._distribute import replicas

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
    this = step.running_step()
    if loss_collection and this is not None:
        step.collection(loss_collection).append(loss)


def get_losses(scope: None = None, loss_collection: str = LOSSES) -> list[tf.Tensor]:
    """The losses of this step so far."""
    if scope:
        raise ValueError("Losses have no names to choose by. Keep those of a scope in a list.")
    return list(step.collection(loss_collection))


def total_loss(add_regularization_losses: bool = True, name: str | None = None) -> tf.Tensor:
    penalties = regularization_losses() if add_regularization_losses else []
    return tf.add_n(get_losses() + penalties, name=name or "total_loss")


def _named(default: str) -> Callable[[Callable[P, tf.Tensor]], Callable[P, tf.Tensor]]:
    """Name a loss's ops as TF1 did, since its moving average is saved under that name."""

    def decorate(loss: Callable[P, tf.Tensor]) -> Callable[P, tf.Tensor]:
        @functools.wraps(loss)
        def named(*args: P.args, **options: P.kwargs) -> tf.Tensor:
            scope = options.get("scope")
            with tf.name_scope(scope if scope and isinstance(scope, str) else default):
                return loss(*args, **options)

        return named

    return decorate


def _floats(*values: Any) -> list[tf.Tensor]:
    if any(value is None for value in values):
        raise ValueError("A loss was given None. Labels are None while the model predicts.")
    tensors = [tf.cast(value, tf.float32) for value in values]
    tensors[0].shape.assert_is_compatible_with(tensors[-1].shape)
    return tensors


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
        parts = [tf.reduce_sum(loss)]
        if reduction != Reduction.SUM:
            parts.append(_divisor(reduction, tf.broadcast_to(weights, tf.shape(loss))))
        # A single number is a mean over this replica's examples already.
        combine = replicas.mean_over_replicas if loss.shape == () else replicas.sum_over_replicas
        totals = tf.unstack(combine(tf.stack(parts))) if this and this.global_batch else parts
        loss = totals[0] if len(parts) == 1 else tf.math.divide_no_nan(*totals, name="value")
    loss = tf.cast(loss, losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def along_batch(weights: Any, like: Any) -> tf.Tensor:
    """`weights` for the leading axes of `like`, with the further axes that broadcasting needs."""
    weights, like = tf.convert_to_tensor(weights), tf.convert_to_tensor(like)
    missing = tf.ones([tf.rank(like) - tf.rank(weights)], tf.int32)
    return tf.reshape(weights, tf.concat([tf.shape(weights), missing], 0))


@_named("absolute_difference")
def absolute_difference(
    labels: Any, predictions: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """As in the others, further arguments are those of `weighted_loss`."""
    labels, predictions = _floats(labels, predictions)
    return weighted_loss(tf.abs(predictions - labels), weights, *args, **options)


@_named("mean_squared_error")
def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    labels, predictions = _floats(labels, predictions)
    return weighted_loss(tf.math.squared_difference(predictions, labels), weights, *args, **options)


@_named("huber_loss")
def huber_loss(
    labels: Any, predictions: Any, weights: Any = 1.0, delta: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    labels, predictions = _floats(labels, predictions)
    error = tf.abs(predictions - labels)
    near = tf.minimum(error, delta)
    return weighted_loss(0.5 * tf.square(near) + delta * (error - near), weights, *args, **options)


@_named("hinge_loss")
def hinge_loss(
    labels: Any, logits: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    labels, logits = _floats(labels, logits)
    return weighted_loss(tf.nn.relu(1 - (2 * labels - 1) * logits), weights, *args, **options)


@_named("log_loss")
def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    *args: Any,
    **options: Any,
) -> tf.Tensor:
    """Adds `epsilon` inside the logarithms, where Keras clips."""
    labels, predictions = _floats(labels, predictions)
    losses = -labels * tf.math.log(predictions + epsilon)
    losses -= (1 - labels) * tf.math.log(1 - predictions + epsilon)
    return weighted_loss(losses, weights, *args, **options)


@_named("cosine_distance_loss")
def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    *args: Any,
    dim: int | None = None,
    **options: Any,
) -> tf.Tensor:
    """Both must have unit length already."""
    if axis is None and dim is None:
        raise ValueError("cosine_distance needs the axis along which the vectors lie.")
    labels, predictions = _floats(labels, predictions)
    cosines = tf.reduce_sum(predictions * labels, dim if axis is None else axis, keepdims=True)
    return weighted_loss(1 - cosines, weights, *args, **options)


@_named("sigmoid_cross_entropy_loss")
def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **options: Any,
) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return weighted_loss(losses, weights, *args, **options)


@_named("softmax_cross_entropy_loss")
def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **options: Any,
) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(onehot_labels, logits.dtype)
    if label_smoothing > 0:
        classes = tf.cast(tf.shape(labels)[-1], logits.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return weighted_loss(losses, weights, *args, **options)


@_named("sparse_softmax_cross_entropy_loss")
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


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
) -> tf.Tensor:
    """Compares the differences within each example, and sums over the batch."""
    labels, predictions = _floats(labels, predictions)
    errors, weights = predictions - labels, tf.cast(weights, tf.float32)

    def per_example(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(values, tf.range(1, tf.rank(errors)), keepdims=True)

    count = per_example(tf.broadcast_to(tf.sign(tf.abs(weights)), tf.shape(errors)))
    squares = per_example(tf.square(errors))
    squares -= tf.math.divide_no_nan(tf.square(per_example(errors)), count)
    variances = tf.math.divide_no_nan(squares, tf.maximum(count - 1, 0))
    loss = replicas.sum_over_replicas(tf.reduce_sum(2 * variances * weights))
    add_loss(loss, loss_collection)
    return loss
