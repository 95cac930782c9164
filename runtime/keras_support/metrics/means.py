"""Means that count every element once, as TF1's did. The stock ones average each row first."""

from typing import Any

import tensorflow as tf

from .._core.rank_alignment import align_ranks
from .tally import Tally, aligned, weights_like


class Mean(Tally):
    """The weighted mean of all elements seen."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__([(), ()], name)

    def count(self, values: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        values = tf.cast(values, self.dtype)
        weights = weights_like(values, sample_weight)
        return [tf.reduce_sum(values * weights), tf.reduce_sum(weights)]


class _MeanOfPairs(Mean):
    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:  # type: ignore[override]
        return super().count(self.compare(*aligned(y_true, y_pred)), sample_weight)


class Accuracy(_MeanOfPairs):
    """The share of predictions that equal their labels."""

    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.equal(y_true, tf.cast(y_pred, y_true.dtype))


class MeanAbsoluteError(_MeanOfPairs):
    """The mean distance between predictions and labels."""

    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.abs(y_pred - tf.cast(y_true, y_pred.dtype))


class MeanSquaredError(_MeanOfPairs):
    """The mean squared distance between predictions and labels."""

    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.square(y_pred - tf.cast(y_true, y_pred.dtype))


class RootMeanSquaredError(MeanSquaredError):
    """The root of the mean squared error over all batches."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return tf.sqrt(super().score(*totals))


class MeanCosineDistance(_MeanOfPairs):
    """Of vectors that have unit length along `axis`."""

    def __init__(self, axis: int, name: str | None = None) -> None:
        super().__init__(name)
        self.axis = axis

    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(y_true * y_pred, self.axis, keepdims=True)

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return 1 - super().score(*totals)


class MeanRelativeError(Mean):
    """The mean of the absolute errors, each divided by its `normalizer`."""

    def count(  # type: ignore[override]
        self, y_true: Any, y_pred: Any, normalizer: Any, sample_weight: Any = None
    ) -> list[tf.Tensor]:
        y_true, y_pred = aligned(y_true, y_pred)
        errors, normalizer = align_ranks(tf.abs(y_true - y_pred), normalizer)
        return super().count(tf.math.divide_no_nan(errors, normalizer), sample_weight)


class PercentageBelow(Mean):
    """The share of values below `threshold`, from 0 to 1."""

    def __init__(self, threshold: float, name: str | None = None) -> None:
        super().__init__(name)
        self.threshold = threshold

    def count(self, values: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        return super().count(tf.less(values, self.threshold), sample_weight)


class MeanTensor(Tally):
    """The mean over batches of each element."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__([], name)

    def count(self, values: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        values = tf.cast(values, self.dtype)
        weights = tf.ensure_shape(weights_like(values, sample_weight), values.shape)
        return [values * weights, weights]
