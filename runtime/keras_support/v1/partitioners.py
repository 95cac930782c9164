"""Variables that TF1 split into shards. Each is whole now, with the shards' rows in a row."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

# From a variable's shape and dtype to the number of shards along each axis.
Partitioner = Callable[[tf.TensorShape, tf.DType], list[int]]


def _along(axis: int, count: Callable[[tf.TensorShape, tf.DType], int]) -> Partitioner:
    def partitioner(shape: tf.TensorShape, dtype: tf.DType) -> list[int]:
        shards = [1] * len(shape)
        shards[axis] = max(1, min(count(shape, dtype), shape[axis]))
        return shards

    return partitioner


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """Says that TF1 kept a variable in `num_shards` shards."""
    return _along(axis, lambda shape, dtype: num_shards)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, **_: Any
) -> Partitioner:
    """Says that TF1 kept a variable in shards of at least `min_slice_size` bytes."""

    def count(shape: tf.TensorShape, dtype: tf.DType) -> int:
        return min(max_partitions, math.ceil(shape.num_elements() * dtype.size / min_slice_size))

    return _along(axis, count)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: Any = None
) -> Partitioner:
    """Says that TF1 kept a variable in shards of at most `max_shard_bytes`."""

    def count(shape: tf.TensorShape, dtype: tf.DType) -> int:
        slice_bytes = shape.num_elements() // shape[axis] * dtype.size
        shards = math.ceil(shape[axis] / max(1, max_shard_bytes // slice_bytes))
        return int(min(shards, max_shards or shards))

    return _along(axis, count)
