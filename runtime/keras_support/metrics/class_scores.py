"""Precision, recall and F-scores over several classes, of which only some may count."""

from collections.abc import Sequence

import tensorflow as tf

from .class_metrics import ConfusionMatrix


class _ClassScore(ConfusionMatrix):
    def __init__(
        self,
        num_classes: int,
        pos_indices: Sequence[int] | None = None,
        average: str = "micro",
        beta: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(num_classes, name)
        if average not in ("micro", "macro", "weighted"):
            raise ValueError(f"average is micro, macro or weighted, and not {average!r}.")
        classes = [int(x) for x in (range(num_classes) if pos_indices is None else pos_indices)]
        self.classes = sorted(set(classes)) if average == "micro" else classes
        self.average, self.beta = average, beta

    def combine(self, precision: tf.Tensor, recall: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def score(self, *totals: tf.Tensor) -> tf.Tensor:
        matrix, divide = totals[0], tf.math.divide_no_nan
        sums = [tf.linalg.diag_part(matrix), tf.reduce_sum(matrix, 0), tf.reduce_sum(matrix, 1)]
        counts = tf.gather(tf.stack(sums), tf.constant(self.classes, tf.int32), axis=1)
        counts = tf.reduce_sum(counts, 1, keepdims=True) if self.average == "micro" else counts
        right, predicted, labelled = tf.unstack(tf.cast(counts, tf.float32))
        scores = self.combine(divide(right, predicted), divide(right, labelled))
        if self.average == "weighted":
            return divide(tf.reduce_sum(scores * labelled), tf.reduce_sum(labelled))
        return tf.reduce_mean(scores)


class ClassPrecision(_ClassScore):
    """The precision of the classes `pos_indices`, under a micro, macro or weighted `average`."""

    def combine(self, precision: tf.Tensor, recall: tf.Tensor) -> tf.Tensor:
        return precision


class ClassRecall(_ClassScore):
    """As `ClassPrecision`, for the recall."""

    def combine(self, precision: tf.Tensor, recall: tf.Tensor) -> tf.Tensor:
        return recall


class ClassFScore(_ClassScore):
    """As `ClassPrecision`, for the mean in which the recall weighs `beta` times as much."""

    def combine(self, precision: tf.Tensor, recall: tf.Tensor) -> tf.Tensor:
        weight = self.beta**2
        return tf.math.divide_no_nan((1 + weight) * precision * recall, weight * precision + recall)
