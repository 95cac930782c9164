"""Columns that give floats."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..columns import dense
from ..columns.base import Features, read
from .sparse import ContribColumn, SparseColumn, at_rank


class RealValuedColumn(ContribColumn, dense.NumericColumn):
    """What `real_valued_column` returns."""

    @property
    def description(self) -> str:
        return f"_RealValuedColumn(column_name={self.key}, dimension={self.width})"

    @property
    def column_name(self) -> str:
        return self.key

    @property
    def dimension(self) -> int:
        return self.width

    def _normalized(self, features: Features) -> Any:
        """The normalizer sees the feature as it is, without a second axis."""
        if self.normalizer_fn is None:
            return read(features, self.key)
        value = self.normalizer_fn(tf.convert_to_tensor(features[self.key]))
        return read({self.key: value}, self.key)


class BucketizedColumn(ContribColumn, dense.BucketizedColumn):
    """What `bucketized_column` returns."""

    combiner = "sum"

    @property
    def description(self) -> str:
        name, width = self.source_column.name, self.source_column.width
        source = f"_RealValuedColumn(column_name={name!r}, dimension={width})"
        return f"_BucketizedColumn(source_column={source}, boundaries={self.boundaries})"

    @property
    def length(self) -> int:
        return len(self.boundaries) + 1


class OneHotColumn(ContribColumn, dense.IndicatorColumn):
    """What `one_hot_column` returns."""

    categorical_column: Any

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_one_hot"

    @property
    def description(self) -> str:
        return f"_OneHotColumn(sparse_id_column={self.categorical_column.description})"

    @property
    def length(self) -> int:
        return self.width


class EmbeddingColumn(ContribColumn, dense.EmbeddingColumn):
    """What `embedding_column` returns."""

    categorical_column: Any

    @property
    def description(self) -> str:
        return (
            f"_EmbeddingColumn(sparse_id_column={self.categorical_column.description}, "
            f"dimension={self.dimension}, combiner={self.combiner})"
        )

    @property
    def table_name(self) -> str:
        return "weights"


@dataclass(frozen=True)
class _SharedEmbeddingColumn(EmbeddingColumn, dense.SharedEmbeddingColumn):
    """The table lies under the first column that is applied."""

    @property
    def scope_name(self) -> str:
        return dense.EmbeddingColumn.scope_name.fget(self)  # type: ignore[attr-defined,no-any-return]

    @property
    def table_name(self) -> str:
        return self.table.name


def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: Any = None,
    dtype: Any = tf.float32,
    normalizer: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> RealValuedColumn:
    """A model that gets one tensor, and no dict, knows it by the name ""."""
    plain = dense.numeric_column(column_name, dimension, default_value, dtype, normalizer)
    return RealValuedColumn(**vars(plain))


def bucketized_column(
    source_column: RealValuedColumn, boundaries: Iterable[float]
) -> BucketizedColumn:
    """A value that equals a boundary belongs to the bucket above it. Repeated ones count once."""
    edges = tuple(x.item() if isinstance(x, np.generic) else x for x in dict.fromkeys(boundaries))
    dense.bucketized_column(source_column, edges)  # Only to check them.
    return BucketizedColumn(source_column, edges)


def one_hot_column(sparse_id_column: Any) -> OneHotColumn:
    """A row for each example that counts its ids."""
    return OneHotColumn(sparse_id_column)


def _first_rows(source: Any, given: Any) -> Any:
    return given or keras.initializers.TruncatedNormal(stddev=source.num_buckets**-0.5)


def embedding_column(
    sparse_id_column: Any,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    *args: Any,
    **kwargs: Any,
) -> EmbeddingColumn:
    """By default, the table starts the nearer to zero the more rows it has."""
    first = _first_rows(sparse_id_column, initializer)
    return EmbeddingColumn(sparse_id_column, dimension, combiner, first, *args, **kwargs)


def shared_embedding_columns(
    sparse_id_columns: Sequence[Any],
    dimension: int,
    combiner: str = "mean",
    shared_embedding_name: str | None = None,
    initializer: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Sequence[EmbeddingColumn]:
    """Embedding columns with one table, in the order given."""
    if len({source.num_buckets for source in sparse_id_columns}) != 1:
        raise ValueError("Columns that share an embedding need the same number of buckets.")
    given: Any = dimension, combiner, _first_rows(sparse_id_columns[0], initializer), *args
    if len(sparse_id_columns) == 1 and shared_embedding_name is None:
        return [EmbeddingColumn(sparse_id_columns[0], *given, **kwargs)]
    ordered = sorted(sparse_id_columns, key=lambda x: (not isinstance(x, SparseColumn), x.name))
    others = [f"plus_{len(ordered) - 3}_others"] if len(ordered) > 3 else []
    joined = "_".join([*(x.name for x in ordered[:3]), *others, "shared_embedding"])
    table = dense.SharedTable(shared_embedding_name or joined, under_layer=True)
    made = [_SharedEmbeddingColumn(x, *given, table=table, **kwargs) for x in sparse_id_columns]
    return made if len(made) == 1 else tuple(made)


def infer_real_valued_columns(features: Any) -> list[RealValuedColumn]:
    """A column for a batch of numbers, or for each in a dict."""
    named = features if isinstance(features, Mapping) else {"": features}
    batches = {key: x if tf.is_tensor(x) else np.asarray(x) for key, x in named.items()}
    return [
        real_valued_column(key, math.prod(x.shape[1:]), dtype=x.dtype) for key, x in batches.items()
    ]


def infer_real_valued_columns_from_input(x: Any) -> list[RealValuedColumn]:
    """`infer_real_valued_columns`, for arrays."""
    return infer_real_valued_columns(x)


def infer_real_valued_columns_from_input_fn(input_fn: Callable[[], Any]) -> list[RealValuedColumn]:
    """`infer_real_valued_columns`, for the first batch of an input."""
    made = input_fn()
    first = next(iter(made)) if isinstance(made, tf.data.Dataset) else made
    return infer_real_valued_columns(first[0])


def real_values(column: RealValuedColumn, features: Features, rank: int) -> tf.Tensor:
    """As wide as the feature is, whatever the column's `dimension`."""
    return at_rank(column.values(features), rank)
