"""Dividing batches between replicas, and taking them apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from . import cluster


class ReplicaBatches(NamedTuple):
    """The input of one step as ready-made batches, of which the first `filled` are real."""

    parts: tuple[Any, ...]
    filled: tf.Tensor


class ShardBatches(ReplicaBatches):
    """As `ReplicaBatches`, for one worker's replicas alone."""


def replica_batches(dataset: tf.data.Dataset, strategy: tf.distribute.Strategy) -> tf.data.Dataset:
    """Give each replica the next whole batch, for input whose batch size cannot be multiplied."""
    count = strategy.num_replicas_in_sync
    return dataset if count == 1 else _grouped(dataset, count, ReplicaBatches)


def sharded(dataset: tf.data.Dataset, strategy: tf.distribute.Strategy) -> tf.data.Dataset:
    """Mark per-replica batches that are this worker's own. Training ends with the first shard."""
    if strategy.num_replicas_in_sync == 1:
        return dataset
    kind = ShardBatches if cluster.worker_count(strategy) > 1 else ReplicaBatches
    return _grouped(dataset, len(strategy.extended.worker_devices), kind)


def _grouped(dataset: tf.data.Dataset, count: int, kind: type[ReplicaBatches]) -> tf.data.Dataset:
    if count == 1:
        return dataset.map(lambda *batch: kind((batch if len(batch) > 1 else batch[0],), 1))

    def group(_: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        padded = window.concatenate(window.take(1).repeat(count))
        parts = tuple(padded.skip(index).take(1).get_single_element() for index in range(count))
        return tf.data.Dataset.from_tensors(kind(parts, window.reduce(0, lambda n, _: n + 1)))

    return dataset.group_by_window(lambda *_: tf.constant(0, tf.int64), group, window_size=count)


def _first_rows(batch: Any) -> Any:
    """The tensor that tells the batch size: a label if there is one."""
    parts = reversed(batch) if isinstance(batch, tuple) else [batch]
    tensors = [x for part in parts for x in tf.nest.flatten(part) if _has_rows(x)]
    if not tensors:
        raise ValueError("The training input holds only scalars. Batch it.")
    return next((x for x in tensors if _static_rows(x) is None), tensors[0])


def _has_rows(x: Any) -> bool:
    return x is not None and x.shape.rank != 0


def _static_rows(x: Any) -> int | None:
    return x.shape[0] if x.shape.rank else None


def _rows(x: Any) -> tf.Tensor:
    return tf.cast(x.nrows(), tf.int32) if isinstance(x, tf.RaggedTensor) else tf.shape(x)[0]


def replica_part(batch: Any) -> tuple[Any, Any]:
    """This replica's examples of a step's input, and the fraction of it that they are.

    A replica that is left without examples gets the first one, as a fraction of zero, so that
    the model never sees an empty batch.
    """
    context = tf.distribute.get_replica_context()
    replicas, index = context.num_replicas_in_sync, context.replica_id_in_sync_group
    if replicas == 1:
        return batch, 1.0
    if isinstance(batch, ReplicaBatches):
        position = int(tf.get_static_value(index)) % len(batch.parts)
        part = batch.parts[position]
        size = tf.where(position < batch.filled, _rows(_first_rows(part)), 0)
        return part, tf.cast(size / context.all_reduce("SUM", size), tf.float32)

    first = _first_rows(batch)
    total, fixed = _rows(first), _static_rows(first)
    most = (total + replicas - 1) // replicas
    size = tf.clip_by_value(total - index * most, 0, most)
    start, taken = tf.where(size > 0, index * most, 0), tf.maximum(size, 1)
    rows = fixed // replicas if fixed is not None and fixed % replicas == 0 else None

    def cut(x: Any) -> Any:
        # A size of its own marks something that is no batch, such as an adjacency matrix.
        if not _has_rows(x) or _static_rows(x) not in (None, fixed):
            return x
        tf.debugging.assert_equal(_rows(x), total, _UNEVEN)
        if isinstance(x, tf.SparseTensor):
            begin = tf.pad([start], [[0, tf.size(x.dense_shape) - 1]])
            extent = tf.concat([[taken], tf.shape(x)[1:]], 0)
            part = tf.sparse.slice(x, tf.cast(begin, tf.int64), tf.cast(extent, tf.int64))
        else:
            part = x[start : start + taken]
        if x.shape.rank and not isinstance(x, tf.RaggedTensor):
            part.set_shape([rows, *x.shape[1:]])
        return part

    return tf.nest.map_structure(cut, batch), tf.cast(size / total, tf.float32)


_UNEVEN = (
    "The tensors of a batch differ in their first dimension, so it cannot be divided. Batch by "
    "the per-replica size and pass the dataset through keras_support.batches.replica_batches."
)


def examples(columns: Any) -> Iterator[Any]:
    """Turn the predictions for a batch, an array or a dict of them, into one per example."""
    if not isinstance(columns, dict):
        return (row for row in columns)
    sizes = {name: np.shape(column)[:1] for name, column in columns.items()}
    if len(set(sizes.values())) > 1 or () in sizes.values():
        raise ValueError(f"Predictions must share their first dimension, but have {sizes}.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
