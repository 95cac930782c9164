"""Keras metrics that count as TF1's did: every element once, whatever the shape of its batch.

The stock ones average each row first, and threshold what TF1 took as true or false.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from .._core import step, variables
from .._core.rank_alignment import align_ranks, rank_gap
from .._distribute import replicas


class Measured(NamedTuple):
    """A metric's value with this batch counted. TF1 code expects a pair."""

    value: tf.Tensor
    update: tf.Tensor


def measure(metric: keras.Metric, *args: Any, scope: str | None = None, **kwargs: Any) -> Measured:
    """Update `metric` and read it. In training it counts this worker's examples, if it is used.

    `scope` is the name by which a `FedModel` finds its totals among the local variables.
    """
    this = step.running_step()

    @step.effect
    def update() -> tf.Tensor:
        metric.update_state(*args, **kwargs)
        if isinstance(metric, Tally):
            return metric.interim(*(total.value.read_value() for total in metric.variables))
        return metric.result()

    lazy = this is not None and this.training and this.graph is not None and this.trace is None
    if this is None or not lazy or not isinstance(metric, Tally):
        updated = update()
        if this is not None and this.trace is not None:
            this.trace.collect_totals(metric, scope)
        return Measured(metric.result(), updated)
    counts = [x * replicas.has_examples(x.dtype) for x in metric.count(*args, **kwargs)]
    totals = metric.totals_for(counts)
    totals = [total + count for total, count in zip(totals, counts, strict=True)]
    value = metric.score(*totals)
    pair = Measured(value, metric.interim(*totals))

    def keep_if_used() -> None:
        logged = set(map(id, this.logs.values()))
        if any(each.consumers() or id(each) in logged for each in pair):
            metric.add(counts)

    if value.graph is this.graph:
        this.at_end.append(keep_if_used)
    else:
        metric.add(counts)
    return pair


def metric_variable(
    shape: Any, dtype: Any, validate_shape: bool = True, name: str | None = None
) -> tf.Variable:
    """Zeros for a hand-made metric to count in, which start afresh with each run."""
    this = step.current()
    name = this.unique("metric", "", f"{this.mode}/{this.op_prefix}{name or 'count'}")
    return variables.get_variable(name, lambda: tf.zeros(shape, dtype), local=True)


class Tally(keras.Metric):
    """A `score` of sums, to which each batch adds its `count`."""

    def __init__(
        self, shapes: Sequence[Any], name: str | None = None, dtype: str = "float32"
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._add_totals(shapes)

    def _add_totals(self, shapes: Sequence[Any]) -> None:
        for shape in shapes:
            self.add_variable(shape, "zeros", self.dtype, name=type(self).__name__)

    def count(self, *args: Any, **kwargs: Any) -> list[tf.Tensor]:
        raise NotImplementedError

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(totals[0], tf.maximum(totals[1], 0))

    def interim(self, *totals: tf.Tensor) -> tf.Tensor:
        """What TF1's update op gave."""
        return self.score(*totals)

    def totals_for(self, counts: Sequence[tf.Tensor]) -> list[tf.Variable]:
        if not self.variables:  # Some learn their shapes from the first batch.
            self._add_totals([count.shape for count in counts])
        return [variable.value for variable in self.variables]

    def add(self, counts: Sequence[tf.Tensor]) -> None:
        for total, count in zip(self.totals_for(counts), counts, strict=True):
            total.assign_add(count)

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        self.add(self.count(*args, **kwargs))

    def result(self) -> tf.Tensor:
        return self.score(*(variable.value.read_value() for variable in self.variables))


def aligned(y_true: Any, y_pred: Any) -> tuple[tf.Tensor, tf.Tensor]:
    if y_true is None:
        raise ValueError("A metric was given no labels. They are None while the model predicts.")
    y_true, y_pred = align_ranks(y_true, y_pred)
    y_pred.shape.assert_is_compatible_with(y_true.shape)
    return y_true, y_pred


def weights_like(values: tf.Tensor, weights: Any, dtype: Any = tf.float32) -> tf.Tensor:
    """A weight for each of `values`. Those given may have one axis more or less."""
    if weights is None:
        return tf.ones(tf.shape(values), dtype)
    weights = tf.cast(weights, dtype)
    _, weights = align_ranks(values, weights, keep_first=True)
    added = tf.ones([tf.cast(rank_gap(weights, values) == 1, tf.int32)], tf.int32)
    weights = tf.reshape(weights, tf.concat([tf.shape(weights), added], 0))
    return tf.broadcast_to(weights, tf.shape(values))


class Mean(Tally):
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
    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.equal(y_true, tf.cast(y_pred, y_true.dtype))


class MeanAbsoluteError(_MeanOfPairs):
    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.abs(y_pred - tf.cast(y_true, y_pred.dtype))


class MeanSquaredError(_MeanOfPairs):
    def compare(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return tf.square(y_pred - tf.cast(y_true, y_pred.dtype))


class RootMeanSquaredError(MeanSquaredError):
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
    def count(  # type: ignore[override]
        self, y_true: Any, y_pred: Any, normalizer: Any, sample_weight: Any = None
    ) -> list[tf.Tensor]:
        y_true, y_pred = aligned(y_true, y_pred)
        errors, normalizer = align_ranks(tf.abs(y_true - y_pred), normalizer)
        return super().count(tf.math.divide_no_nan(errors, normalizer), sample_weight)


class PercentageBelow(Mean):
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
    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[0]


class FalsePositives(_Outcomes):
    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[1]


class FalseNegatives(_Outcomes):
    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[2]


class TrueNegatives(_Outcomes):
    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[3]


class Precision(_Outcomes):
    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return self._fraction(totals[0], totals[1])


class Recall(_Outcomes):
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


def split_pairs(names_to_tuples: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values and the updates of metrics, each by name."""
    pairs = names_to_tuples.items()
    return {name: pair[0] for name, pair in pairs}, {name: pair[1] for name, pair in pairs}
