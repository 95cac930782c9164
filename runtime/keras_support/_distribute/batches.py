"""Dividing batches between replicas, and taking them apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .._core import cluster
from . import deferred_maps, dense_all_reduce


class ReplicaBatches(NamedTuple):
    """The input of one step as ready-made batches, of which the first `filled` are real."""

    parts: tuple[Any, ...]
    filled: tf.Tensor


class ShardBatches(ReplicaBatches):
    """As `ReplicaBatches`, for one worker's replicas alone."""


class WorkerRows(NamedTuple):
    """The part of a global batch of `total` examples that this worker's replicas need."""

    rows: Any
    total: tf.Tensor
    raw: Any = None  # The whole batch, undecoded, for the workers to compare.


def _first_rows(batch: Any) -> Any:
    """The tensor that tells the batch size: a label if there is one."""
    parts = reversed(batch) if isinstance(batch, tuple) else [batch]
    tensors = [x for part in parts for x in tf.nest.flatten(part) if _has_rows(x)]
    if not tensors:
        raise ValueError("The training input holds only scalars. Batch it.")
    return next((x for x in tensors if _static_rows(x) is None), tensors[0])


def _has_rows(x: Any) -> bool:
    return hasattr(x, "shape") and x.shape.rank != 0


def _static_rows(x: Any) -> int | None:
    return x.shape[0] if x.shape.rank else None


def _rows(x: Any) -> tf.Tensor:
    return tf.cast(x.nrows(), tf.int32) if isinstance(x, tf.RaggedTensor) else tf.shape(x)[0]


def own_rows(
    dataset: tf.data.Dataset, strategy: tf.distribute.Strategy, beside_whole: bool = False
) -> tf.data.Dataset:
    """Cut this worker's rows out of each global batch before they are decoded, if that is sound.

    With `beside_whole` they are paired with the decoded batch, to be checked against it.
    """
    workers, replicas = cluster.worker_count(strategy), strategy.num_replicas_in_sync
    specs = tf.nest.flatten(dataset.element_spec)
    if workers == 1 or isinstance(dataset.element_spec, ReplicaBatches):
        return dataset
    undecoded = deferred_maps.undecoded(dataset)
    if not undecoded.works_by_row or any(isinstance(x, tf.RaggedTensorSpec) for x in specs):
        return dataset
    fixed = _static_rows(_first_rows(dataset.element_spec))
    own_size = fixed // workers if fixed is not None and fixed % replicas == 0 else None

    def declared(x: Any) -> Any:
        if own_size and isinstance(x, tf.Tensor):
            return tf.ensure_shape(x, [own_size, *x.shape[1:]])
        return x

    def decode(*raw: Any) -> Any:
        batch = raw if type(undecoded.raw.element_spec) is tuple else raw[0]
        total = _rows(_first_rows(batch))
        most = _ceiling(total, replicas) * (replicas // workers)
        start, size = _span(total, most, cluster.worker_index(strategy))
        own = tf.nest.map_structure(lambda x: _cut(x, start, tf.maximum(size, 1)), batch)
        rows = undecoded.decoded(own).get_single_element()
        share = WorkerRows(tf.nest.map_structure(declared, rows), total)
        if beside_whole:
            return share, undecoded.decoded(batch).get_single_element()
        return share._replace(raw=batch)

    decoded = undecoded.raw.map(tf.autograph.experimental.do_not_convert(decode))
    unfused = tf.data.Options()  # Inside a function, these fail on a map that uses a table.
    unfused.experimental_optimization.map_and_batch_fusion = False
    unfused.experimental_optimization.map_fusion = False
    return decoded.prefetch(2).with_options(dataset.options().merge(unfused))


def _ceiling(total: tf.Tensor, parts: int) -> tf.Tensor:
    return (total + parts - 1) // parts


def _span(total: tf.Tensor, most: tf.Tensor, index: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The start and size of a part, if each has `most` rows while there are any. Empty: 0, 0."""
    size = tf.clip_by_value(total - index * most, 0, most)
    return tf.where(size > 0, index * most, 0), size


def _cut(x: Any, start: tf.Tensor, size: tf.Tensor) -> Any:
    if not isinstance(x, tf.SparseTensor):
        return x if x is None else x[start : start + size]
    begin = tf.pad([start], [[0, tf.size(x.dense_shape) - 1]])
    extent = tf.concat([[size], tf.shape(x)[1:]], 0)
    return tf.sparse.slice(x, tf.cast(begin, tf.int64), tf.cast(extent, tf.int64))


def replica_rows(x: Any, start: tf.Tensor, size: tf.Tensor) -> Any:
    """The running replica's rows of a step's input, which its GPU may have been sent already."""
    rows = _cut(x, start, size)
    if not hasattr(x, "own_rows"):
        return rows
    index = tf.distribute.get_replica_context().replica_id_in_sync_group
    sent = x.own_rows[int(tf.get_static_value(index))]
    sent.on_host = rows
    return sent


def _widened(batch: Any) -> Any:
    """Give sparse tensors the width that they have in the global batch: that of its longest row."""
    flat, context = tf.nest.flatten(batch), tf.distribute.get_replica_context()
    places = [index for index, x in enumerate(flat) if isinstance(x, tf.SparseTensor)]
    if not places:
        return batch
    own = [flat[index].dense_shape[1:] for index in places]
    position = tf.one_hot(context.replica_id_in_sync_group, context.num_replicas_in_sync, 1, 0)
    placed = [tf.cast(position[:, None], tf.int64) * width for width in own]
    for index, widths in zip(places, dense_all_reduce.totals(placed), strict=True):
        x = flat[index]
        shape = tf.concat([x.dense_shape[:1], tf.reduce_max(widths, 0)], 0)
        flat[index] = tf.SparseTensor(x.indices, x.values, shape)
        flat[index].set_shape(x.shape)
    return tf.nest.pack_sequence_as(batch, flat)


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
        return part, tf.cast(size / dense_all_reduce.totals([size])[0], tf.float32)

    sharers, total = replicas, None
    if isinstance(batch, WorkerRows):
        sharers = len(context.strategy.extended.worker_devices)
        batch, total = _widened(batch.rows), batch.total
    first = _first_rows(batch)
    present, fixed = _rows(first), _static_rows(first)
    total = present if total is None else total
    most = _ceiling(total, replicas)
    size = _span(total, most, index)[1]
    start = tf.where(size > 0, index % sharers * most, 0)
    rows = fixed // sharers if fixed is not None and fixed % sharers == 0 else None

    def cut(x: Any) -> Any:
        # A size of its own marks something that is no batch, such as an adjacency matrix.
        if not _has_rows(x) or _static_rows(x) not in (None, fixed):
            return x
        tf.debugging.assert_equal(_rows(x), present, _UNEVEN)
        part = replica_rows(x, start, tf.maximum(size, 1))
        if x.shape.rank and not isinstance(x, tf.RaggedTensor):
            part.set_shape([rows, *x.shape[1:]])
        return part

    part = batch if sharers == 1 else tf.nest.map_structure(cut, batch)
    return part, tf.cast(size / total, tf.float32)


_UNEVEN = (
    "The tensors of a batch differ in their first dimension, so it cannot be divided. Batch by "
    "the per-replica size and pass the dataset through keras_support.replica_batches."
)


def examples(columns: Any) -> Iterator[Any]:
    """Turn the predictions for a batch, an array or a dict of them, into one per example."""
    if not isinstance(columns, dict):
        return (row for row in columns)
    sizes = {name: np.shape(column)[:1] for name, column in columns.items()}
    if len(set(sizes.values())) > 1 or () in sizes.values():
        raise ValueError(f"Predictions must share their first dimension, but have {sizes}.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
