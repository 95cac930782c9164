"""The base of the metrics here, and their use in the middle of a model's code."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from .._core import step, unfetched_ops, variables
from .._core.rank_alignment import align_ranks, rank_gap
from .._distribute import replicas


class Measured(NamedTuple):
    """A metric's value with this batch counted. TF1 code expects a pair."""

    value: tf.Tensor
    update: tf.Tensor


def measure(metric: keras.Metric, *args: Any, scope: str | None = None, **kwargs: Any) -> Measured:
    """Update `metric` and read it. In training it counts only the steps that use it.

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
    held = metric.totals_for(counts)
    totals = [total + count for total, count in zip(held, counts, strict=True)]
    value = metric.score(*totals)
    pair = Measured(value, metric.interim(*totals))

    def keep_if_used() -> None:
        logged = set(map(id, this.logs.values()))
        if not any(each.consumers() or id(each) in logged for each in pair):
            return
        if not (readers := _only_readers(this, pair.update)):
            return metric.add(counts)
        for variable, total in zip(held, totals, strict=True):
            key = this.unique("log", "", "uncounted")
            this.logs[key], this.uncounted[key] = total, (variable, readers)
            if readers <= this.summaries.keys():
                this.summaries[key] = "totals"

    if value.graph is this.graph:
        this.at_end.append(keep_if_used)
    else:
        metric.add(counts)
    return pair


def _only_readers(this: step.Step, update: tf.Tensor) -> set[str]:
    """The logs that `update` goes into, unless training needs it too."""
    if this.replicas > 1 or "loss" not in this.logs:
        return set()
    run = (x for x in update.graph.get_operations() if x.op_def.is_stateful or x.control_inputs)
    if update.op in unfetched_ops.behind([this.logs["loss"].op, *run]):
        return set()
    behind = {key: unfetched_ops.behind(unfetched_ops.ops_of(x)) for key, x in this.logs.items()}
    return {key for key, ops in behind.items() if update.op in ops}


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


def split_pairs(names_to_tuples: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values and the updates of metrics, each by name."""
    pairs = names_to_tuples.items()
    return {name: pair[0] for name, pair in pairs}, {name: pair[1] for name, pair in pairs}
