"""How far predictions lie from labels. Further arguments are those of `weighted_loss`."""

from typing import Any

import tensorflow as tf

from .losses import LOSSES, add_loss, named_ops, weighted_loss


def _floats(*values: Any) -> list[tf.Tensor]:
    if any(value is None for value in values):
        raise ValueError("A loss was given None. Labels are None while the model predicts.")
    tensors = [tf.cast(value, tf.float32) for value in values]
    tensors[0].shape.assert_is_compatible_with(tensors[-1].shape)
    return tensors


@named_ops("absolute_difference")
def absolute_difference(
    labels: Any, predictions: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """The absolute error of each element."""
    labels, predictions = _floats(labels, predictions)
    return weighted_loss(tf.abs(predictions - labels), weights, *args, **options)


@named_ops("mean_squared_error")
def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """The squared error of each element."""
    labels, predictions = _floats(labels, predictions)
    return weighted_loss(tf.math.squared_difference(predictions, labels), weights, *args, **options)


@named_ops("huber_loss")
def huber_loss(
    labels: Any, predictions: Any, weights: Any = 1.0, delta: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """Squared within `delta` of the label, and linear beyond."""
    labels, predictions = _floats(labels, predictions)
    error = tf.abs(predictions - labels)
    near = tf.minimum(error, delta)
    return weighted_loss(0.5 * tf.square(near) + delta * (error - near), weights, *args, **options)


@named_ops("hinge_loss")
def hinge_loss(
    labels: Any, logits: Any, weights: Any = 1.0, *args: Any, **options: Any
) -> tf.Tensor:
    """For labels of 0 and 1."""
    labels, logits = _floats(labels, logits)
    return weighted_loss(tf.nn.relu(1 - (2 * labels - 1) * logits), weights, *args, **options)


@named_ops("log_loss")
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


@named_ops("cosine_distance_loss")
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
    loss = tf.reduce_sum(2 * variances * weights)
    add_loss(loss, loss_collection)
    return loss
