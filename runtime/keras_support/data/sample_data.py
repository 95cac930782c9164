"""The data readers that came with TF1's tutorials."""

import csv
import gzip
import os
import tempfile
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from .._core.effects import write_once
from .._private import internals

MNIST_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


class Table(NamedTuple):
    data: Any
    target: Any


class Examples:
    """Images and labels, served in batches that run on across the end of an epoch."""

    def __init__(self, images: Any, labels: Any) -> None:
        self.images, self.labels = images, labels
        self.num_examples, self.epochs_completed = len(images), 0
        self._position = 0

    def next_batch(self, batch_size: int, *, shuffle: bool = True) -> tuple[Any, Any]:
        if shuffle and self._position == self.epochs_completed == 0:
            self._shuffle()
        images, labels = self._take(batch_size)
        if len(images) == batch_size:
            return images, labels
        self.epochs_completed, self._position = self.epochs_completed + 1, 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - len(images))
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._position, self._position + count)
        self._position += count
        return self.images[rows], self.labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self.num_examples)
        self.images, self.labels = self.images[order], self.labels[order]


class Splits(NamedTuple):
    train: Examples
    validation: Examples
    test: Examples


def download_once(filename: str, work_directory: str, source_url: str) -> str:
    """The path of `filename` in that folder. If it is missing, it is downloaded first."""
    path = os.path.join(work_directory, filename)

    def download() -> None:
        if not tf.io.gfile.exists(path):
            tf.io.gfile.makedirs(work_directory)
            with tempfile.TemporaryDirectory() as cache:  # Keras's own goes by the name alone.
                found = keras.utils.get_file("file", source_url, cache_dir=cache)
                tf.io.gfile.copy(found, f"{path}.part", overwrite=True)
            tf.io.gfile.rename(f"{path}.part", path)

    write_once(download, path)
    return path


def _read_idx(folder: str, name: str, source_url: str) -> Any:
    path = os.path.join(folder, name)
    if not tf.io.gfile.exists(path):
        tf.io.gfile.makedirs(folder)
        tf.io.gfile.copy(keras.utils.get_file(origin=source_url + name), path, overwrite=True)
    with tf.io.gfile.GFile(path, "rb") as file:
        content = gzip.decompress(file.read())
    if content[:3] != b"\0\0\x08":
        raise ValueError(f"{path} is no IDX file of bytes. Delete it to have it downloaded again.")
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape).copy()


def read_mnist(
    train_dir: str = "MNIST-data",
    *,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Splits:
    """MNIST from the four files in `train_dir`. Those that are missing are downloaded."""

    def read(part: str) -> tuple[Any, Any]:
        images, labels = (
            _read_idx(train_dir, f"{part}-{name}-ubyte.gz", source_url or MNIST_URL)
            for name in ("images-idx3", "labels-idx1")
        )
        images = images.reshape(len(images), -1) if reshape else images[..., np.newaxis]
        if tf.as_dtype(dtype) == tf.float32:
            images = images.astype(np.float32) * np.float32(1 / 255)
        return images, np.eye(10)[labels] if one_hot else labels

    # TF1 seeded NumPy here. Left unseeded, it has the state that the strategy gives all workers.
    seed = internals.global_seed() if seed is None else seed
    if seed is not None:
        np.random.seed(seed)
    images, labels = read("train")
    return Splits(
        Examples(images[validation_size:], labels[validation_size:]),
        Examples(images[:validation_size], labels[:validation_size]),
        Examples(*read("t10k")),
    )


def _table(rows: Any, target_dtype: Any, features_dtype: Any, target_column: int) -> Table:
    rows = [row for row in rows if row]
    targets = [row.pop(target_column) for row in rows]
    return Table(np.array(rows, features_dtype), np.array(targets, target_dtype))


def load_csv_with_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Table:
    """The rows after the first, as the arrays `data` and `target`."""
    with tf.io.gfile.GFile(filename) as file:
        return _table(list(csv.reader(file))[1:], target_dtype, features_dtype, target_column)


def load_csv_without_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Table:
    """All rows, as the arrays `data` and `target`."""
    with tf.io.gfile.GFile(filename) as file:
        return _table(csv.reader(file), target_dtype, features_dtype, target_column)
