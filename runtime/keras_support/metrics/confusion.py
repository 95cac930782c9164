"""Metrics of true and false positives. The stock ones threshold what TF1 took as true or false."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .._core import step
from .tally import Tally, aligned, weights_like


class _Outcomes(Tally):
    """Counts true and false positives, then false and true negatives.

    With `thresholds`, there are counts for each. Without, whatever is not zero is positive.
    """

    def __init__(self, thresholds: Sequence[float] | None = None, name: str | None = None) -> None:
        super().__init__([() if thresholds is None else (len(thresholds),)] * 4, name)
        self.thresholds = None if thresholds is None else [float(x) for x in thresholds]

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        y_true, y_pred = aligned(y_true, y_pred)
        weights = tf.reshape(weights_like(y_pred, sample_weight), [-1])
        actual = tf.reshape(tf.cast(tf.cast(y_true, tf.bool), self.dtype), [-1])
        scores = tf.reshape(y_pred, [-1])
        if self.thresholds is None:
            predicted = tf.cast(scores, tf.bool)
        else:
            scores = tf.cast(scores, self.dtype)
            valid = tf.reduce_all((scores >= 0) & (scores <= 1))
            if not step.running_step() or not step.current().training:
                tf.Assert(valid, [f"{type(self).__name__} needs predictions in [0, 1].", scores])
            predicted = scores > tf.constant(self.thresholds, self.dtype)[:, None]
        return [
            tf.reduce_sum(tf.cast(said, self.dtype) * (was * weights), -1)
            for said in (predicted, ~predicted)
            for was in (actual, 1 - actual)
        ]

    def _fraction(self, part: tf.Tensor, rest: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(part, part + rest + (0 if self.thresholds is None else 1e-7))


class TruePositives(_Outcomes):
    """The weight of the positives that were predicted."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[0]


class FalsePositives(_Outcomes):
    """The weight of the negatives that were predicted as positive."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[1]


class FalseNegatives(_Outcomes):
    """The weight of the positives that were missed."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[2]


class TrueNegatives(_Outcomes):
    """The weight of the negatives that were predicted as such."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[3]


class Precision(_Outcomes):
    """The share of the predicted positives that are right."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return self._fraction(totals[0], totals[1])


class Recall(_Outcomes):
    """The share of the positives that were predicted."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return self._fraction(totals[0], totals[2])


def _spread(
    count: int, inner: Sequence[float] | None = None, last: float = 1 + 1e-7
) -> list[float]:
    """Thresholds from just below zero to `last`."""
    even = [index / (count - 1) for index in range(1, count - 1)]
    return [-1e-7, *(even if inner is None else sorted(inner)), last]


class AUC(_Outcomes):
    """Sums trapezoids for either curve; the stock metric interpolates the "PR" one."""

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        summation_method: str = "trapezoidal",
        thresholds: Sequence[float] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(_spread(num_thresholds, thresholds), name)
        methods = ("trapezoidal", "careful_interpolation", "minoring", "majoring")
        if curve not in ("ROC", "PR") or summation_method not in methods:
            raise ValueError(f"curve is ROC or PR, and summation_method one of {methods}.")
        self.curve, self.summation_method = curve, summation_method

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        (tp, fp, fn, tn), epsilon = totals, 1e-6
        if self.curve == "PR" and self.summation_method == "careful_interpolation":
            return _interpolated_area(tp, tp + fp, tp + fn)
        recall = (tp + epsilon) / (tp + fn + epsilon)
        if self.curve == "ROC":
            x, y = fp / (fp + tn + epsilon), recall
        else:
            x, y = recall, (tp + epsilon) / (tp + fp + epsilon)
        ends = {"minoring": tf.reduce_min, "majoring": tf.reduce_max}
        heights = ends.get(self.summation_method, tf.reduce_mean)([y[:-1], y[1:]], 0)
        return tf.reduce_sum((x[:-1] - x[1:]) * heights)


def _interpolated_area(hits: tf.Tensor, predicted: tf.Tensor, positives: tf.Tensor) -> tf.Tensor:
    """The integral of precision, where hits rise in line with predictions between thresholds."""
    gained = hits[:-1] - hits[1:]
    slope = tf.math.divide_no_nan(gained, predicted[:-1] - predicted[1:])
    growth = tf.where(predicted[1:] > 0, tf.math.divide_no_nan(predicted[:-1], predicted[1:]), 1)
    areas = slope * (gained + (hits[1:] - slope * predicted[1:]) * tf.math.log(growth))
    return tf.reduce_sum(tf.math.divide_no_nan(areas, positives[1:]))


class SensitivityAtSpecificity(_Outcomes):
    """The recall at the threshold whose specificity is nearest to the one given."""

    def __init__(
        self, specificity: float, num_thresholds: int = 200, name: str | None = None
    ) -> None:
        super().__init__(_spread(num_thresholds), name)
        self.specificity = specificity

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        tp, fp, fn, tn = totals
        nearest = tf.argmin(tf.abs(self._fraction(tn, fp) - self.specificity))
        return tf.gather(self._fraction(tp, fn), nearest)


class SpecificityAtSensitivity(_Outcomes):
    """The specificity at the threshold whose recall is nearest to the one given."""

    def __init__(
        self, sensitivity: float, num_thresholds: int = 200, name: str | None = None
    ) -> None:
        super().__init__(_spread(num_thresholds, last=1 - 1e-7), name)
        self.sensitivity = sensitivity

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        tp, fp, fn, tn = (total[::-1] for total in totals)  # The highest threshold wins a tie.
        nearest = tf.argmin(tf.abs(self._fraction(tp, fn) - self.sensitivity))
        return tf.gather(self._fraction(tn, fp), nearest)


class BestF1Score(_Outcomes):
    """The F1 score at the threshold that makes it highest."""

    def __init__(self, num_thresholds: int = 200, name: str | None = None) -> None:
        super().__init__(_spread(num_thresholds), name)

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        tp, fp, fn, _ = totals
        precision, recall = self._fraction(tp, fp), self._fraction(tp, fn)
        return tf.reduce_max(2 * precision * recall / (precision + recall + 1e-7))
