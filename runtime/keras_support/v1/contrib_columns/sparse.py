"""Columns that give ids, and say how a linear model combines those of one example."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from ..columns import categorical
from ..columns.base import Column, Features, read, without
from ..columns.categorical import CategoricalColumn


class ContribColumn(Column):
    """A column of contrib.layers. It also works wherever one of `columns` does."""

    @property
    @abc.abstractmethod
    def description(self) -> str:
        """The start of the text by which TF1 sorted these columns: their class, then fields."""

    @property
    def config(self) -> dict[str, Any]:
        return self.parse_example_spec


def at_rank(value: Any, rank: int) -> Any:
    """A dense or sparse `value` with an axis added, or with its last axes as one."""
    if value.shape.rank == rank:
        return value
    sizes = tf.shape(value, tf.int64)
    width = value.shape[rank - 1 :].num_elements() or tf.reduce_prod(sizes[rank - 1 :])
    reshape = tf.sparse.reshape if isinstance(value, tf.SparseTensor) else tf.reshape
    return reshape(value, [*(sizes[axis] for axis in range(rank - 1)), width])


@dataclass(frozen=True)
class SparseColumn(ContribColumn, CategoricalColumn):
    """What the functions `sparse_column_with_*` return."""

    source: CategoricalColumn
    combiner: str | None
    kind: str  # TF1's class, as its text showed it. Python 2 showed their common base.
    hash_keys: tuple[tuple[int, ...], ...] = ()

    @property
    def name(self) -> str:
        return self.source.name

    column_name = name

    @property
    def description(self) -> str:
        modulo = isinstance(self.source, categorical.IdentityCategoricalColumn)
        has_buckets = modulo or isinstance(self.source, categorical.HashedCategoricalColumn)
        return (
            f"_SparseColumn{self.kind}(column_name={self.name!r}, is_integerized={modulo}, "
            f"bucket_size={self.num_buckets if has_buckets else None}, combiner={self.combiner!r})"
        )

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source.parse_example_spec

    @property
    def num_buckets(self) -> int:
        return self.source.num_buckets

    length = num_buckets

    def ids(self, features: Features) -> tf.SparseTensor:
        value = read(features, self.name)
        value = value if isinstance(value, tf.SparseTensor) else at_rank(value, 2)
        value = without(value, tf.cast(-1, value.dtype) if value.dtype.is_integer else "")
        if isinstance(self.source, categorical.IdentityCategoricalColumn):
            return value.with_values(tf.cast(value.values, tf.int64) % self.num_buckets)
        if not self.hash_keys:
            return self.source.ids({self.name: value})
        texts = tf.strings.as_string(value.values) if value.dtype.is_integer else value.values
        hashes = (
            tf.strings.to_hash_bucket_strong(texts, self.num_buckets, x) for x in self.hash_keys
        )
        return tf.sparse.concat(1, [value.with_values(x) for x in hashes])


class WeightedSparseColumn(ContribColumn, categorical.WeightedCategoricalColumn):
    """What `weighted_sparse_column` returns."""

    categorical_column: SparseColumn

    @property
    def description(self) -> str:
        source, key = self.categorical_column.description, self.weight_feature_key
        return f"_WeightedSparseColumn(sparse_id_column={source}, weight_column_name={key!r})"

    @property
    def combiner(self) -> str | None:
        return self.categorical_column.combiner

    @property
    def length(self) -> int:
        return self.num_buckets


def sparse_column_with_hash_bucket(
    column_name: str,
    hash_bucket_size: int,
    combiner: str | None = "sum",
    dtype: Any = tf.string,
    hash_keys: Sequence[Sequence[int]] | None = None,
    *,
    python2: bool = False,
) -> SparseColumn:
    """Hashes each value, or with `hash_keys` does so once for each key.

    `python2`, here and in the other three, puts the column where Python 2 had it among the rest.
    """
    source = categorical.categorical_column_with_hash_bucket(column_name, hash_bucket_size, dtype)
    keys = tuple(map(tuple, hash_keys or ()))
    return SparseColumn(source, combiner, "" if python2 else "Hashed", keys)


def sparse_column_with_integerized_feature(
    column_name: str,
    bucket_size: int,
    combiner: str | None = "sum",
    dtype: Any = tf.int64,
    *,
    python2: bool = False,
) -> SparseColumn:
    """The id is the value modulo `bucket_size`."""
    options = tf.as_dtype(dtype), int(bucket_size), None, False
    source = categorical.IdentityCategoricalColumn(column_name, *options)
    return SparseColumn(source, combiner, "" if python2 else "Integerized")


def sparse_column_with_keys(
    column_name: str,
    keys: Iterable[Any],
    default_value: int = -1,
    combiner: str | None = "sum",
    dtype: Any = tf.string,
    *,
    python2: bool = False,
) -> SparseColumn:
    """Numbers each value by its place among `keys`."""
    options = column_name, keys, dtype, default_value
    source = categorical.categorical_column_with_vocabulary_list(*options)
    return SparseColumn(source, combiner, "" if python2 else "Keys")


def sparse_column_with_vocabulary_file(
    column_name: str,
    vocabulary_file: str,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    combiner: str | None = "sum",
    dtype: Any = tf.string,
    *,
    python2: bool = False,
) -> SparseColumn:
    """Numbers each value by its line in a file."""
    unknown = num_oov_buckets, None if num_oov_buckets else default_value
    source = categorical.categorical_column_with_vocabulary_file(
        column_name, vocabulary_file, vocab_size, *unknown, dtype
    )
    return SparseColumn(source, combiner, "" if python2 else "Vocabulary")


def weighted_sparse_column(
    sparse_id_column: SparseColumn, weight_column_name: str, dtype: Any = tf.float32
) -> WeightedSparseColumn:
    """Gives each id the weight that stands in its place in another feature."""
    return WeightedSparseColumn(sparse_id_column, weight_column_name, tf.as_dtype(dtype))


def create_feature_spec_for_parsing(feature_columns: Any) -> dict[str, Any]:
    """The spec by which `tf.io.parse_example` gives what a list or a dict of columns reads."""
    listed = feature_columns.values() if isinstance(feature_columns, Mapping) else feature_columns
    return {key: spec for column in listed for key, spec in column.parse_example_spec.items()}


def parse_feature_columns_from_examples(
    serialized: Any, feature_columns: Any, name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """The features that these columns read, from a batch of `tf.train.Example`s."""
    spec = create_feature_spec_for_parsing(feature_columns)
    return dict(tf.io.parse_example(serialized, spec, example_names, name))
