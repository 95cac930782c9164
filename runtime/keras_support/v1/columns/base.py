"""What all columns share, and how they read a feature."""

import abc
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import tensorflow as tf

from ..._core import placement

Features = Mapping[str, Any]
C = TypeVar("C", bound="Column")


class Column(abc.ABC):
    """Describes how to turn features into numbers. Weights belong to the layer that uses it."""

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """Decides the column's place in a layer's output."""

    @property
    @abc.abstractmethod
    def parse_example_spec(self) -> dict[str, Any]:
        """How to parse the features that it reads from a `tf.train.Example`."""

    @property
    def scope_name(self) -> str:
        """What its weights are filed under in checkpoints."""
        return re.sub(r"[^\w./-]", "_", self.name, flags=re.ASCII)

    def __deepcopy__(self: C, memo: Any) -> C:
        return self  # Columns never change, and copies would each load their own vocabulary.

    def __lt__(self, other: "Column") -> bool:
        return self.name < other.name


def read(features: Features, key: str) -> Any:
    """The feature `key`, with an axis added if it has only the batch's."""
    if key not in features:
        raise ValueError(f"A column needs the feature {key!r}, but there are only {[*features]}.")
    value = features[key]
    if isinstance(value, tf.RaggedTensor):
        return value.to_sparse()
    is_sparse = isinstance(value, tf.SparseTensor)
    value = value if is_sparse else tf.convert_to_tensor(value)
    reshape = tf.sparse.reshape if is_sparse else tf.reshape
    if value.shape.rank == 0:
        raise ValueError(f"The feature {key!r} is a scalar. Batch the input.")
    if value.shape.rank is None:
        missing = tf.maximum(2 - tf.rank(value), 0)
        return reshape(value, tf.concat([tf.shape(value), tf.ones([missing], tf.int32)], 0))
    if value.shape.rank > 1:
        return value
    return reshape(value, [tf.shape(value)[0], 1]) if is_sparse else value[:, None]


def without(value: Any, missing: Any) -> tf.SparseTensor:
    """A dense `value` as a sparse one that leaves out `missing`. A sparse one is complete."""
    if isinstance(value, tf.SparseTensor):
        return value
    with placement.on_host(value.dtype == tf.string and placement.is_host("CPU")):
        indices = tf.where(tf.not_equal(value, missing))  # Only the host can pick text with them.
    return tf.SparseTensor(indices, tf.gather_nd(value, indices), tf.shape(value, tf.int64))


def as_shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(map(int, shape if isinstance(shape, Iterable) else [shape]))
    if any(size < 1 for size in sizes):
        raise ValueError(f"A column's shape needs positive sizes, not {shape}.")
    return sizes


def in_order(columns: Column | Iterable[Column]) -> list[Column]:
    """Sorted by name, whatever order they were listed in."""
    listed = [columns] if isinstance(columns, Column) else list(columns)
    if not listed:
        raise ValueError("Give at least one column.")
    for column in listed:
        if not isinstance(column, Column):
            raise ValueError(f"{column!r} is not a column of keras_support.v1.columns.")
    names = [column.name for column in listed]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"Several columns are called {repeated[0]!r}. Give each its own feature.")
    return sorted(listed)
