"""Normal distributions with any covariance."""

from typing import Any

import tensorflow as tf

from .base import Described, alike, broadcast
from .normal import LOG_ROOT_TWO_PI, MultivariateNormalDiag


def _log_volume(factor: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.math.log(tf.abs(tf.linalg.diag_part(factor))), -1)


class MultivariateNormalTriL(Described):
    """Standard normals times the lower triangle of `scale_tril`, plus `loc`."""

    event_rank = 1

    def __init__(self, loc: Any = None, scale_tril: Any = None) -> None:
        if scale_tril is None:
            scale_tril = tf.linalg.diag(tf.ones_like(loc))
        factor, self.loc = alike(scale_tril, 0.0 if loc is None else loc)
        self._factor, self.dtype = tf.linalg.band_part(factor, -1, 0), factor.dtype

    def factor(self) -> tf.Tensor:
        """The lower triangle whose product with its transpose is the covariance."""
        return self._factor

    def _example(self) -> tf.Tensor:
        return broadcast(self.loc, self._factor[..., 0])

    mean = mode = _example

    def _draw(self, shape: tf.Tensor, seed: int | None) -> tf.Tensor:
        standard = tf.random.normal(self._shape_of(shape), dtype=self.dtype, seed=seed)
        return tf.linalg.matvec(self._factor, standard) + self.loc

    def _standard_squares(self, columns: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.square(tf.linalg.triangular_solve(self._factor, columns)), [-2, -1])

    def _log_normalizer(self) -> tf.Tensor:
        constant = tf.reduce_sum(tf.ones_like(self._example()), -1) * LOG_ROOT_TWO_PI
        return constant + _log_volume(self._factor)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        squares = self._standard_squares((self._value(value) - self.loc)[..., None])
        return tf.subtract(-0.5 * squares, self._log_normalizer(), name)

    def entropy(self) -> tf.Tensor:
        return self._log_normalizer() + 0.5 * tf.cast(tf.shape(self._factor)[-1], self.dtype)

    def covariance(self) -> tf.Tensor:
        return tf.matmul(self._factor, self._factor, transpose_b=True)

    def variance(self) -> tf.Tensor:
        return tf.linalg.diag_part(self.covariance())

    def divergence_from(
        self, first: "MultivariateNormalTriL | MultivariateNormalDiag"
    ) -> tf.Tensor:
        """`first.kl_divergence(self)`."""
        spread = self._standard_squares(first.factor())
        distance = self._standard_squares((first.mean() - self.mean())[..., None])
        return 0.5 * (spread + distance) + self._log_normalizer() - first.entropy()

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        second = MultivariateNormalTriL(other.mean(), other.factor())
        return tf.identity(second.divergence_from(self), name)


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """With the mean `loc` and this covariance, which must be positive definite."""

    def __init__(self, loc: Any = None, covariance_matrix: Any = None) -> None:
        factor = None if covariance_matrix is None else tf.linalg.cholesky(covariance_matrix)
        super().__init__(loc, factor)
