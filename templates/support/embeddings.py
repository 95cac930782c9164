"""Lookups in a table that TF1 had split into shards, and had dealt ids to in turn.

A checkpoint holds the shards one after another, so that is how the table's rows lie.
"""

from typing import Any

import tensorflow as tf

from . import step


def _shard_count(params: Any) -> int:
    if isinstance(params, list | tuple):
        return len(params)
    this = step.running_step()
    for variable, partitioner in this.collected.get("partitioned", []) if this else []:
        if variable is params:
            return int(partitioner(shape=variable.shape, dtype=variable.dtype)[0])
    return 1


def _rows(params: Any, ids: Any, partition_strategy: str) -> Any:
    """Where the rows of `ids` lie. A negative id stays as it is."""
    shards = _shard_count(params)
    if shards == 1 or partition_strategy != "mod":
        return ids
    if isinstance(ids, tf.SparseTensor | tf.RaggedTensor):
        return ids.with_values(_rows(params, ids.values, partition_strategy))
    ids = tf.convert_to_tensor(ids)
    total = sum(each.shape[0] for each in tf.nest.flatten(params))
    shard = ids % shards
    start = shard * (total // shards) + tf.minimum(shard, total % shards)
    return tf.where((ids < 0) | (ids >= total), ids, start + ids // shards)


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Any:
    return tf.nn.embedding_lookup(params, _rows(params, ids, partition_strategy), max_norm, name)


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> tf.Tensor:
    rows = _rows(params, sp_ids, partition_strategy)
    return tf.nn.embedding_lookup_sparse(params, rows, sp_weights, combiner, max_norm, name)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> tf.Tensor:
    rows = _rows(embedding_weights, sparse_ids, partition_strategy)
    if default_id is not None:
        with tf.init_scope():
            default_id = int(_rows(embedding_weights, default_id, partition_strategy))
    return tf.nn.safe_embedding_lookup_sparse(
        embedding_weights, rows, sparse_weights, combiner, default_id, max_norm, name
    )
