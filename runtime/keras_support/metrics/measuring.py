"""Metrics in the middle of a model's code, where TF1 gave a value and an update for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from .._core import step, unfetched_ops, variables
from .._distribute import replicas
from .._engine.scoring import MEASURED
from .tally import Tally


class Measured(NamedTuple):
    """A metric's value, and its update, which has this batch counted. TF1 code expects a pair."""

    value: tf.Tensor
    update: tf.Tensor


def measure(metric: keras.Metric, *args: Any, scope: str | None = None, **kwargs: Any) -> Measured:
    """Update `metric` and read it. In training it counts only the steps that use the update.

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
    if this is None or not lazy or MEASURED in this.collected or not isinstance(metric, Tally):
        updated = update()
        if this is not None and this.trace is not None:
            this.trace.collect_totals(metric, scope)
        return Measured(metric.result(), updated)
    counts = [x * replicas.has_examples(x.dtype) for x in metric.count(*args, **kwargs)]
    held = metric.totals_for(counts)
    totals = [total + count for total, count in zip(held, counts, strict=True)]
    value = metric.score(*(total.read_value() for total in held))
    pair = Measured(value, metric.interim(*totals))

    def keep_if_used() -> None:
        logged = set(map(id, this.logs.values()))
        is_read = value.consumers() or id(value) in logged
        if not (pair.update.consumers() or id(pair.update) in logged):
            return metric.add(counts) if is_read and _is_awaited(this, pair.update) else None
        if not (readers := _only_readers(this, pair.update)):
            return metric.add(counts)
        for variable, total in zip(held, totals, strict=True):
            key = this.unique("log", "", "uncounted")
            this.logs[key], this.uncounted[key] = total, (variable, readers)
            if readers <= this.summaries.keys():
                this.summaries[key] = "totals"

    if value.graph is this.graph:
        this.at_end.append(keep_if_used)
        step.collection("metric_updates").append(pair.update.op)
    else:
        metric.add(counts)
    return pair


def _is_awaited(this: step.Step, update: tf.Tensor) -> bool:
    kept = [this.fetched, *this.collected.values()]
    is_kept = any(each is update for items in kept for each in tf.nest.flatten(items))
    return is_kept or any(update.op in op.control_inputs for op in update.graph.get_operations())


def _only_readers(this: step.Step, update: tf.Tensor) -> set[str]:
    """The logs that `update` goes into, unless training needs it too."""
    if "loss" not in this.logs:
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


def split_pairs(names_to_tuples: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values and the updates of metrics, each by name."""
    pairs = names_to_tuples.items()
    return {name: pair[0] for name, pair in pairs}, {name: pair[1] for name, pair in pairs}
