"""Helpers that programs took from inside TensorFlow, where they have no public twin."""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.rank_alignment import rank_gap


def remove_squeezable_dimensions(
    labels: Any, predictions: Any, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Drop a last axis of size 1 from whichever has one axis more than is expected."""
    labels, predictions = tf.convert_to_tensor(labels), tf.convert_to_tensor(predictions)
    extra = rank_gap(labels, predictions) - expected_rank_diff
    return _squeezed_if(extra, -1, labels), _squeezed_if(extra, 1, predictions)


def _squeezed_if(extra: Any, wanted: int, x: tf.Tensor) -> tf.Tensor:
    if x.shape.rank == 0 or (x.shape.rank and x.shape[-1] not in (None, 1)):
        return x
    if tf.is_tensor(extra):
        return tf.cond(tf.equal(extra, wanted), lambda: tf.squeeze(x, [-1]), lambda: x, "squeeze")
    return tf.squeeze(x, [-1]) if extra == wanted else x


def assert_broadcastable(weights: Any, values: Any) -> Any:
    """Weights are a scalar, or have the rank of `values` with each axis equal or of size 1."""
    weights, values = tf.convert_to_tensor(weights), tf.convert_to_tensor(values)
    if weights.shape.rank == 0:
        return tf.no_op()
    message = f"Weights of shape {weights.shape} do not fit values of shape {values.shape}."
    ranks = weights.shape.rank, values.shape.rank
    if None not in ranks and ranks[0] != ranks[1]:
        raise ValueError(message)
    own, full = tf.shape(weights), tf.shape(values)
    fits = tf.cond(
        tf.equal(tf.size(own), tf.size(full)),
        lambda: tf.reduce_all(tf.equal(own, full) | tf.equal(own, 1)),
        lambda: tf.equal(tf.size(own), 0),
        name="fits",
    )
    return tf.group([tf.debugging.Assert(fits, [message]) or []])


def broadcast_weights(weights: Any, values: Any) -> tf.Tensor:
    """`weights` in the shape of `values`, after `assert_broadcastable`."""
    values = tf.convert_to_tensor(values)
    weights = tf.convert_to_tensor(weights, values.dtype)
    with tf.control_dependencies([assert_broadcastable(weights, values)]):
        return weights * tf.ones_like(values)


def reduced_shape(input_shape: Any, axes: Any) -> tf.Tensor:
    """The shape after a reduction over `axes` that keeps them."""
    shape = tf.cast(input_shape, tf.int32)
    axes = tf.reshape(tf.cast(axes, tf.int32), [-1, 1]) % tf.size(shape)
    return tf.where(tf.reduce_any(tf.equal(tf.range(tf.size(shape)), axes), 0), 1, shape)


def conv_output_length(
    input_length: int | None, filter_size: int, padding: str, stride: int, dilation: int = 1
) -> int | None:
    """The length of a convolution's output along one axis."""
    if input_length is None:
        return None
    reach = (filter_size - 1) * dilation
    return -(-(input_length + {"same": 0, "valid": -reach, "full": reach}[padding]) // stride)


def assert_like_cell(cell_name: str, cell: Any) -> None:
    """Raise an error unless `cell` can be called, and has the sizes of a recurrent cell."""
    if not (callable(cell) and {"output_size", "state_size"} <= set(dir(cell))):
        raise TypeError(f"{cell_name} is no recurrent cell: {cell!r}")


def fn_args(fn: Callable[..., Any]) -> tuple[str, ...]:
    """The parameters that a caller may still pass by position."""
    given = getattr(fn, "keywords", None) or {}
    if given:
        rest = fn_args(fn.func)[len(fn.args) :]  # type: ignore[attr-defined]
        return tuple(name for name in rest if name not in given)
    every = inspect.signature(fn).parameters.values()
    return tuple(each.name for each in every if each.kind <= each.POSITIONAL_OR_KEYWORD)


def data_files(data_sources: Any) -> list[str]:
    """The files that a path, a pattern or a list of them stands for."""
    files: list[str] = []
    for source in tf.nest.flatten(data_sources):
        files += sorted(tf.io.gfile.glob(source)) if set(source) & set("*?[") else [source]
    if not files:
        raise ValueError(f"No data files match {data_sources}.")
    return files
