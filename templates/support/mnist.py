"""MNIST as TF1's tutorials read it: three sets of NumPy arrays, each with `next_batch`."""

import gzip
import os
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from . import cluster, internals

_SOURCE = "https://storage.googleapis.com/cvdf-datasets/mnist/"


class Digits:
    def __init__(self, images: Any, labels: Any) -> None:
        self.images, self.labels = images, labels
        self.num_examples, self.epochs_completed, self._at = len(images), 0, 0

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> Any:
        """A batch that reaches the end of an epoch is filled up from the next one."""
        if shuffle and not self._at and not self.epochs_completed:
            self._shuffle()
        images, labels = self._take(batch_size)
        if len(images) < batch_size:
            self.epochs_completed, self._at = self.epochs_completed + 1, 0
            if shuffle:
                self._shuffle()
            more_images, more_labels = self._take(batch_size - len(images))
            return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])
        return images, labels

    def _take(self, count: int) -> Any:
        rows = slice(self._at, self._at + count)
        self._at += count
        return self.images[rows], self.labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self.num_examples)
        self.images, self.labels = self.images[order], self.labels[order]


class Mnist(NamedTuple):
    train: Digits
    validation: Digits
    test: Digits


def _array(folder: str, name: str, source: str) -> Any:
    """The contents of a file in the IDX format, which is downloaded if it is not there."""
    path = os.path.join(folder, name)
    if not tf.io.gfile.exists(path):
        tf.io.gfile.makedirs(folder)
        tf.io.gfile.copy(keras.utils.get_file(origin=source + name), path, overwrite=True)
    with tf.io.gfile.GFile(path, "rb") as file:
        data = gzip.decompress(file.read())
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def read_data_sets(
    train_dir: Any,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Mnist:
    """As in TF1, this seeds NumPy: with `seed`, the graph's seed, or one that workers share."""
    if fake_data:
        raise ValueError("There is no fake MNIST data. Give a folder with the real files.")

    def read(stem: str) -> Any:
        names = f"{stem}-images-idx3-ubyte.gz", f"{stem}-labels-idx1-ubyte.gz"
        images, labels = (_array(os.fspath(train_dir), x, source_url or _SOURCE) for x in names)
        images = images.reshape(len(images), -1) if reshape else images[..., None]
        if tf.as_dtype(dtype) == tf.float32:
            images = images.astype(np.float32) * np.float32(1 / 255)
        return images, np.eye(10)[labels] if one_hot else labels

    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size is {validation_size}, of only {len(images)} images.")
    np.random.seed(cluster.shared_seed(internals.global_seed() if seed is None else seed))
    train, held = slice(validation_size, None), slice(validation_size)
    parts = [Digits(images[rows], labels[rows]) for rows in (train, held)]
    return Mnist(parts[0], parts[1], Digits(*test))
