"""A step's metrics: the model's own and those given to `compile`, in evaluation and in training."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import step, unfetched_ops
from .._core.step import Mode, Step
from .._private import internals, model_internals

MEASURED = "measured_logs"  # A training step has this collection if it computes metrics.


def _is_updated(this: Step | None) -> bool:
    return this is None or "compiled_metrics" in this.collected


def compiled_results(model: Any) -> dict[str, Any]:
    compiled = model_internals.compiled_metrics(model)
    is_ready = compiled is not None and compiled.built and _is_updated(step.running_step())
    return dict(compiled.result()) if is_ready else {}


def results(model: Any) -> dict[str, Any]:
    """Keras's `get_metrics_result`, which a model may ask for before the compiled ones count."""
    found = compiled_results(model)
    for metric in model.metrics:
        if metric.name not in ("loss", "compile_metrics"):
            result = metric.result()
            found |= result if isinstance(result, dict) else {metric.name: result}
    return found


def update_compiled(model: Any, labels: Any, outputs: Any, sample_weight: Any) -> None:
    """Count this batch, once, in the metrics that `compile` was given."""
    compiled, this = model_internals.compiled_metrics(model), step.running_step()
    if compiled is None or (this is not None and _is_updated(this)):
        return
    if this is not None:
        this.collected["compiled_metrics"] = []
    if labels is None:
        raise ValueError(
            "The metrics that `compile` was given need labels, but the input has none."
        )
    given = internals.compile_arguments(model)
    named = [x for x in (given["metrics"], given["weighted_metrics"]) if isinstance(x, Mapping)]
    outputs = model._scored(outputs, bool(named))
    if isinstance(outputs, Mapping):
        labels, outputs = _by_name(labels, outputs, [key for each in named for key in each])
    with step.running(None):  # type: ignore[arg-type]  # Their totals last longer than one trace.
        compiled.update_state(labels, outputs, sample_weight)


def _by_name(labels: Any, outputs: Mapping[Any, Any], keys: list[Any]) -> tuple[Any, Any]:
    if not keys and len(outputs) == 1:
        keys = list(outputs)
    if not keys or not outputs.keys() >= set(keys):
        raise ValueError(
            f"The model's outputs are {list(outputs)}. Tell `compile` which of them to compare "
            f"with the labels, as in metrics={{{next(iter(outputs), '')!r}: [...]}}."
        )
    if isinstance(labels, Mapping) and not labels.keys() >= set(keys):
        raise ValueError(
            f"The labels are {list(labels)}, and so not named as the outputs {keys}. Update the "
            "metrics in the model's `compute_metrics` instead."
        )
    own = {key: labels[key] if isinstance(labels, Mapping) else labels for key in keys}
    return own, {key: outputs[key] for key in keys}


def metrics_of(model: Any, x: Any, y: Any, outputs: Any, sample_weight: Any) -> dict[str, Any]:
    """Count this batch. The values are metrics, (value, update) pairs or tensors."""
    found = dict(model.compute_metrics(x, y, outputs, sample_weight) or {})
    update_compiled(model, y, outputs, sample_weight)
    return {**compiled_results(model), **dict(step.collection("reported_metrics")), **found}


def log_in_training(model: Any, x: Any, y: Any, outputs: Any, sample_weight: Any) -> None:
    """Put the running metrics into the logs of a training step."""
    this = step.current()
    found: dict[str, Any] = {}
    kept = list(this.callbacks), dict(this.logs), dict(this.summaries)

    def measure() -> None:
        try:
            found.update(model.compute_metrics(x, y, outputs, sample_weight) or {})
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            message = "The model's own metrics are left to evaluation: in training they raise %r."
            tf.get_logger().warning(message, error)
        update_compiled(model, y, outputs, sample_weight)

    this.fetched += unfetched_ops.loose_ends(measure)
    this.callbacks, this.logs, this.summaries = kept  # What it added was meant for evaluation.
    found = {**compiled_results(model), **dict(step.collection("reported_metrics")), **found}
    for name, metric in found.items():
        value = metric.result() if isinstance(metric, keras.Metric) else metric
        value = tf.convert_to_tensor(value[0] if isinstance(value, tuple | list) else value)
        is_number = value.shape.rank == 0 and value.dtype.is_floating
        if is_number and name not in ("loss", *this.logs) and _is_counted(value):
            this.logs[name] = value
            step.collection(MEASURED).append(name)


def _is_counted(value: tf.Tensor) -> bool:
    """Not so a metric that the model's code updates only when it evaluates."""
    ops = unfetched_ops.behind(unfetched_ops.ops_of(value))
    handles = [op.inputs[0] for op in ops if op.type == "ReadVariableOp"]
    writes = (op for each in handles for op in each.consumers() if op.type != "ReadVariableOp")
    return not tf.is_symbolic_tensor(value) or any(True for _ in writes)


@contextlib.contextmanager
def only_metrics_restart(model: Any) -> Iterator[None]:
    """The end of an epoch is not the end of the run, for what a model keeps between steps."""
    of_metrics = (f"{Mode.TRAIN}/", f"{Mode.EVAL}/")
    kept = [x for name, x in model.store.local.items() if not name.startswith(of_metrics)]
    values = [np.copy(variable.numpy()) for variable in kept]
    yield
    for variable, value in zip(kept, values, strict=True):
        variable.assign(value)
