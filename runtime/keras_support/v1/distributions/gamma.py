"""The gamma distribution, and those of its shares. A mode that does not exist is NaN."""

from typing import Any

import tensorflow as tf

from .base import Cumulative, Described, alike, broadcast, covariance_of, second_seed, where_defined
from .scalar import open_uniform

_log, _lgamma, _digamma = tf.math.log, tf.math.lgamma, tf.math.digamma


class Gamma(Cumulative):
    """Over the positive numbers, with the mean `concentration / rate`."""

    def __init__(self, concentration: Any, rate: Any) -> None:
        self.concentration, self.rate = alike(concentration, rate)
        self.dtype = self.rate.dtype

    def mean(self) -> tf.Tensor:
        return self.concentration / self.rate

    _example = mean

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return tf.random.gamma(shape, self.concentration, self.rate, self.dtype, seed)

    def _log_normalizer(self) -> tf.Tensor:
        return _lgamma(self.concentration) - self.concentration * _log(self.rate)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        x = self._value(value)
        weight = tf.math.xlogy(self.concentration - 1, x) - self.rate * x
        return tf.subtract(weight, self._log_normalizer(), name)

    def cdf(self, value: Any) -> tf.Tensor:
        return tf.math.igamma(self.concentration, self.rate * self._value(value))

    def entropy(self) -> tf.Tensor:
        shape = self.concentration
        return shape - _log(self.rate) + _lgamma(shape) + (1 - shape) * _digamma(shape)

    def variance(self) -> tf.Tensor:
        return self.mean() / self.rate

    def mode(self) -> tf.Tensor:
        return where_defined(self.concentration > 1, (self.concentration - 1) / self.rate)

    def _divergence(self, other: "Gamma") -> tf.Tensor:
        mean_log = _digamma(self.concentration) - _log(self.rate)
        linear = (self.concentration - other.concentration) * mean_log
        linear += (other.rate - self.rate) * self.mean()
        return linear + other._log_normalizer() - self._log_normalizer()


class Exponential(Gamma):
    """The wait for an event that comes at this rate."""

    def __init__(self, rate: Any) -> None:
        rate = tf.convert_to_tensor(rate)
        super().__init__(tf.ones([], rate.dtype), rate)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return -_log(open_uniform(self._shape_of(shape), self.dtype, seed)) / self.rate

    def log_survival_function(self, value: Any) -> tf.Tensor:
        return -self.rate * self._value(value)


class Dirichlet(Described):
    """Over shares along the last axis that sum to 1."""

    event_rank = 1

    def __init__(self, concentration: Any) -> None:
        self.concentration = tf.convert_to_tensor(concentration)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)
        self.dtype = self.concentration.dtype

    def mean(self) -> tf.Tensor:
        return self.concentration / self.total_concentration[..., None]

    _example = mean

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        parts = tf.random.gamma(shape, self.concentration, None, self.dtype, seed)
        return parts / tf.reduce_sum(parts, -1, keepdims=True)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        weight = tf.reduce_sum(tf.math.xlogy(self.concentration - 1, self._value(value)), -1)
        return tf.subtract(weight, tf.math.lbeta(self.concentration), name)

    def _mean_log_prob(self, concentration: tf.Tensor) -> tf.Tensor:
        """That of this one's samples, under the distribution with this `concentration`."""
        mean_logs = _digamma(self.concentration) - _digamma(self.total_concentration)[..., None]
        return tf.reduce_sum((concentration - 1) * mean_logs, -1) - tf.math.lbeta(concentration)

    def entropy(self) -> tf.Tensor:
        return -self._mean_log_prob(self.concentration)

    def _divergence(self, other: "Dirichlet") -> tf.Tensor:
        return -self._mean_log_prob(other.concentration) - self.entropy()

    def variance(self) -> tf.Tensor:
        return self.mean() * (1 - self.mean()) / (1 + self.total_concentration[..., None])

    def covariance(self) -> tf.Tensor:
        factor = 1 / (1 + self.total_concentration[..., None])
        return covariance_of(self.mean(), self.variance(), factor)

    def mode(self) -> tf.Tensor:
        excess = self.concentration - 1
        shares = excess / tf.reduce_sum(excess, -1, keepdims=True)
        return where_defined(tf.reduce_all(excess > 0, -1, keepdims=True), shares)


class Beta(Cumulative):
    """Between 0 and 1. `concentration1` draws it to 1."""

    def __init__(self, concentration1: Any = None, concentration0: Any = None) -> None:
        self.concentration1, self.concentration0 = one, zero = alike(concentration1, concentration0)
        self.total_concentration, self.dtype = one + zero, one.dtype
        self._both = broadcast(one, zero), broadcast(zero, one)
        self._shares = Dirichlet(tf.stack(self._both, -1))

    def mean(self) -> tf.Tensor:
        return self.concentration1 / self.total_concentration

    _example = mean

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        pairs = zip(self._both, (seed, second_seed(seed, "beta")), strict=True)
        one, zero = (tf.random.gamma(shape, x, None, self.dtype, own) for x, own in pairs)
        return one / (one + zero)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        x = self._value(value)
        weight = tf.math.xlogy(self.concentration1 - 1, x)
        weight += (self.concentration0 - 1) * tf.math.log1p(-x)
        return tf.subtract(weight, tf.math.lbeta(self._shares.concentration), name)

    def cdf(self, value: Any) -> tf.Tensor:
        x = broadcast(self._value(value), self.total_concentration)
        return tf.math.betainc(broadcast(self._both[0], x), broadcast(self._both[1], x), x)

    def entropy(self) -> tf.Tensor:
        return self._shares.entropy()

    def variance(self) -> tf.Tensor:
        return self._shares.variance()[..., 0]

    def mode(self) -> tf.Tensor:
        return self._shares.mode()[..., 0]

    def _divergence(self, other: "Beta") -> tf.Tensor:
        return self._shares.kl_divergence(other._shares)
