"""Lookup tables. Each is filled at once, even when it is asked for in the middle of a trace."""

from typing import Any

import tensorflow as tf

_INDEX = tf.lookup.TextFileIndex


def _value(tensor: Any) -> Any:
    if not tf.is_symbolic_tensor(tensor):
        return tensor
    value = tf.get_static_value(tensor)
    if value is None:
        raise ValueError(
            f"A lookup table is filled before any step runs, but {tensor.name} is computed in "
            "one. Give the table a list, an array or a constant."
        )
    with tf.init_scope():
        return tf.constant(value, tensor.dtype)


def keys_and_values(
    keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
) -> Any:
    """A `tf.lookup.KeyValueTensorInitializer` that can outlive the step that makes it."""
    keys, values = _value(keys), _value(values)
    with tf.init_scope():
        return tf.lookup.KeyValueTensorInitializer(keys, values, key_dtype, value_dtype, name)


def _lines(path: Any, *options: Any) -> Any:
    with tf.init_scope():
        return tf.lookup.TextFileInitializer(_value(path), *options)


def _table(initializer: Any, default_value: Any, num_oov_buckets: int = 0) -> Any:
    with tf.init_scope():
        if num_oov_buckets:
            return tf.lookup.StaticVocabularyTable(initializer, num_oov_buckets)
        return tf.lookup.StaticHashTable(initializer, _value(default_value))


def _stored_key(dtype: tf.DType) -> tf.DType:
    return tf.int64 if dtype.is_integer else dtype


def index_table_from_file(
    vocabulary_file: Any,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: Any = -1,
    *,
    key_dtype: tf.DType = tf.string,
    name: str | None = None,
    key_column_index: int = _INDEX.WHOLE_LINE,
    value_column_index: int = _INDEX.LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    """From words to line numbers. Unknown words are hashed into buckets after the last line."""
    columns = _stored_key(key_dtype), key_column_index, tf.int64, value_column_index
    lines = _lines(vocabulary_file, *columns, vocab_size, delimiter, name)
    return _table(lines, default_value, num_oov_buckets)


def index_table_from_tensor(
    vocabulary_list: Any,
    num_oov_buckets: int = 0,
    default_value: Any = -1,
    *,
    dtype: tf.DType = tf.string,
    name: str | None = None,
) -> Any:
    """From words to their places. Unknown words are hashed into buckets after the last."""
    with tf.init_scope():
        keys = tf.cast(tf.convert_to_tensor(_value(vocabulary_list)), _stored_key(dtype))
        pairs = keys_and_values(keys, tf.range(tf.size(keys, tf.int64)), name=name)
    return _table(pairs, default_value, num_oov_buckets)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = _INDEX.LINE_NUMBER,
    value_column_index: int = _INDEX.WHOLE_LINE,
    delimiter: str = "\t",
) -> Any:
    """From line numbers to words."""
    columns = tf.int64, key_column_index, tf.string, value_column_index
    return _table(_lines(vocabulary_file, *columns, vocab_size, delimiter, name), default_value)


def index_to_string_table_from_tensor(
    vocabulary_list: Any, default_value: Any = "UNK", name: str | None = None
) -> Any:
    """From places to words."""
    with tf.init_scope():
        words = tf.convert_to_tensor(_value(vocabulary_list))
        pairs = keys_and_values(tf.range(tf.size(words, tf.int64)), words, name=name)
    return _table(pairs, default_value)
