"""contrib's regularizers, where no Keras regularizer can stand for them."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from ._core import step

_Regularizer = Callable[[Any], Any]


def _scaled(scale: Any, norm: _Regularizer) -> _Regularizer:
    if not tf.is_tensor(scale) and scale == 0:
        return lambda _: None
    return lambda weight: tf.cast(scale, weight.dtype) * norm(weight)


def l1_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """The sum of magnitudes, times `scale`."""
    return _scaled(scale, lambda weight: tf.reduce_sum(tf.abs(weight)))


def l2_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """Half the sum of squares, times `scale`."""
    return _scaled(scale, tf.nn.l2_loss)


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> _Regularizer:
    """The sum of `l1_regularizer` and `l2_regularizer`."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)])


def sum_regularizer(regularizer_list: Sequence[Any], scope: str | None = None) -> _Regularizer:
    """The sum of several. It gives None if they all do."""

    def total(weight: Any) -> Any:
        terms = [each(weight) for each in regularizer_list if each is not None]
        terms = [term for term in terms if term is not None]
        return tf.add_n(terms) if terms else None

    return total


def apply_regularization(regularizer: _Regularizer, weights_list: Any = None) -> tf.Tensor:
    """The summed penalty on these weights, which also joins the regularization losses."""
    weights = weights_list or step.collection("weights")
    if not weights:
        raise ValueError("There are no weights to regularize.")
    terms = [regularizer(weight) for weight in weights]
    total = tf.add_n([tf.constant(0.0) if term is None else term for term in terms])
    step.collection("regularization_losses").append(total)
    return total
