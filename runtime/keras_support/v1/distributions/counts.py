"""Distributions over counts, which they give and take as floats."""

from typing import Any

import tensorflow as tf

from .base import Cumulative, Described, alike, broadcast, covariance_of, second_seed
from .discrete import odds


class Poisson(Cumulative):
    """The number of events that come at this rate."""

    def __init__(self, rate: Any = None, log_rate: Any = None) -> None:
        if (rate is None) == (log_rate is None):
            raise ValueError("Give a Poisson distribution either rate or log_rate.")
        self.rate = tf.exp(log_rate) if rate is None else tf.convert_to_tensor(rate)
        self.log_rate = tf.math.log(rate) if log_rate is None else tf.convert_to_tensor(log_rate)
        self.dtype = self.rate.dtype

    def mean(self) -> tf.Tensor:
        return tf.identity(self.rate)

    _example = variance = mean

    def mode(self) -> tf.Tensor:
        return tf.floor(self.rate)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return tf.random.poisson(shape, self.rate, self.dtype, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        x = self._value(value)
        return tf.subtract(x * self.log_rate - tf.math.lgamma(1 + x), self.rate, name)

    def cdf(self, value: Any) -> tf.Tensor:
        return tf.math.igammac(1 + self._value(value), self.rate)


class _Tally(Described):
    """How often each place of the last axis comes up in `total_count` draws."""

    event_rank = 1
    total_count: tf.Tensor
    _shares: tf.Tensor

    def _spread(self) -> tf.Tensor:
        return self.total_count[..., None]

    def mean(self) -> tf.Tensor:
        return self.total_count[..., None] * self._shares

    _example = mean

    def variance(self) -> tf.Tensor:
        return self._spread() * self._shares * (1 - self._shares)

    def covariance(self) -> tf.Tensor:
        return covariance_of(self._shares, self.variance(), self._spread())

    def _log_orders(self, counts: tf.Tensor) -> tf.Tensor:
        return tf.math.lgamma(self.total_count + 1) - tf.reduce_sum(tf.math.lgamma(counts + 1), -1)

    def _counted(self, logits: tf.Tensor, seed: int | None) -> tf.Tensor:
        """`logits` have the shape of the result."""
        size = tf.shape(logits)[-1]
        totals = tf.cast(broadcast(self.total_count, logits[..., 0]), tf.int32)
        drawn = tf.random.categorical(
            tf.reshape(logits, [-1, size]), tf.reduce_max(totals), seed=seed
        )
        is_kept = tf.sequence_mask(tf.reshape(totals, [-1]), dtype=self.dtype)
        counts = tf.math.bincount(tf.cast(drawn, tf.int32), is_kept, size, size, axis=-1)
        return tf.reshape(tf.stop_gradient(counts), tf.shape(logits))


class Multinomial(_Tally):
    """How often each place of the last axis comes up in `total_count` draws."""

    def __init__(self, total_count: Any, logits: Any = None, probs: Any = None) -> None:
        self.logits, self.probs = odds(logits, probs)
        self._shares, self.total_count = alike(self.probs, total_count)
        self.dtype = self.probs.dtype

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self._counted(tf.broadcast_to(self.logits, self._shape_of(shape)), seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        counts = self._value(value)
        one_order = tf.reduce_sum(counts * tf.nn.log_softmax(self.logits), -1)
        return tf.add(one_order, self._log_orders(counts), name)


class DirichletMultinomial(_Tally):
    """A `Multinomial` whose probabilities are drawn from a `Dirichlet`."""

    def __init__(self, total_count: Any, concentration: Any) -> None:
        self.concentration, self.total_count = alike(concentration, total_count)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)
        self._shares = self.concentration / self.total_concentration[..., None]
        self.dtype = self.concentration.dtype

    def _spread(self) -> tf.Tensor:
        count, total = self.total_count, self.total_concentration
        return (count * (count + total) / (1 + total))[..., None]

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        parts = tf.random.gamma(
            shape, broadcast(self.concentration, self.mean()), None, self.dtype, seed
        )
        return self._counted(tf.math.log(parts), second_seed(seed, "dirichlet_multinomial"))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        counts = self._value(value)
        one_order = tf.math.lbeta(self.concentration + counts) - tf.math.lbeta(self.concentration)
        return tf.add(one_order, self._log_orders(counts), name)
