"""Distributions that are made of others."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .base import Described, second_seed
from .discrete import Categorical


class Independent(Described):
    """Takes the last axes of a batch for one event: by default, all but the first."""

    def __init__(self, distribution: Any, reinterpreted_batch_ndims: int | None = None) -> None:
        count = reinterpreted_batch_ndims
        count = max(distribution.batch_shape.rank - 1, 0) if count is None else count
        self.distribution, self.reinterpreted_batch_ndims = distribution, count
        self.dtype, self.event_rank = distribution.dtype, distribution.event_rank + count

    def _summed(self, values: tf.Tensor, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(values, list(range(-self.reinterpreted_batch_ndims, 0)), name=name)

    def _example(self) -> tf.Tensor:
        return self.distribution._example()

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        return self.distribution.sample(shape, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return self._summed(self.distribution.log_prob(value), name)

    def entropy(self) -> tf.Tensor:
        return self._summed(self.distribution.entropy())

    def _divergence(self, other: "Independent") -> tf.Tensor:
        return self._summed(self.distribution.kl_divergence(other.distribution))

    def mean(self) -> tf.Tensor:
        return self.distribution.mean()

    def mode(self) -> tf.Tensor:
        return self.distribution.mode()

    def variance(self) -> tf.Tensor:
        return self.distribution.variance()


class _Mixed(Described):
    """Its components' values lie along the axis before those of the event."""

    _choice: Categorical

    def _of_each(self, method: str, *args: Any) -> tf.Tensor:
        raise NotImplementedError

    def _log_probs(self, value: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _weighted(self, values: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
        shares = tf.cast(shares, values.dtype)[(..., *[None] * self.event_rank)]
        return tf.reduce_sum(shares * values, -1 - self.event_rank)

    def _example(self) -> tf.Tensor:
        return self._weighted(self._of_each("_example"), self._choice.probs)

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        drawn = self._of_each("sample", shape, seed)
        logits = (
            self._choice.logits
            + tf.zeros(self.batch_shape_tensor(), self._choice.probs.dtype)[..., None]
        )
        chosen = Categorical(logits).sample(shape, second_seed(seed, "MixtureSameFamily"))
        return self._weighted(drawn, tf.one_hot(chosen, self._choice.event_size))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        joint = self._log_probs(self._value(value)) + tf.nn.log_softmax(self._choice.logits)
        return tf.reduce_logsumexp(joint, -1, name=name)

    def mean(self) -> tf.Tensor:
        return self._weighted(self._of_each("mean"), self._choice.probs)

    def variance(self) -> tf.Tensor:
        offsets = self._of_each("mean") - tf.expand_dims(self.mean(), -1 - self.event_rank)
        return self._weighted(self._of_each("variance") + tf.square(offsets), self._choice.probs)


class MixtureSameFamily(_Mixed):
    """A `Categorical` chooses along the last axis of a batch of distributions."""

    def __init__(self, mixture_distribution: Categorical, components_distribution: Any) -> None:
        self.mixture_distribution = self._choice = mixture_distribution
        self.components_distribution = parts = components_distribution
        self.dtype, self.event_rank = parts.dtype, parts.event_rank

    def _of_each(self, method: str, *args: Any) -> tf.Tensor:
        return getattr(self.components_distribution, method)(*args)

    def _log_probs(self, value: tf.Tensor) -> tf.Tensor:
        return self.components_distribution.log_prob(tf.expand_dims(value, -1 - self.event_rank))


class Mixture(_Mixed):
    """A `Categorical` chooses among a list of distributions."""

    def __init__(self, cat: Categorical, components: Sequence[Any]) -> None:
        self.cat = self._choice = cat
        self.components, self.num_components = list(components), len(components)
        self.dtype, self.event_rank = components[0].dtype, components[0].event_rank

    def _of_each(self, method: str, *args: Any) -> tf.Tensor:
        found = [getattr(each, method)(*args) for each in self.components]
        return tf.stack(found, -1 - self.event_rank)

    def _log_probs(self, value: tf.Tensor) -> tf.Tensor:
        return tf.stack([each.log_prob(value) for each in self.components], -1)
