"""Metrics that one evaluation adds to the model's own."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import keras

from .extenders import add_metrics


@dataclasses.dataclass
class MetricSpec:
    """`metric_fn`, of these entries of the predictions, the labels and the features."""

    metric_fn: Callable[..., Any]
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def __call__(self, features: Any, labels: Any, predictions: Any) -> Any:
        values = {
            ("labels", "label", "targets", "target"): _entry(labels, self.label_key),
            ("predictions", "prediction", "logits", "logit"): _entry(
                predictions, self.prediction_key
            ),
        }
        names = list(inspect.signature(self.metric_fn).parameters)
        given = {name: value for known, value in values.items() for name in known if name in names}
        if self.weight_key is not None:
            given["weight" if "weight" in names else "weights"] = features[self.weight_key]
        # A parameter of another name takes the predictions.
        unnamed = [] if {*list(values)[1]} & {*names} else [list(values.values())[1]]
        return self.metric_fn(*unnamed, **given)


def _entry(values: Any, key: str | None) -> Any:
    if key is not None:
        return values[key]
    if isinstance(values, Mapping) and len(values) != 1:
        raise ValueError(f"The metric needs a key to choose among {sorted(values)}.")
    return next(iter(values.values())) if isinstance(values, Mapping) else values


class ExtraMetrics(keras.callbacks.Callback):
    """Each is a `MetricSpec`, or a function of the predictions and the labels."""

    def __init__(self, metrics: Mapping[Any, Any] | None) -> None:
        super().__init__()
        self.metrics = metrics or {}

    def _compute(self, features: Any, labels: Any, predictions: Any) -> dict[str, Any]:
        found = {}
        for key, metric in self.metrics.items():
            name, entry = key if isinstance(key, tuple) else (key, None)
            if isinstance(metric, MetricSpec):
                found[name] = metric(features, labels, predictions)
            else:
                found[name] = metric(_entry(predictions, entry), _entry(labels, None))
        return found

    def on_test_begin(self, logs: Any = None) -> None:
        extended = type(add_metrics(self.model, self._compute))
        self.model.compute_metrics = functools.partial(extended.compute_metrics, self.model)

    def on_test_end(self, logs: Any = None) -> None:
        del self.model.compute_metrics
