"""Distributions over a few outcomes."""

from typing import Any

import tensorflow as tf

from .base import Described, covariance_of


def _require_one(logits: Any, probs: Any) -> None:
    if (logits is None) == (probs is None):
        raise ValueError("Give a distribution either logits or probs.")


def binary_odds(logits: Any, probs: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Both, from the one that is given."""
    _require_one(logits, probs)
    if probs is None:
        return tf.convert_to_tensor(logits), tf.sigmoid(logits)
    probs = tf.convert_to_tensor(probs)
    return tf.math.log(probs) - tf.math.log1p(-probs), probs


def odds(logits: Any, probs: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """As `binary_odds`, for outcomes along the last axis."""
    _require_one(logits, probs)
    if probs is None:
        return tf.convert_to_tensor(logits), tf.nn.softmax(logits)
    return tf.math.log(probs), tf.convert_to_tensor(probs)


class Bernoulli(Described):
    """Over 0 and 1, from logits or from probabilities."""

    def __init__(self, logits: Any = None, probs: Any = None, dtype: Any = tf.int32) -> None:
        (self.logits, self.probs), self.dtype = binary_odds(logits, probs), tf.as_dtype(dtype)

    def _example(self) -> tf.Tensor:
        return self.probs

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        uniform = tf.random.uniform(self._shape_of(shape), dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = tf.cast(value, self.logits.dtype)
        pair = value * tf.ones_like(self.logits), self.logits * tf.ones_like(value)
        return tf.negative(tf.nn.sigmoid_cross_entropy_with_logits(*pair), name)

    def entropy(self) -> tf.Tensor:
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def mean(self) -> tf.Tensor:
        return tf.identity(self.probs)

    def variance(self) -> tf.Tensor:
        return self.probs * (1 - self.probs)

    def mode(self) -> tf.Tensor:
        return tf.cast(self.probs > 0.5, self.dtype)

    def _divergence(self, other: "Bernoulli") -> tf.Tensor:
        def side(own: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
            return tf.sigmoid(own) * (tf.nn.softplus(-others) - tf.nn.softplus(-own))

        return side(self.logits, other.logits) + side(-self.logits, -other.logits)


class _Choice(Described):
    def __init__(self, logits: Any = None, probs: Any = None, dtype: Any = tf.int32) -> None:
        (self.logits, self.probs), self.dtype = odds(logits, probs), tf.as_dtype(dtype)

    @property
    def event_size(self) -> tf.Tensor:
        return tf.shape(self.logits)[-1]

    def _drawn_places(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        rows = tf.reshape(self.logits, [-1, self.event_size])
        drawn = tf.transpose(tf.random.categorical(rows, tf.reduce_prod(shape), seed=seed))
        return tf.reshape(drawn, tf.concat([shape, tf.shape(self.logits[..., 0])], 0))

    def entropy(self) -> tf.Tensor:
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def _divergence(self, other: "_Choice") -> tf.Tensor:
        gap = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * gap, -1)


class Categorical(_Choice):
    """Over the places along the last axis, from logits or from probabilities."""

    def _example(self) -> tf.Tensor:
        return self.logits[..., 0]

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return tf.cast(self._drawn_places(shape, seed), self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = tf.cast(value, tf.int32)
        logits = self.logits * tf.ones_like(value, self.logits.dtype)[..., None]
        value *= tf.ones_like(logits[..., 0], tf.int32)
        return tf.negative(tf.nn.sparse_softmax_cross_entropy_with_logits(value, logits), name)

    def mode(self) -> tf.Tensor:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)


class OneHotCategorical(_Choice):
    """A `Categorical` whose values are one-hot rows."""

    event_rank = 1

    def _example(self) -> tf.Tensor:
        return self.logits

    def _rows(self, places: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(places, self.logits.shape[-1] or self.event_size, dtype=self.dtype)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self._rows(self._drawn_places(shape, seed))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        rows = tf.stop_gradient(tf.cast(value, self.logits.dtype))
        pair = rows * tf.ones_like(self.logits), self.logits * tf.ones_like(rows)
        return tf.negative(tf.nn.softmax_cross_entropy_with_logits(*pair), name)

    def mode(self) -> tf.Tensor:
        return self._rows(tf.argmax(self.logits, -1))

    def variance(self) -> tf.Tensor:
        return self.probs * (1 - self.probs)

    def covariance(self) -> tf.Tensor:
        return covariance_of(self.probs, self.variance())
