"""Datasets made from arrays and data frames."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import hooks
from .._core.cluster import shared_seed


def _column(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind in "OU":
        text = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
        return np.array(text, dtype=object).reshape(array.shape)
    return array


def _columns(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _column(values) for name, values in data.items()}
    return _column(data)


def array_dataset(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool = False,
) -> tf.data.Dataset:
    """Batches of NumPy arrays. A batch may span two epochs; `num_epochs=None` never ends."""
    if isinstance(x, dict):
        x = dict(sorted(x.items()))  # The order in which TF1 gave them to the model.
    if isinstance(y, dict):
        y = dict(sorted(y.items()))
    return _batched(
        _columns(x), None if y is None else _columns(y), batch_size, num_epochs, shuffle
    )


def frame_dataset(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool = False,
) -> tf.data.Dataset:
    """Batches of a pandas data frame, as a dict of its columns, and of a series or frame `y`."""
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("The features and the labels must have the same index.")
    if y is not None:
        y = _columns(dict(y.items()) if hasattr(y, "columns") else y)
    return _batched(_columns(dict(x.items())), y, batch_size, num_epochs, shuffle)


def learn_dataset(
    x: Any, y: Any = None, batch_size: int | None = None, training: bool = False
) -> tf.data.Dataset:
    """Batches of the arrays that a model of `contrib.learn` was given, or all rows as one.

    Training shuffles and never ends. Each epoch ends in a short batch of the rows that are left.
    """
    if isinstance(x, Iterator):
        raise TypeError("The features are an iterator. Pass arrays, or a tf.data.Dataset.")
    if hasattr(x, "columns"):
        x = x.to_numpy(float)
    x = tf.nest.map_structure(lambda rows: rows[:, None] if rows.ndim == 1 else rows, _columns(x))
    if y is not None:
        y = tf.nest.map_structure(
            lambda rows: rows[:, 0] if rows.shape[1:2] == (1,) else rows, _columns(y)
        )
    count, rows_at = _rows(x, y)
    size = batch_size or count
    batches = _indices(count, training and size < count).batch(size)
    return (batches.repeat() if training else batches).map(rows_at)


def _batched(
    x: Any, y: Any, batch_size: int, num_epochs: int | None, shuffle: bool
) -> tf.data.Dataset:
    count, rows_at = _rows(x, y)
    return _indices(count, shuffle).repeat(num_epochs).batch(batch_size).map(rows_at)


def _rows(x: Any, y: Any) -> tuple[int, Callable[[tf.Tensor], Any]]:
    """Their number, and what gathers a batch, which is several times faster than slicing each."""
    data = x if y is None else (x, y)
    sizes = {len(column) for column in tf.nest.flatten(data)}
    if len(sizes) != 1:
        raise ValueError(f"All arrays must have the same length, but have {sorted(sizes)}.")
    tensors = tf.nest.map_structure(tf.constant, data)
    return sizes.pop(), lambda rows: tf.nest.map_structure(lambda x: tf.gather(x, rows), tensors)


def _indices(count: int, shuffle: bool) -> tf.data.Dataset:
    indices = tf.data.Dataset.range(count)
    if shuffle and hooks.observer.shuffles_arrays():
        return indices.shuffle(max(count, 1), seed=shared_seed())
    return indices


def in_scope(strategy: tf.distribute.Strategy, make: Callable[[], Any]) -> tf.data.Dataset:
    """Make training input where `replicas_in_scope` counts the replicas."""
    with strategy.scope():
        return make()


def map_batches(dataset: tf.data.Dataset, function: Callable[[Any], Any]) -> tf.data.Dataset:
    """`dataset.map`, but a batch that is a tuple is passed whole."""
    whole = type(dataset.element_spec) is tuple
    return dataset.map(lambda *parts: function(parts if whole else parts[0]))
