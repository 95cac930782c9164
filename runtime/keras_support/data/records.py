"""Reads TensorFlow's files from plain Python."""

import os
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .._private.protos import event_pb2


def read_records(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of a TFRecord file. `options` is a `TFRecordOptions` or a compression type."""
    compression = tf.io.TFRecordOptions.get_compression_type_string(options)
    with tf.init_scope():
        dataset = tf.data.TFRecordDataset(os.fspath(path), compression)
        records = dataset.as_numpy_iterator()
    while True:
        with tf.init_scope():
            record = next(records, None)
        if record is None:
            return
        yield record


def read_events(path: Any) -> Iterator[Any]:
    """The `Event` messages of a TensorBoard file."""
    return map(event_pb2.Event.FromString, read_records(path))


def checkpoint_exists(checkpoint_prefix: str) -> bool:
    """Whether a checkpoint has this path, which may be a pattern."""
    return any(tf.io.gfile.glob(checkpoint_prefix + ending) for ending in (".index", ""))
