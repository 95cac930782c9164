"""TF1's metrics of many classes, of rankings and of correlation, as Keras metrics."""

from typing import Any

import keras
import tensorflow as tf

from .._core import step, variables
from .tally import Tally, aligned, weights_like


class ConfusionMatrix(Tally):
    """Rows are labels, and columns predictions."""

    def __init__(self, num_classes: int, name: str | None = None) -> None:
        super().__init__([(num_classes, num_classes)], name, "float64")
        self.num_classes = num_classes

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        cells = tf.stack([tf.reshape(tf.cast(x, tf.int64), [-1]) for x in (y_true, y_pred)], 1)
        flat = None if sample_weight is None else tf.reshape(sample_weight, [-1])
        weights = weights_like(cells[:, 0], flat, tf.float64)
        return [tf.scatter_nd(cells, weights, [self.num_classes] * 2)]

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[0]


class MeanIoU(ConfusionMatrix):
    """Leaves out the classes that neither labels nor predictions have."""

    def interim(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[0]

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        matrix = tf.cast(totals[0], tf.float32)
        overlap = tf.linalg.diag_part(matrix)
        union = tf.reduce_sum(matrix, 0) + tf.reduce_sum(matrix, 1) - overlap
        seen = tf.math.count_nonzero(union, dtype=tf.float32)
        return tf.math.divide_no_nan(tf.reduce_sum(tf.math.divide_no_nan(overlap, union)), seen)


class MeanPerClassAccuracy(ConfusionMatrix):
    """The mean of the classes' accuracies. A class with no example counts as zero."""

    def interim(self, *totals: tf.Tensor) -> tf.Tensor:
        matrix = tf.cast(totals[0], tf.float32)
        return tf.math.divide_no_nan(tf.linalg.diag_part(matrix), tf.reduce_sum(matrix, 1))

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(self.interim(*totals))


class _Ranking(Tally):
    """Compares sets of labels with the `k` best classes. With no `k`, it is given those."""

    def __init__(
        self, k: int | None = None, class_id: int | None = None, name: str | None = None
    ) -> None:
        super().__init__([(), ()], name, "float64")
        self.k, self.class_id = k, class_id

    def parts(self, labels: tf.Tensor, present: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        """The numerator and the denominator that each example adds."""
        raise NotImplementedError

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        best = tf.cast(y_pred if self.k is None else tf.math.top_k(y_pred, self.k)[1], tf.int64)
        if isinstance(y_true, tf.SparseTensor):
            present = tf.sparse.to_dense(y_true.with_values(tf.ones_like(y_true.values, tf.bool)))
            y_true = tf.sparse.to_dense(y_true)
        else:
            present = tf.ones_like(y_true, tf.bool)
        shape = tf.concat([tf.shape(best)[:-1], [-1]], 0)  # A single label needs no axis.
        labels, present = tf.reshape(tf.cast(y_true, tf.int64), shape), tf.reshape(present, shape)
        parts = self.parts(labels, present, best)
        weights = weights_like(parts[0], sample_weight, tf.float64)
        return [tf.reduce_sum(part * weights) for part in parts]

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        return totals[0] / totals[1]

    def _size(self, members: tf.Tensor, chosen: Any = True) -> tf.Tensor:
        """The size of each set along the last axis."""
        chosen = tf.ones_like(members, tf.bool) & chosen
        if self.class_id is not None:
            chosen &= members == self.class_id
        order = tf.range(tf.shape(members)[-1])
        earlier = (order < order[:, None]) & chosen[..., None, :]
        repeated = tf.reduce_any((members[..., None] == members[..., None, :]) & earlier, -1)
        return tf.math.count_nonzero(chosen & ~repeated, -1, dtype=tf.float64)


def _hits(labels: tf.Tensor, present: tf.Tensor, best: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any((best[..., None] == labels[..., None, :]) & present[..., None, :], -1)


class PrecisionAtK(_Ranking):
    """The share of the `k` best classes that are among the labels."""

    def parts(self, labels: tf.Tensor, present: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        return [self._size(best, _hits(labels, present, best)), self._size(best)]


class RecallAtK(_Ranking):
    """The share of the labels that are among the `k` best classes."""

    def parts(self, labels: tf.Tensor, present: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        return [self._size(best, _hits(labels, present, best)), self._size(labels, present)]


class AveragePrecisionAtK(_Ranking):
    """Negative labels are padding."""

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        self._repeats_count = not isinstance(y_true, tf.SparseTensor)
        return super().count(y_true, y_pred, sample_weight)

    def parts(self, labels: tf.Tensor, present: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        present &= labels >= 0
        hits = tf.cast(_hits(labels, present, best), tf.float64)
        precisions = tf.cumsum(hits, -1) / tf.cumsum(tf.ones_like(hits), -1)
        listed = tf.math.count_nonzero(present, -1, dtype=tf.float64)
        relevant = listed if self._repeats_count else self._size(labels, present)
        average = tf.reduce_sum(precisions * hits, -1) / tf.minimum(relevant, self.k)
        return [average, tf.ones_like(average)]


class Covariance(Tally):
    """Weights are frequencies. The sums are float64, which keeps their differences accurate."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__([(6,)], name, "float64")

    def count(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> list[tf.Tensor]:
        y, x = (tf.cast(each, tf.float64) for each in aligned(y_true, y_pred))
        weights = weights_like(x, sample_weight, tf.float64)
        terms = (1, x, y, x * y, x * x, y * y)
        return [tf.stack([tf.reduce_sum(weights * term) for term in terms])]

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        n, x, y, xy, _, _ = tf.unstack(totals[0])
        return tf.cast(tf.where(n > 1, (xy - x * y / n) / (n - 1), float("nan")), tf.float32)


class PearsonCorrelation(Covariance):
    """The linear correlation of predictions and labels."""

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        n, x, y, xy, xx, yy = tf.unstack(totals[0])
        spread = tf.sqrt((xx - x * x / n) * (yy - y * y / n))
        return tf.cast((xy - x * y / n) / spread, tf.float32)


class Concatenation(keras.Metric):
    """All the values seen, joined along `axis`. Make it inside a step."""

    def __init__(self, axis: int = 0, max_size: int | None = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self.axis, self.max_size = axis, max_size

    def update_state(self, values: Any) -> None:
        values, this = tf.convert_to_tensor(values), step.current()
        sizes = values.shape.as_list()
        sizes[self.axis] = 0
        empty = lambda: tf.zeros(sizes, values.dtype)  # noqa: E731
        self._shape = [size or None for size in sizes]
        name = this.unique("metric", "", f"{this.mode}/concatenation")
        self._seen = variables.get_variable(name, empty, local=True, shape=self._shape)
        if not this.training:  # An endless input would fill the memory.
            joined = tf.concat([self._seen, values], self.axis)
            kept = [slice(None)] * (self.axis % len(sizes)) + [slice(self.max_size)]
            self._seen.assign(joined[tuple(kept)])

    def result(self) -> tf.Tensor:
        return self._seen.read_value()
