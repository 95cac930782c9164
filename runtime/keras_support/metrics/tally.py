"""The base of the metrics here."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core.rank_alignment import align_ranks, rank_gap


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
