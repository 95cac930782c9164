"""Distributions over an interval or over all numbers, besides the normal."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from .base import Cumulative, Symmetric, alike, broadcast, second_seed, where_defined


def open_uniform(shape: Any, dtype: tf.DType, seed: int | None) -> tf.Tensor:
    """Never zero, so that its logarithm is finite."""
    return tf.random.uniform(shape, np.finfo(dtype.as_numpy_dtype).tiny, 1.0, dtype, seed)


class Uniform(Cumulative):
    """From `low` up to, and without, `high`."""

    def __init__(self, low: Any = 0.0, high: Any = 1.0) -> None:
        self.low, self.high = alike(low, high)
        self.dtype = self.low.dtype

    def range(self) -> tf.Tensor:
        return self.high - self.low

    _example = range

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        standard = tf.random.uniform(self._shape_of(shape), dtype=self.dtype, seed=seed)
        return self.low + self.range() * standard

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        x = self._value(value)
        density = where_defined((x >= self.low) & (x < self.high), 1 / self.range(), 0)
        return tf.where(tf.math.is_nan(x), x, density, name)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.math.log(self.prob(value), name)

    def cdf(self, value: Any) -> tf.Tensor:
        return tf.clip_by_value((self._value(value) - self.low) / self.range(), 0, 1)

    def entropy(self) -> tf.Tensor:
        return tf.math.log(self.range())

    def mean(self) -> tf.Tensor:
        return (self.low + self.high) / 2

    def variance(self) -> tf.Tensor:
        return tf.square(self.range()) / 12


class Laplace(Symmetric):
    """Its density falls exponentially to both sides of `loc`."""

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        lowest = np.nextafter(*map(self.dtype.as_numpy_dtype, (-1, 0)))
        signed = tf.random.uniform(self._shape_of(shape), lowest, 1.0, self.dtype, seed)
        return self.loc - self.scale * tf.sign(signed) * tf.math.log1p(-tf.abs(signed))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.subtract(-tf.abs(self._standard(value)), tf.math.log(2 * self.scale), name)

    def cdf(self, value: Any) -> tf.Tensor:
        z = self._standard(value)
        return 0.5 - 0.5 * tf.sign(z) * tf.math.expm1(-tf.abs(z))

    def log_cdf(self, value: Any) -> tf.Tensor:
        z = self._standard(value)
        return tf.where(z < 0, z - math.log(2), tf.math.log1p(-0.5 * tf.exp(-tf.abs(z))))

    def entropy(self) -> tf.Tensor:
        return 1 + tf.math.log(2 * self._scales())

    def variance(self) -> tf.Tensor:
        return 2 * tf.square(self._scales())


class Logistic(Symmetric):
    """Its `cdf` is the sigmoid."""

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        uniform = open_uniform(self._shape_of(shape), self.dtype, seed)
        return (tf.math.log(uniform) - tf.math.log1p(-uniform)) * self.scale + self.loc

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        z = self._standard(value)
        return tf.subtract(-z - 2 * tf.nn.softplus(-z), tf.math.log(self.scale), name)

    def cdf(self, value: Any) -> tf.Tensor:
        return tf.sigmoid(self._standard(value))

    def log_cdf(self, value: Any) -> tf.Tensor:
        return tf.math.log_sigmoid(self._standard(value))

    def entropy(self) -> tf.Tensor:
        return 2 + tf.math.log(self._scales())

    def variance(self) -> tf.Tensor:
        return tf.square(self._scales() * math.pi) / 3


class StudentT(Symmetric):
    """With `df` degrees of freedom. A moment that does not exist is NaN."""

    def __init__(self, df: Any, loc: Any, scale: Any) -> None:
        self.df, *rest = alike(df, loc, scale)
        super().__init__(*rest)

    def _example(self) -> tf.Tensor:
        return broadcast(self.loc, self.scale, self.df)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        normal = tf.random.normal(self._shape_of(shape), dtype=self.dtype, seed=seed)
        df = broadcast(self.df, self._example())
        squares = tf.random.gamma(shape, df / 2, 0.5, self.dtype, second_seed(seed, "student_t"))
        return normal * tf.math.rsqrt(squares / df) * self.scale + self.loc

    def _log_normalizer(self) -> tf.Tensor:
        gammas = tf.math.lgamma(self.df / 2) - tf.math.lgamma((self.df + 1) / 2)
        return tf.math.log(tf.abs(self._scales())) + 0.5 * tf.math.log(self.df * math.pi) + gammas

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        falling = tf.math.log1p(tf.square(self._standard(value)) / self.df)
        return tf.subtract(-0.5 * (self.df + 1) * falling, self._log_normalizer(), name)

    def cdf(self, value: Any) -> tf.Tensor:
        z = self._standard(value) * tf.sign(self.scale)
        share = self.df / (tf.square(z) + self.df)
        tail = 0.5 * tf.math.betainc(broadcast(self.df / 2, share), 0.5, share)
        return tf.where(z < 0, tail, 1 - tail)

    def entropy(self) -> tf.Tensor:
        half = (self.df + 1) / 2
        return self._log_normalizer() + half * (tf.math.digamma(half) - tf.math.digamma(half - 0.5))

    def mode(self) -> tf.Tensor:
        return tf.identity(self.loc)

    def mean(self) -> tf.Tensor:
        return where_defined(self.df > 1, self._example())

    def variance(self) -> tf.Tensor:
        finite = tf.square(self._scales()) * self.df / where_defined(self.df > 2, self.df - 2, 1)
        return where_defined(self.df > 1, where_defined(self.df > 2, finite, math.inf))
