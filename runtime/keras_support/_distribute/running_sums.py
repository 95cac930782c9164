"""Checksums that a traced loop adds every batch to, so that no row escapes the comparison."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import variables
from . import checksums
from .checksums import Checksum

_FACTOR = 6364136223846793005  # Odd, so that multiplying by it loses nothing.
_WEIGHTS = np.random.RandomState(0).uniform(-1, 1, 4096).astype(np.float32)
_WEIGHTS += np.sign(_WEIGHTS)  # One near 0 would hide its column.


class RunningSums:
    """They cover the tensors called `names`, in each batch since they were last taken."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact_names: list[str] = []
        self._float_names: list[str] = []
        self.steps = _zeros([], tf.int64)
        self._exact = self._floats = _zeros([0], tf.int64)

    def add(self, batches: Sequence[Any]) -> None:
        """Call this at one place in a step, with all its batches."""
        leaves = [checksums.named_leaves(batch) for batch in batches]
        parts = [(name, x) for each in leaves for name in self._names for x in _parts(each[name])]
        exact = [(name, x) for name, x in parts if not checksums.is_rounded(x.dtype)]
        floats = [(name, x) for name, x in parts if checksums.is_rounded(x.dtype)]
        self._exact_names, self._float_names = [x for x, _ in exact], [x for x, _ in floats]
        with tf.device("CPU:0"):
            step = self.steps.assign_add(1).read_value()
            if exact:
                self._exact = _zeros([len(exact)], tf.int64)
                marks = tf.bitcast(tf.concat([_fingerprint(x) for _, x in exact], 0), tf.int64)
                self._exact.assign(self._exact * _FACTOR + marks, read_value=False)
            if floats:
                self._floats = _zeros([len(floats), 2], tf.float64)
                sums = [_weighed(x, tf.stack([step, i])) for i, (_, x) in enumerate(floats)]
                self._floats.assign_add(tf.cast(tf.stack(sums), tf.float64), read_value=False)

    def taken(self, latest: dict[str, Checksum]) -> dict[str, Checksum]:
        """Start afresh. `latest` has those of one batch, which tell what each tensor is like."""
        found = {}
        for name in self._names:
            marks = self._exact.numpy()[[x == name for x in self._exact_names]]
            sums = self._floats.numpy()[[x == name for x in self._float_names]]
            weighted, squares = sums.reshape(-1, 2).sum(0).tolist()
            found[name] = latest[name]._replace(
                exact=hash(tuple(marks.tolist())), weighted_sum=weighted, norm=squares**0.5
            )
        for variable in (self._exact, self._floats):
            variable.assign(tf.zeros_like(variable))
        return found


def _zeros(shape: list[int], dtype: tf.DType) -> tf.Variable:
    def make() -> tf.Variable:
        with tf.device("CPU:0"):
            return tf.Variable(tf.zeros(shape, dtype), trainable=False)

    return variables.outside_step(make)


def _parts(tensor: Any) -> list[tf.Tensor]:
    parts = tf.nest.flatten(tensor, expand_composites=True)
    return [x for x in parts if x.dtype not in (tf.variant, tf.resource)]


def _fingerprint(tensor: tf.Tensor) -> tf.Tensor:
    if tensor.dtype == tf.string:  # Each worker may keep its files in a folder of its own.
        tensor = tf.strings.regex_replace(tensor, "^/.*/", "")
    return tf.fingerprint(tf.reshape(tensor, [1, -1]))


def _weighed(tensor: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """A sum in which each place of each step has another weight, and the sum of the squares."""
    width = 1
    for size in reversed(list(tensor.shape[1:]) if tensor.shape.rank else []):
        if not size or width * size > len(_WEIGHTS):
            break
        width *= size
    rows = tf.reshape(tf.cast(tf.math.real(tensor), tf.float32), [-1, width])
    weights = tf.random.stateless_uniform(tf.shape(rows)[:1], seed, -1, 1, alg="philox")
    weights += tf.sign(weights)

    def sums(values: tf.Tensor) -> tf.Tensor:
        weighted = tf.reduce_sum(tf.linalg.matvec(values, _WEIGHTS[:width]) * weights)
        return tf.stack([weighted, 2 * tf.nn.l2_loss(values)])

    def tamed() -> tf.Tensor:
        return sums(tf.where(tf.abs(rows) < checksums.LARGEST, rows, -1.0))

    plain = sums(rows)
    return tf.cond(plain[1] < checksums.LARGEST**2, lambda: plain, tamed)
