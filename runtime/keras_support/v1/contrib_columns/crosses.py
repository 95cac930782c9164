"""Crossed columns. Without a `hash_key` they have an older hash, which no op computes any more."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from ..columns.base import Features, read
from ..columns.categorical import CategoricalColumn
from .sparse import ContribColumn, SparseColumn, create_feature_spec_for_parsing

#: As a `hash_key`, this gives the hash of `columns.crossed_column`.
SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY = 0xDECAFCAFFE
_MIXER = 0x9E3779B97F4A7800 - 2**64  # As a signed number.


@dataclass(frozen=True)
class CrossedColumn(ContribColumn, CategoricalColumn):
    """Hashes each combination of the raw values of sparse columns, and of the ids of buckets."""

    columns: tuple[Any, ...]
    hash_bucket_size: int
    combiner: str | None
    ckpt_to_load_from: str | None
    tensor_name_in_ckpt: str | None
    hash_key: int | None

    @property
    def name(self) -> str:
        return "_X_".join(column.name for column in self.columns)

    @property
    def description(self) -> str:
        parts = ", ".join(column.description for column in self.columns)
        return f"_CrossedColumn(columns=({parts}), hash_bucket_size={self.hash_bucket_size})"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return create_feature_spec_for_parsing(self.columns)

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    length = num_buckets

    def _parts(self, features: Features) -> Iterator[Any]:
        for column in self.columns:
            if isinstance(column, CrossedColumn):
                yield from column._parts(features)
            elif isinstance(column, SparseColumn):
                yield read(features, column.name)
            else:
                yield column.ids(features)

    def ids(self, features: Features) -> tf.SparseTensor:
        parts = list(self._parts(features))
        if self.hash_key:
            return tf.sparse.cross_hashed(parts, self.hash_bucket_size, self.hash_key)
        parts.sort(key=lambda part: not isinstance(part, tf.SparseTensor))
        return _crossed([_numbers(part) for part in parts], self.hash_bucket_size)


def _numbers(part: Any) -> tf.RaggedTensor:
    """Each example's values, with its fingerprint in place of a string."""
    if isinstance(part, tf.SparseTensor):
        where = part.indices[:, 0], part.dense_shape[0]
        rows = tf.RaggedTensor.from_value_rowids(part.values, *where, validate=False)
    else:
        rows = tf.RaggedTensor.from_tensor(part)
    if rows.dtype == tf.string:
        return rows.with_values(tf.bitcast(tf.fingerprint(rows.values), tf.int64))
    return tf.cast(rows, tf.int64)


def _crossed(parts: list[tf.RaggedTensor], buckets: int) -> tf.SparseTensor:
    count = parts[0].nrows()
    examples = tf.range(count)
    hashes = tf.zeros_like(examples) + SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY
    for part in parts:
        paired = tf.gather(part, examples)  # For each combination so far, what it may go on with.
        examples, old = (tf.gather(x, paired.value_rowids()) for x in (examples, hashes))
        mixed = paired.values + _MIXER + old * 1024 + tf.bitwise.right_shift(old, 4)
        hashes = tf.bitwise.bitwise_xor(old, mixed)
    # The remainder is that of the unsigned number, which is twice its upper bits and its last.
    upper = tf.bitwise.bitwise_and(tf.bitwise.right_shift(hashes, 1), tf.int64.max)
    ids = (upper % buckets * 2 + hashes % 2) % buckets
    return tf.RaggedTensor.from_value_rowids(ids, examples, count, validate=False).to_sparse()


def crossed_column(
    columns: Iterable[Any],
    hash_bucket_size: int,
    combiner: str | None = "sum",
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    hash_key: int | None = None,
) -> CrossedColumn:
    """Hashes each combination of these sparse, bucketized or crossed columns to an id."""
    ordered = tuple(sorted(columns, key=lambda column: column.name))
    if len(ordered) < 2 or hash_bucket_size < 2:
        raise ValueError("A cross needs at least two columns and two buckets.")
    source = ckpt_to_load_from, tensor_name_in_ckpt
    return CrossedColumn(ordered, int(hash_bucket_size), combiner, *source, hash_key)
