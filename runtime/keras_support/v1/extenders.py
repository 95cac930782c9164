"""Adds metrics and outputs to a model that is already made, and leaves that one as it is."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._engine.model import DistributedModel
from ..export.serving import PredictOutput
from .settings import settings_of


def _twin(model: Any, method: Callable[..., Any]) -> Any:
    """A model that has another `method`, and shares the weights and the callbacks of `model`."""
    twin: Any = object.__new__(
        type(type(model).__name__, (type(model),), {method.__name__: method})
    )
    # Keras bound `build` to the first model, so it would never mark this one as built.
    vars(twin).update(vars(model), built=model.built or type(model).build is DistributedModel.build)
    return twin


def _predictions(model: Any, features: Any, outputs: Any) -> Any:
    """What `predict_step` makes of `outputs`, without another forward pass."""
    model._outputs = lambda _: outputs
    try:
        return model.predict_step((features,))
    finally:
        del model._outputs


def add_metrics(estimator: Any, metric_fn: Callable[..., Mapping[str, Any]]) -> Any:
    """A model with the same weights that also reports the metrics of `metric_fn`.

    The function is passed whichever it names of `features`, `labels`, `predictions` and `config`.
    """
    compute, wanted = type(estimator).compute_metrics, inspect.signature(metric_fn).parameters

    def compute_metrics(
        model: Any, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Any]:
        offered = {"features": x, "labels": y, "config": settings_of(model)}
        if "predictions" in wanted:
            offered["predictions"] = _predictions(model, x, y_pred)
        added = metric_fn(**{name: value for name, value in offered.items() if name in wanted})
        return {**(compute(model, x, y, y_pred, sample_weight) or {}), **added}

    return _twin(estimator, compute_metrics)


def forward_features(
    estimator: Any,
    keys: str | Sequence[str] | None = None,
    sparse_default_values: Mapping[str, Any] | None = None,
) -> Any:
    """A model with the same weights that gives these features, or all, beside its predictions."""
    predict = type(estimator).predict_step

    def forwarded(features: Any, key: str) -> tf.Tensor:
        if key in (sparse_default_values or {}):
            return tf.sparse.to_dense(features[key], (sparse_default_values or {})[key])
        if isinstance(features[key], tf.SparseTensor):
            raise ValueError(f"To forward the sparse feature {key}, give it a default value.")
        return features[key]

    def predict_step(model: Any, data: Any) -> dict[str, Any]:
        features, predictions = keras.utils.unpack_x_y_sample_weight(data)[0], predict(model, data)
        chosen = [keys] if isinstance(keys, str) else features if keys is None else keys
        added = {key: forwarded(features, key) for key in chosen}
        if clashes := added.keys() & predictions.keys():
            raise ValueError(f"The predictions have {sorted(clashes)} already. Rename the feature.")
        for signatures in step.collection("signatures"):
            for output in map(signatures.get, ("predict", "serving_default")):
                if type(output) is PredictOutput:
                    output.outputs |= added
        return {**predictions, **added}

    return _twin(estimator, predict_step)
