"""Smooth stand-ins for discrete choices, which they approach as the temperature falls."""

from typing import Any

import tensorflow as tf

from .base import Distribution, alike
from .discrete import binary_odds, odds
from .scalar import Logistic, open_uniform


class RelaxedBernoulli(Distribution):
    """The sigmoid of noisy logits."""

    def __init__(self, temperature: Any, logits: Any = None, probs: Any = None) -> None:
        logits, self.probs = binary_odds(logits, probs)
        self.logits, self.temperature = alike(logits, temperature)
        self.distribution = Logistic(self.logits / self.temperature, 1 / self.temperature)
        self.dtype = self.logits.dtype

    def _example(self) -> tf.Tensor:
        return self.distribution.mean()

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return tf.sigmoid(self.distribution.sample(shape, seed))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        one, zero = tf.math.log(self._value(value)), tf.math.log1p(-self._value(value))
        return tf.subtract(self.distribution.log_prob(one - zero), one + zero, name)


class _Gumbel(Distribution):
    event_rank = 1

    def __init__(
        self, temperature: Any, logits: Any = None, probs: Any = None, dtype: Any = None
    ) -> None:
        logits, self.probs = odds(logits, probs)
        self.logits, self.temperature = alike(logits, temperature)
        self.dtype = self.logits.dtype

    def _example(self) -> tf.Tensor:
        return self.logits

    def _drawn_logs(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        noise = -tf.math.log(-tf.math.log(open_uniform(self._shape_of(shape), self.dtype, seed)))
        return tf.nn.log_softmax((noise + self.logits) / self.temperature[..., None])

    def _log_prob_of_logs(self, logs: tf.Tensor) -> tf.Tensor:
        size = tf.cast(tf.shape(self.logits)[-1], self.dtype)
        weights = tf.nn.log_softmax(self.logits - logs * self.temperature[..., None])
        normalizer = tf.math.lgamma(size) + (size - 1) * tf.math.log(self.temperature)
        return normalizer + tf.reduce_sum(weights, -1)


class ExpRelaxedOneHotCategorical(_Gumbel):
    """The logarithms of a `RelaxedOneHotCategorical`."""

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self._drawn_logs(shape, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.identity(self._log_prob_of_logs(self._value(value)), name)


class RelaxedOneHotCategorical(_Gumbel):
    """The softmax of logits with Gumbel noise."""

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return tf.exp(self._drawn_logs(shape, seed))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        logs = tf.math.log(self._value(value))
        return tf.subtract(self._log_prob_of_logs(logs), tf.reduce_sum(logs, -1), name)
