"""What all distributions share."""

import functools
import hashlib
import math
from typing import Any

import tensorflow as tf


class Distribution:
    """Its methods take and give tensors whose axes are those of samples, batch and event."""

    dtype: tf.DType
    event_rank = 0

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def _example(self) -> tf.Tensor:
        """A tensor with the shape of one sample."""
        raise NotImplementedError

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        raise NotImplementedError

    def _divergence(self, other: Any) -> tf.Tensor:
        raise NotImplementedError(f"No divergence is known for {type(self).__name__}.")

    def _shape_of(self, sample_shape: tf.Tensor) -> tf.Tensor:
        return tf.concat([sample_shape, tf.shape(self._example())], 0)

    def _value(self, value: Any) -> tf.Tensor:
        return tf.convert_to_tensor(value, self.dtype)

    @property
    def batch_shape(self) -> tf.TensorShape:
        return self._example().shape[: -self.event_rank or None]

    @property
    def event_shape(self) -> tf.TensorShape:
        return self._example().shape[-self.event_rank :] if self.event_rank else tf.TensorShape([])

    def batch_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._example())[: -self.event_rank or None]

    def event_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._example())[tf.rank(self._example()) - self.event_rank :]

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.exp(self.log_prob(value), name=name)

    def sample(
        self, sample_shape: Any = (), seed: int | None = None, name: Any = None
    ) -> tf.Tensor:
        shape = tf.reshape(tf.convert_to_tensor(sample_shape, tf.int32), [-1])
        known = tf.get_static_value(shape)
        return tf.identity(self._draw(shape if known is None else tf.constant(known), seed), name)

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        if not (isinstance(other, type(self)) or isinstance(self, type(other))):
            kinds = type(self).__name__, type(other).__name__
            raise NotImplementedError(f"No divergence is known between {' and '.join(kinds)}.")
        return tf.identity(self._divergence(other), name)


class Described(Distribution):
    """One whose variance and entropy are known."""

    def variance(self) -> tf.Tensor:
        raise NotImplementedError

    def entropy(self) -> tf.Tensor:
        raise NotImplementedError

    def stddev(self) -> tf.Tensor:
        return tf.sqrt(self.variance())

    def cross_entropy(self, other: Any, name: str | None = None) -> tf.Tensor:
        return tf.add(self.entropy(), self.kl_divergence(other), name)


class Cumulative(Described):
    """One over numbers, whose `cdf` is known too."""

    def cdf(self, value: Any) -> tf.Tensor:
        raise NotImplementedError

    def log_cdf(self, value: Any) -> tf.Tensor:
        return tf.math.log(self.cdf(value))

    def survival_function(self, value: Any) -> tf.Tensor:
        return 1 - self.cdf(value)

    def log_survival_function(self, value: Any) -> tf.Tensor:
        return tf.math.log1p(-self.cdf(value))


class Symmetric(Cumulative):
    """One that is a standard one, stretched by `scale` and moved to `loc`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc, self.scale = alike(loc, scale)
        self.dtype = self.loc.dtype

    def _standard(self, value: Any) -> tf.Tensor:
        return (self._value(value) - self.loc) / self.scale

    def _scales(self) -> tf.Tensor:
        return self.scale * tf.ones_like(self.loc)

    def _example(self) -> tf.Tensor:
        return self.loc * tf.ones_like(self.scale)

    def mean(self) -> tf.Tensor:
        return self._example()

    def mode(self) -> tf.Tensor:
        return self._example()

    def survival_function(self, value: Any) -> tf.Tensor:
        return self.cdf(2 * self.loc - self._value(value))

    def log_survival_function(self, value: Any) -> tf.Tensor:
        return self.log_cdf(2 * self.loc - self._value(value))


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None
) -> tf.Tensor:
    """The Kullback-Leibler divergence between two distributions of one kind."""
    return distribution_a.kl_divergence(distribution_b, name)


def alike(*parameters: Any) -> list[tf.Tensor]:
    """As tensors of one dtype."""
    dtype = next((x.dtype for x in parameters if tf.is_tensor(x)), None)
    first = tf.convert_to_tensor(parameters[0], dtype)
    return [first, *(tf.convert_to_tensor(x, first.dtype) for x in parameters[1:])]


def broadcast(*parameters: tf.Tensor) -> tf.Tensor:
    """The first, in the shape of all together."""
    return functools.reduce(lambda found, x: found * tf.ones_like(x), parameters)


def where_defined(condition: tf.Tensor, value: tf.Tensor, otherwise: float = math.nan) -> tf.Tensor:
    return tf.where(condition, value, tf.constant(otherwise, value.dtype))


def second_seed(seed: int | None, salt: str) -> int | None:
    """The seed that TF1 gave the second random op of a sample."""
    digest = hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()
    return None if seed is None else int(digest[:8], 16) % 2**31


def covariance_of(shares: tf.Tensor, variance: tf.Tensor, factor: Any = 1) -> tf.Tensor:
    """For parts of a whole, each of which grows at the cost of the others."""
    return tf.linalg.set_diag(-(factor * shares)[..., None] * shares[..., None, :], variance)
