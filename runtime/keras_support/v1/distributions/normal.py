"""Normal distributions whose dimensions are independent."""

import math
from typing import Any

import tensorflow as tf

from .base import Described, Symmetric

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def _below(z: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.math.erfc(-z / math.sqrt(2))


class Normal(Symmetric):
    """With the mean `loc` and the standard deviation `scale`."""

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        standard = tf.random.normal(self._shape_of(shape), dtype=self.dtype, seed=seed)
        return standard * self.scale + self.loc

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        normalizer = LOG_ROOT_TWO_PI + tf.math.log(self.scale)
        return tf.subtract(-0.5 * tf.square(self._standard(value)), normalizer, name)

    def cdf(self, value: Any) -> tf.Tensor:
        return _below(self._standard(value))

    def log_cdf(self, value: Any) -> tf.Tensor:
        """Far to the left, where `cdf` is zero, this is its asymptotic series."""
        z, edge = self._standard(value), -20.0 if self.dtype == tf.float64 else -10.0
        far, near = tf.minimum(z, edge), tf.maximum(z, edge)
        series = 1 - far**-2 + 3 * far**-4 - 15 * far**-6
        tail = tf.math.log(series / -far) - 0.5 * tf.square(far) - LOG_ROOT_TWO_PI
        right = tf.math.log1p(-_below(-tf.maximum(z, 0)))
        return tf.where(z > 0, right, tf.where(z > edge, tf.math.log(_below(near)), tail))

    def quantile(self, value: Any) -> tf.Tensor:
        return tf.math.ndtri(self._value(value)) * self.scale + self.loc

    def entropy(self) -> tf.Tensor:
        return 0.5 + LOG_ROOT_TWO_PI + tf.math.log(self.stddev())

    def stddev(self) -> tf.Tensor:
        return self._scales()

    def variance(self) -> tf.Tensor:
        return tf.square(self.stddev())

    def _divergence(self, other: "Normal") -> tf.Tensor:
        ratio = tf.square(self.scale) / tf.square(other.scale)
        distance = tf.square(self.loc - other.loc) / (2 * tf.square(other.scale))
        return distance + 0.5 * (ratio - 1 - tf.math.log(ratio))


class MultivariateNormalDiag(Described):
    """Independent normals along the last axis."""

    event_rank = 1

    def __init__(self, loc: Any = None, scale_diag: Any = None) -> None:
        scale = 1.0 if scale_diag is None else scale_diag
        self._each = Normal(0.0 if loc is None else loc, scale)
        self._sizes = Normal(self._each.loc, tf.abs(self._each.scale))  # A scale may be negative.
        self.loc, self.dtype = self._each.loc, self._each.dtype

    def _example(self) -> tf.Tensor:
        return self._each.mean()

    mean = mode = _example

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self._each.sample(shape, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._sizes.log_prob(value), -1, name=name)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self._sizes.entropy(), -1)

    def stddev(self) -> tf.Tensor:
        return self._sizes.stddev()

    def variance(self) -> tf.Tensor:
        return self._sizes.variance()

    def covariance(self) -> tf.Tensor:
        return tf.linalg.diag(self.variance())

    def factor(self) -> tf.Tensor:
        """The lower triangle whose product with its transpose is the covariance."""
        return tf.linalg.diag(self.stddev())

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        if isinstance(other, MultivariateNormalDiag):
            return tf.reduce_sum(self._sizes.kl_divergence(other._sizes), -1, name=name)
        return tf.identity(other.divergence_from(self), name)
