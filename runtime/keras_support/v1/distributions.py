"""The probability distributions that policies and variational models use, as TF1 computed them."""

import math
from typing import Any

import tensorflow as tf

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class _Distribution:
    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        raise NotImplementedError

    def _divergence(self, other: Any) -> tf.Tensor:
        raise NotImplementedError

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.exp(self.log_prob(value), name=name)

    def sample(
        self, sample_shape: Any = (), seed: int | None = None, name: Any = None
    ) -> tf.Tensor:
        shape = tf.reshape(tf.convert_to_tensor(sample_shape, tf.int32), [-1])
        known = tf.get_static_value(shape)
        return tf.identity(self._draw(shape if known is None else tf.constant(known), seed), name)

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        if type(other) is not type(self):
            kinds = type(self).__name__, type(other).__name__
            raise NotImplementedError(f"No divergence is known between {' and '.join(kinds)}.")
        return tf.identity(self._divergence(other), name)


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None
) -> tf.Tensor:
    """The Kullback-Leibler divergence between two distributions of one kind."""
    return distribution_a.kl_divergence(distribution_b, name)


def _alike(first: Any, second: Any) -> tuple[tf.Tensor, tf.Tensor]:
    dtype = next((x.dtype for x in (first, second) if tf.is_tensor(x)), None)
    first = tf.convert_to_tensor(first, dtype)
    return first, tf.convert_to_tensor(second, first.dtype)


class Normal(_Distribution):
    """With the mean `loc` and the standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc, self.scale = _alike(loc, scale)
        self.dtype = self.loc.dtype

    def _standard(self, value: Any) -> tf.Tensor:
        return (tf.convert_to_tensor(value, self.dtype) - self.loc) / self.scale

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        shape = tf.concat([shape, tf.shape(self.mean())], 0)
        return tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale + self.loc

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        normalizer = _LOG_ROOT_TWO_PI + tf.math.log(self.scale)
        return tf.subtract(-0.5 * tf.square(self._standard(value)), normalizer, name)

    def cdf(self, value: Any) -> tf.Tensor:
        return 0.5 * tf.math.erfc(-self._standard(value) / math.sqrt(2))

    def entropy(self) -> tf.Tensor:
        return 0.5 + _LOG_ROOT_TWO_PI + tf.math.log(self.stddev())

    def mean(self) -> tf.Tensor:
        return self.loc * tf.ones_like(self.scale)

    mode = mean

    def stddev(self) -> tf.Tensor:
        return self.scale * tf.ones_like(self.loc)

    def variance(self) -> tf.Tensor:
        return tf.square(self.stddev())

    def _divergence(self, other: "Normal") -> tf.Tensor:
        ratio = tf.square(self.scale) / tf.square(other.scale)
        distance = tf.square(self.loc - other.loc) / (2 * tf.square(other.scale))
        return distance + 0.5 * (ratio - 1 - tf.math.log(ratio))


class MultivariateNormalDiag(_Distribution):
    """Independent normals along the last axis."""

    def __init__(self, loc: Any = None, scale_diag: Any = None) -> None:
        self._each = Normal(0.0 if loc is None else loc, 1.0 if scale_diag is None else scale_diag)
        self.loc, self.dtype = self._each.loc, self._each.dtype
        self.mean = self.mode = self._each.mean
        self.stddev, self.variance = self._each.stddev, self._each.variance

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self._each.sample(shape, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._each.log_prob(value), -1, name=name)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self._each.entropy(), -1)

    def _divergence(self, other: "MultivariateNormalDiag") -> tf.Tensor:
        return tf.reduce_sum(self._each.kl_divergence(other._each), -1)


def _require_one(logits: Any, probs: Any) -> None:
    if (logits is None) == (probs is None):
        raise ValueError("Give a distribution either logits or probs.")


class Bernoulli(_Distribution):
    """Over 0 and 1, from logits or from probabilities."""

    def __init__(self, logits: Any = None, probs: Any = None, dtype: Any = tf.int32) -> None:
        _require_one(logits, probs)
        self.dtype = tf.as_dtype(dtype)
        self.probs = tf.sigmoid(logits) if probs is None else tf.convert_to_tensor(probs)
        if logits is None:
            logits = tf.math.log(self.probs) - tf.math.log1p(-self.probs)
        self.logits = tf.convert_to_tensor(logits)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        shape = tf.concat([shape, tf.shape(self.probs)], 0)
        uniform = tf.random.uniform(shape, dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = tf.cast(value, self.logits.dtype)
        pair = value * tf.ones_like(self.logits), self.logits * tf.ones_like(value)
        return tf.negative(tf.nn.sigmoid_cross_entropy_with_logits(*pair), name)

    def entropy(self) -> tf.Tensor:
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def mean(self) -> tf.Tensor:
        return tf.identity(self.probs)

    def mode(self) -> tf.Tensor:
        return tf.cast(self.probs > 0.5, self.dtype)

    def _divergence(self, other: "Bernoulli") -> tf.Tensor:
        def side(own: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
            return tf.sigmoid(own) * (tf.nn.softplus(-others) - tf.nn.softplus(-own))

        return side(self.logits, other.logits) + side(-self.logits, -other.logits)


class Categorical(_Distribution):
    """Over the places along the last axis, from logits or from probabilities."""

    def __init__(self, logits: Any = None, probs: Any = None, dtype: Any = tf.int32) -> None:
        _require_one(logits, probs)
        self.dtype = tf.as_dtype(dtype)
        self.probs = tf.nn.softmax(logits) if probs is None else tf.convert_to_tensor(probs)
        self.logits = tf.math.log(self.probs) if logits is None else tf.convert_to_tensor(logits)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        rows = tf.reshape(self.logits, [-1, tf.shape(self.logits)[-1]])
        drawn = tf.transpose(tf.random.categorical(rows, tf.reduce_prod(shape), seed=seed))
        shape = tf.concat([shape, tf.shape(self.mode())], 0)
        return tf.cast(tf.reshape(drawn, shape), self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = tf.cast(value, tf.int32)
        logits = self.logits * tf.ones_like(value, self.logits.dtype)[..., None]
        value *= tf.ones_like(logits[..., 0], tf.int32)
        return tf.negative(tf.nn.sparse_softmax_cross_entropy_with_logits(value, logits), name)

    def entropy(self) -> tf.Tensor:
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def mode(self) -> tf.Tensor:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)

    def _divergence(self, other: "Categorical") -> tf.Tensor:
        gap = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * gap, -1)
