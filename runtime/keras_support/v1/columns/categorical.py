"""Columns that give ids. In a dense feature, "" and -1 stand for a missing value."""

import abc
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .base import Column, Features, read, without
from .vocabularies import Vocabulary, count_lines, hashed


class IdsAndWeights(NamedTuple):
    id_tensor: tf.SparseTensor
    weight_tensor: tf.SparseTensor | None


class CategoricalColumn(Column):
    """A column that gives ids below `num_buckets`."""

    @property
    @abc.abstractmethod
    def num_buckets(self) -> int: ...

    @abc.abstractmethod
    def ids(self, features: Features) -> tf.SparseTensor:
        """Each example's ids. Those below zero stand for unknown values."""

    def id_weights(self, features: Features) -> tf.SparseTensor | None:
        return None

    def ids_and_weights(self, features: Features) -> IdsAndWeights:
        return IdsAndWeights(self.ids(features), self.id_weights(features))


@dataclass(frozen=True)
class _KeyedColumn(CategoricalColumn):
    """Gives an id for each value of one feature."""

    key: str
    dtype: tf.DType

    def __post_init__(self) -> None:
        if not (self.dtype == tf.string or self.dtype.is_integer):
            raise ValueError(f"The column {self.key} takes strings or integers, not {self.dtype}.")
        if self.num_buckets < 1:
            raise ValueError(f"The column {self.key} needs at least one bucket or word.")

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.VarLenFeature(self.dtype)}

    def ids(self, features: Features) -> tf.SparseTensor:
        value = read(features, self.key)
        if not (value.dtype.is_integer if self.dtype.is_integer else value.dtype == tf.string):
            raise ValueError(
                f"The column {self.key} takes {self.dtype.name}, but the feature is "
                f"{value.dtype.name}. Change the column's dtype, or cast the feature."
            )
        value = without(value, tf.cast(-1, value.dtype) if self.dtype.is_integer else "")
        return value.with_values(self._ids_of(value.values))

    @abc.abstractmethod
    def _ids_of(self, values: tf.Tensor) -> tf.Tensor: ...


@dataclass(frozen=True)
class HashedCategoricalColumn(_KeyedColumn):
    """What `categorical_column_with_hash_bucket` returns."""

    hash_bucket_size: int

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def _ids_of(self, values: tf.Tensor) -> tf.Tensor:
        return hashed(values, self.hash_bucket_size)


@dataclass(frozen=True)
class IdentityCategoricalColumn(_KeyedColumn):
    """What `categorical_column_with_identity` returns."""

    number_buckets: int
    default_value: int | None
    check_range: bool

    @property
    def num_buckets(self) -> int:
        return self.number_buckets

    def _ids_of(self, values: tf.Tensor) -> tf.Tensor:
        values = tf.cast(values, tf.int64)
        inside = (values >= 0) & (values < self.number_buckets)
        if self.default_value is not None:
            return tf.where(inside, values, tf.constant(self.default_value, tf.int64))
        if self.check_range:
            complaint = f"The feature {self.key} has an id outside [0, {self.number_buckets}):"
            tf.debugging.Assert(tf.reduce_all(inside), [complaint, values])
        return values


@dataclass(frozen=True)
class _VocabularyColumn(_KeyedColumn):
    default_value: int
    num_oov_buckets: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_oov_buckets and self.default_value != -1:
            raise ValueError(f"Give {self.key} num_oov_buckets or a default_value, not both.")

    @property
    @abc.abstractmethod
    def _vocabulary(self) -> Vocabulary: ...

    @property
    def num_buckets(self) -> int:
        return self._vocabulary.size + self.num_oov_buckets

    def _ids_of(self, values: tf.Tensor) -> tf.Tensor:
        return self._vocabulary.ids(values, self.default_value, self.num_oov_buckets)


@dataclass(frozen=True)
class VocabularyListCategoricalColumn(_VocabularyColumn):
    """What `categorical_column_with_vocabulary_list` returns."""

    vocabulary_list: tuple[Any, ...]

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary_list, len(self.vocabulary_list), self.dtype)


@dataclass(frozen=True)
class VocabularyFileCategoricalColumn(_VocabularyColumn):
    """What `categorical_column_with_vocabulary_file` returns."""

    vocabulary_file: str
    vocabulary_size: int

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary_file, self.vocabulary_size, self.dtype)


@dataclass(frozen=True)
class WrappingColumn(CategoricalColumn):
    categorical_column: CategoricalColumn

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets


@dataclass(frozen=True)
class WeightedCategoricalColumn(WrappingColumn):
    """What `weighted_categorical_column` returns."""

    weight_feature_key: str
    dtype: tf.DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        own = {self.weight_feature_key: tf.io.VarLenFeature(self.dtype)}
        return self.categorical_column.parse_example_spec | own

    def ids(self, features: Features) -> tf.SparseTensor:
        return self.categorical_column.ids(features)

    def id_weights(self, features: Features) -> tf.SparseTensor:
        return tf.cast(without(read(features, self.weight_feature_key), 0), tf.float32)


@dataclass(frozen=True)
class SequenceCategoricalColumn(WrappingColumn):
    """Its ids have the shape (batch, time, values at that time)."""

    @property
    def name(self) -> str:
        return self.categorical_column.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    def ids(self, features: Features) -> tf.SparseTensor:
        ids = self.categorical_column.ids(features)
        shape = ids.dense_shape
        return tf.sparse.reshape(ids, [shape[0], shape[1], tf.reduce_prod(shape[2:])])


@dataclass(frozen=True)
class CrossedColumn(CategoricalColumn):
    """Hashes each combination of the raw values of features, and of the ids of columns."""

    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> Iterator[str | CategoricalColumn]:
        for key in self.keys:
            yield from key._leaves() if isinstance(key, CrossedColumn) else [key]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(x if isinstance(x, str) else x.name for x in self._leaves()))

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = {}
        for key in self.keys:
            text = tf.io.VarLenFeature(tf.string)
            spec |= {key: text} if isinstance(key, str) else key.parse_example_spec
        return spec

    def ids(self, features: Features) -> tf.SparseTensor:
        parts = [
            read(features, key) if isinstance(key, str) else key.ids(features)
            for key in self._leaves()
        ]
        return tf.sparse.cross_hashed(parts, self.hash_bucket_size, self.hash_key)


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: Any = tf.string
) -> HashedCategoricalColumn:
    """Hashes each string or integer to one of `hash_bucket_size` ids."""
    return HashedCategoricalColumn(key, tf.as_dtype(dtype), int(hash_bucket_size))


def categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None, *, check_range: bool = True
) -> IdentityCategoricalColumn:
    """Ids out of range become `default_value`, or are an error, or without the check stay."""
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"The default_value of {key} is outside [0, {num_buckets}).")
    return IdentityCategoricalColumn(key, tf.int64, int(num_buckets), default_value, check_range)


def categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Iterable[Any],
    dtype: Any = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> VocabularyListCategoricalColumn:
    """Numbers each value by its place in a list."""
    words = tuple(word.item() if isinstance(word, np.generic) else word for word in vocabulary_list)
    if not words or len(set(words)) < len(words):
        raise ValueError(f"The vocabulary of {key} is empty, or lists an entry twice.")
    dtype = tf.as_dtype(dtype or np.array(words).dtype)
    return VocabularyListCategoricalColumn(key, dtype, default_value, num_oov_buckets or 0, words)


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: str | os.PathLike[str],
    vocabulary_size: int | None = None,
    num_oov_buckets: int | None = 0,
    default_value: int | None = None,
    dtype: Any = tf.string,
) -> VocabularyFileCategoricalColumn:
    """Numbers each value by its line in a file."""
    return VocabularyFileCategoricalColumn(
        key,
        tf.as_dtype(dtype),
        -1 if default_value is None else default_value,
        num_oov_buckets or 0,
        os.fsdecode(vocabulary_file),
        count_lines(vocabulary_file) if vocabulary_size is None else int(vocabulary_size),
    )


def weighted_categorical_column(
    categorical_column: CategoricalColumn, weight_feature_key: str, dtype: Any = tf.float32
) -> WeightedCategoricalColumn:
    """Gives each id the weight that stands in its place in another feature."""
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, tf.as_dtype(dtype))


def crossed_column(
    keys: Iterable[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """Hashes each combination of these features or columns to an id."""
    keys = tuple(keys)
    if len(keys) < 2 or hash_bucket_size < 1:
        raise ValueError("A cross needs at least two keys and one bucket.")
    for key in keys:
        crossable = isinstance(key, str | CategoricalColumn)
        if not crossable or isinstance(key, HashedCategoricalColumn | WeightedCategoricalColumn):
            raise ValueError(f"{key!r} cannot be crossed. Give the name of its feature instead.")
    return CrossedColumn(keys, int(hash_bucket_size), hash_key)


def sequence_categorical_column_with_hash_bucket(*args: Any, **kwargs: Any) -> Column:
    """`categorical_column_with_hash_bucket`, for each time step."""
    return SequenceCategoricalColumn(categorical_column_with_hash_bucket(*args, **kwargs))


def sequence_categorical_column_with_identity(*args: Any, **kwargs: Any) -> Column:
    """`categorical_column_with_identity`, for each time step."""
    return SequenceCategoricalColumn(categorical_column_with_identity(*args, **kwargs))


def sequence_categorical_column_with_vocabulary_list(*args: Any, **kwargs: Any) -> Column:
    """`categorical_column_with_vocabulary_list`, for each time step."""
    return SequenceCategoricalColumn(categorical_column_with_vocabulary_list(*args, **kwargs))


def sequence_categorical_column_with_vocabulary_file(*args: Any, **kwargs: Any) -> Column:
    """`categorical_column_with_vocabulary_file`, for each time step."""
    return SequenceCategoricalColumn(categorical_column_with_vocabulary_file(*args, **kwargs))
