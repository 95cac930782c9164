"""Columns that give a fixed number of floats for each example, or for each of its time steps."""

import abc
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from ..embeddings import embedding_lookup_sparse, safe_embedding_lookup_sparse
from .base import Column, Features, as_shape, read, without
from .categorical import CategoricalColumn, SequenceCategoricalColumn


class DenseColumn(Column):
    """A column that gives `width` floats for each example."""

    @property
    @abc.abstractmethod
    def width(self) -> int: ...

    @abc.abstractmethod
    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        """The column's numbers. Only an embedding needs `table`."""

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self.width])

    @property
    def is_sequence(self) -> bool:
        return False

    def lengths(self, features: Features) -> tf.Tensor:
        raise ValueError(f"{self.name} is no sequence column.")


def _lengths(steps: tf.SparseTensor) -> tf.Tensor:
    """How far along its second axis each example has values."""
    examples, times = steps.indices[:, 0], steps.indices[:, 1]
    return tf.maximum(tf.math.unsorted_segment_max(times + 1, examples, steps.dense_shape[0]), 0)


@dataclass(frozen=True)
class _Numbers(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any
    dtype: tf.DType
    normalizer_fn: Callable[[Any], Any] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self.shape)

    def _normalized(self, features: Features) -> Any:
        value = read(features, self.key)
        return value if self.normalizer_fn is None else self.normalizer_fn(value)


class NumericColumn(_Numbers):
    """What `numeric_column` returns."""

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        if isinstance(features.get(self.key), tf.SparseTensor):
            raise ValueError(f"The numeric column {self.key} needs a dense feature.")
        return tf.cast(self._normalized(features), tf.float32)


class SequenceNumericColumn(_Numbers):
    """What `sequence_numeric_column` returns."""

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.VarLenFeature(self.dtype)}

    @property
    def is_sequence(self) -> bool:
        return True

    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        steps = self._normalized(features)
        dense = tf.sparse.to_dense(steps, tf.cast(self.default_value, steps.dtype))
        return tf.reshape(dense, [tf.shape(dense)[0], -1, self.width])

    def lengths(self, features: Features) -> tf.Tensor:
        steps = self._normalized(features)
        per_step = self.width if steps.shape.rank == 2 else 1
        return (_lengths(steps) + per_step - 1) // per_step


@dataclass(frozen=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    """What `bucketized_column` returns."""

    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source_column.parse_example_spec

    @property
    def width(self) -> int:
        return self.source_column.width * (len(self.boundaries) + 1)

    @property
    def num_buckets(self) -> int:
        return self.width

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    def _buckets(self, features: Features) -> tf.Tensor:
        values = tf.reshape(self.source_column.values(features), [-1, self.source_column.width])
        return tf.cast(tf.raw_ops.Bucketize(input=values, boundaries=self.boundaries), tf.int64)

    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        return tf.one_hot(self._buckets(features), len(self.boundaries) + 1)

    def ids(self, features: Features) -> tf.SparseTensor:
        """Each element of the source has its own range of ids."""
        starts = tf.range(0, self.width, len(self.boundaries) + 1, tf.int64)
        return without(self._buckets(features) + starts, -1)


@dataclass(frozen=True)
class _FromIds(DenseColumn):
    categorical_column: CategoricalColumn

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.categorical_column, SequenceCategoricalColumn)

    def lengths(self, features: Features) -> tf.Tensor:
        return _lengths(self.categorical_column.ids(features))


class IndicatorColumn(_FromIds):
    """Counts each id, or sums its weights."""

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([1, self.width])

    @property
    def width(self) -> int:
        return self.categorical_column.num_buckets

    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        ids = self.categorical_column.ids(features)
        weights = self.categorical_column.id_weights(features)
        amounts = tf.ones_like(ids.values, tf.float32) if weights is None else weights.values
        known = (ids.values >= 0) & (ids.values < self.width)
        places = tf.concat([ids.indices[:, :-1], ids.values[:, None]], 1)
        shape = tf.concat([ids.dense_shape[:-1], [self.width]], 0)
        kept = tf.where(known)[:, 0]
        return tf.scatter_nd(tf.gather(places, kept), tf.gather(amounts, kept), shape)


@dataclass(frozen=True)
class EmbeddingColumn(_FromIds):
    """Combines the vectors of an example's known ids. With none, it gives zeros."""

    dimension: int
    combiner: str = "mean"
    initializer: Any = None
    ckpt_to_load_from: str | None = None
    tensor_name_in_ckpt: str | None = None
    max_norm: float | None = None
    trainable: bool = True
    use_safe_embedding_lookup: bool = True

    def __post_init__(self) -> None:
        if self.dimension < 1:
            raise ValueError(f"The dimension of {self.name} must be positive.")
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError(f"Give {self.name} both ckpt_to_load_from and tensor_name_in_ckpt.")

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_embedding"

    @property
    def table_name(self) -> str:
        return "embedding_weights"

    @property
    def width(self) -> int:
        return int(self.dimension)

    def values(self, features: Features, table: tf.Variable | None = None) -> tf.Tensor:
        safe = self.use_safe_embedding_lookup or self.is_sequence
        lookup = safe_embedding_lookup_sparse if safe else embedding_lookup_sparse
        source = self.categorical_column
        ids, weights = source.ids(features), source.id_weights(features)
        return lookup(table, ids, weights, combiner=self.combiner or "mean", max_norm=self.max_norm)


@dataclass(eq=False)
class SharedTable:
    """Names the one table of several columns."""

    name: str
    under_layer: bool  # Checkpoints have it under the first layer that uses it.
    made: list[Any] = field(default_factory=list)  # Used by models of stock Keras.


@dataclass(frozen=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    """One of the columns that `shared_embedding_columns` returns."""

    table: SharedTable = field(kw_only=True)

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_shared_embedding"

    @property
    def shared_embedding_collection_name(self) -> str:
        return self.table.name

    @property
    def scope_name(self) -> str:
        return self.table.name if self.table.under_layer else super().scope_name


def _nested(value: Any) -> Any:
    return tuple(map(_nested, value)) if isinstance(value, list) else value


def numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = None,
    dtype: Any = tf.float32,
    normalizer_fn: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> NumericColumn:
    """`default_value` and `dtype` matter only for parsing."""
    shape = as_shape(shape)
    if default_value is not None:
        default_value = _nested(np.broadcast_to(default_value, shape).tolist())
    return NumericColumn(key, shape, default_value, tf.as_dtype(dtype), normalizer_fn)


def sequence_numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: float = 0.0,
    dtype: Any = tf.float32,
    normalizer_fn: Callable[[tf.SparseTensor], tf.SparseTensor] | None = None,
) -> SequenceNumericColumn:
    """`default_value` pads the shorter sequences."""
    shape, dtype = as_shape(shape), tf.as_dtype(dtype)
    return SequenceNumericColumn(key, shape, default_value, dtype, normalizer_fn)


def bucketized_column(
    source_column: NumericColumn, boundaries: Iterable[float]
) -> BucketizedColumn:
    """A value that equals a boundary belongs to the bucket above it."""
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) > 1:
        raise ValueError(f"{source_column!r} is not a numeric column with one axis.")
    edges = tuple(map(float, boundaries))
    if not edges or any(low >= high for low, high in itertools.pairwise(edges)):
        raise ValueError(f"The boundaries of {source_column.name} must rise, but are {edges}.")
    return BucketizedColumn(source_column, edges)


def indicator_column(categorical_column: CategoricalColumn) -> IndicatorColumn:
    """A row for each example that counts its ids."""
    return IndicatorColumn(categorical_column)


def embedding_column(
    categorical_column: CategoricalColumn, dimension: int, *args: Any, **kwargs: Any
) -> EmbeddingColumn:
    """The other arguments are the fields of `EmbeddingColumn`."""
    return EmbeddingColumn(categorical_column, dimension, *args, **kwargs)


def shared_embedding_columns(
    categorical_columns: Iterable[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> list[SharedEmbeddingColumn]:
    """Embedding columns with one table, in the order given."""
    sources = list(categorical_columns)
    if len({source.num_buckets for source in sources}) != 1:
        raise ValueError("Columns that share an embedding need the same number of buckets.")
    joined = "_".join([*sorted(source.name for source in sources), "shared_embedding"])
    table = SharedTable(shared_embedding_collection_name or joined, under_layer=True)
    return [
        SharedEmbeddingColumn(each, dimension, combiner, initializer, *args, table=table, **kwargs)
        for each in sources
    ]


def shared_embeddings(*args: Any, **kwargs: Any) -> list[SharedEmbeddingColumn]:
    """As `shared_embedding_columns`, but the table has the name that TensorFlow 2 gave it."""
    columns = shared_embedding_columns(*args, **kwargs)
    columns[0].table.under_layer = False
    return columns
