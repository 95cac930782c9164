"""TF1's lookups. The stock sparse ones copy the whole table in every step.

Where TF1 split a table into shards, it dealt ids to them in turn. A checkpoint holds the shards one
after another, so that is how the table's rows lie.
"""

from typing import Any

import tensorflow as tf

from .._core import placement, step
from .._core.stored_shards import check_shards
from .._distribute.row_blocks import by_example


def _shard_count(params: Any) -> int:
    if isinstance(params, list | tuple):
        return len(params)
    this = step.running_step()
    for variable, partitioner in this.collected.get("partitioned", []) if this else []:
        if variable is params and partitioner is not None:
            return int(partitioner(shape=variable.shape, dtype=variable.dtype)[0])
    return 1


def _rows(params: Any, ids: Any, partition_strategy: str) -> Any:
    """Where the rows of `ids` lie. A negative id stays as it is."""
    shards, this = _shard_count(params), step.running_step()
    if this is not None and partition_strategy == "mod" and isinstance(params, tf.Variable):
        params.dealt_to = shards  # A saver checks it against what it restores later.
        restored = this.model.checkpoint and this.model.checkpoint.origin_of(params)
        check_shards(params, *(restored or getattr(params, "started_from", [None])))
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
    """The rows of a table for these ids, also if TF1 kept it in shards."""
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
    """Combines the vectors of each example's ids, reading only those rows."""
    ids = _rows(params, sp_ids, partition_strategy)

    def looked_up(ids: Any, weights: Any, table: Any) -> tf.Tensor:
        vectors, places = _distinct_vectors(table, ids.values, max_norm)
        options = {"name": name, "allow_fast_lookup": True}
        found = tf.nn.embedding_lookup_sparse(
            vectors, ids.with_values(places), weights, combiner, **options
        )
        this = step.running_step()
        if this is None or this.replicas == 1 or not isinstance(ids, tf.SparseTensor):
            return found
        # It leaves out the last examples if they are empty, which a replica's may be.
        missing = tf.shape(ids)[0] - tf.shape(found)[0]
        return tf.pad(found, [[0, missing], *[[0, 0]] * (found.shape.rank - 1)])

    return by_example(looked_up, ids, sp_weights, params, axes=[0, 0, None])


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
    """Leaves out negative ids. An example with no others gets `default_id`'s vector, or zeros."""
    if combiner not in ("sum", "mean", "sqrtn", None):
        raise ValueError(f"The combiner is sum, mean or sqrtn, not {combiner!r}.")
    ids, weights = (
        x.to_sparse() if isinstance(x, tf.RaggedTensor) else x for x in (sparse_ids, sparse_weights)
    )
    ids = ids.with_values(_rows(embedding_weights, ids.values, partition_strategy))
    default = (
        None if default_id is None else _rows(embedding_weights, default_id, partition_strategy)
    )

    def looked_up(ids: Any, weights: Any, table: Any, default: Any) -> tf.Tensor:
        return _safe_lookup(ids, weights, table, default, combiner, name, max_norm)

    return by_example(looked_up, ids, weights, embedding_weights, default, axes=[0, 0, None, None])


def _safe_lookup(
    ids: tf.SparseTensor,
    weights: Any,
    table: Any,
    default_id: Any,
    combiner: str | None,
    name: str | None,
    max_norm: Any,
) -> tf.Tensor:
    outer = ids.dense_shape[:-1]
    strides, count = tf.math.cumprod(outer, exclusive=True, reverse=True), tf.reduce_prod(outer)
    valid = ids.values >= 0
    if weights is not None and combiner != "sum":
        valid &= weights.values > 0
    kept = tf.reshape(tf.where(valid), [-1])
    with placement.on_host(placement.is_host(ids.indices.device)):  # So that less is sent.
        examples = tf.reduce_sum(ids.indices[:, :-1] * strides, 1)
    examples = tf.gather(examples, kept)
    sizes = tf.math.unsorted_segment_sum(tf.ones_like(examples, tf.float32), examples, count)
    # TF1 looked up the default for an empty example even to discard it, so optimizers visit it.
    empty = tf.reshape(tf.where(sizes == 0), [-1])
    defaults = tf.fill(tf.shape(empty), tf.cast(0 if default_id is None else default_id, ids.dtype))
    wanted = tf.concat([tf.gather(ids.values, kept), defaults], 0)
    vectors, places = _distinct_vectors(table, wanted, max_norm)
    amounts = tf.ones_like(kept) if weights is None else tf.gather(weights.values, kept)
    filler = tf.fill(tf.shape(empty), tf.cast(default_id is not None, amounts.dtype))
    amounts = tf.cast(tf.concat([amounts, filler], 0), vectors.dtype)
    combined = _combined(vectors, places, amounts, tf.concat([examples, empty], 0), count, combiner)
    result = tf.reshape(combined, tf.concat([outer, tf.shape(vectors, tf.int64)[1:]], 0), name)
    if ids.shape.rank:
        result.set_shape([None] * (ids.shape.rank - 1) + vectors.shape[1:])
    return result


def _distinct_vectors(params: Any, ids: tf.Tensor, max_norm: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The vector of each distinct id, and the place of each id among those."""
    distinct, places = tf.unique(ids, tf.int64)  # A GPU would send int32 to the host.
    return tf.nn.embedding_lookup(params, distinct, max_norm), places


def _combined(
    vectors: tf.Tensor, places: Any, amounts: Any, examples: Any, count: Any, combiner: str | None
) -> tf.Tensor:
    amounts = tf.reshape(amounts, [-1] + [1] * (vectors.shape.rank - 1))
    total = tf.math.unsorted_segment_sum(tf.gather(vectors, places) * amounts, examples, count)
    if combiner == "sum":
        return total
    if combiner == "sqrtn":
        squares = tf.math.unsorted_segment_sum(tf.square(amounts), examples, count)
        return total / tf.sqrt(tf.where(squares > 0, squares, tf.ones_like(squares)))
    return tf.math.divide_no_nan(total, tf.math.unsorted_segment_sum(amounts, examples, count))
