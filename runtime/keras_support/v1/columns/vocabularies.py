"""Lookup tables that are made once and saved with the model that uses them."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from ..._core import step, variables


def hashed(values: tf.Tensor, buckets: int) -> tf.Tensor:
    text = values if values.dtype == tf.string else tf.strings.as_string(values)
    return tf.strings.to_hash_bucket_fast(text, buckets)


class Vocabulary:
    """Numbers the first `size` entries of a list, or lines of a file."""

    def __init__(self, source: Sequence[Any] | str, size: int, dtype: tf.DType) -> None:
        self.source, self.size = source, size
        self.dtype = tf.int64 if dtype.is_integer else tf.string

    @functools.cached_property
    def _table(self) -> tf.lookup.StaticHashTable:
        return variables.outside_step(lambda: tf.lookup.StaticHashTable(self._entries(), -1))

    def _entries(self) -> Any:
        if not isinstance(self.source, str):
            keys = tf.constant(self.source, self.dtype)
            return tf.lookup.KeyValueTensorInitializer(keys, tf.range(self.size, dtype=tf.int64))
        line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
        return tf.lookup.TextFileInitializer(
            self.source, self.dtype, line, tf.int64, number, self.size
        )

    def ids(self, values: tf.Tensor, default: int = -1, oov_buckets: int = 0) -> tf.Tensor:
        """Unknown values get `default`, or are hashed to the buckets after the vocabulary."""
        if (this := step.running_step()) is not None:
            this.model.tables[f"vocabulary_{id(self)}"] = self._table
        values = tf.cast(values, tf.int64) if values.dtype.is_integer else values
        found = self._table.lookup(values)
        unknown = self.size + hashed(values, oov_buckets) if oov_buckets else default
        return tf.where(found < 0, tf.cast(unknown, tf.int64), found)


def count_lines(path: str | os.PathLike[str]) -> int:
    if not tf.io.gfile.exists(path):
        raise ValueError(f"The vocabulary file {path} does not exist.")
    with tf.io.gfile.GFile(path, "rb") as file:
        return sum(1 for _ in file)
