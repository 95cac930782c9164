"""Trains a compiled Keras model on many workers, as `model_to_estimator` did."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from .._core import variables
from .._engine.model import ScopedModel
from .._private import internals
from ..layers import training_layers
from . import keras2_optimizers
from .canned.optimizing import minimize

# TF1 reported these metrics under other names than they were asked for by.
_TF1_NAMES = {
    "accuracy": "acc",
    "crossentropy": "ce",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}


def _unbuilt(config: Any) -> Any:
    """An inner layer that was built from its config would miss its wrapper's name."""
    if not isinstance(config, dict):
        return config
    return {key: _unbuilt(value) for key, value in config.items() if key != "build_config"}


def _copy(layer: keras.Layer) -> keras.Layer:
    """A layer like this one. The stock ones that are replaced would differ between replicas."""
    config = _unbuilt(layer.get_config())
    if type(layer) is keras.layers.BatchNormalization:
        return training_layers.BatchNormalization(**config, updates="now", infers_when_frozen=True)
    if type(layer) is keras.layers.Dropout:
        return training_layers.Dropout(**config)
    return type(layer).from_config(config)


def _clone(model: keras.Model) -> keras.Model:
    if not isinstance(model, keras.Sequential | keras.Function):
        return _copy(model)
    model.compiled = False  # Or Keras would give the copy an optimizer with variables of its own.
    try:
        return keras.models.clone_model(model, clone_function=_copy, recursive=True)
    finally:
        model.compiled = True


def _as_in_keras_2(optimizer: keras.Optimizer) -> keras.Optimizer:
    kind: Any = getattr(keras2_optimizers, type(optimizer).__name__, None)
    if (
        kind is None
        or hasattr(optimizer, "minimize")
        or optimizer.weight_decay
        or optimizer.use_ema
    ):
        return optimizer
    names = [*dict(kind.defaults).keys() - {"name"}, "clipvalue", "clipnorm", "global_clipnorm"]
    rate = internals.schedule_of(optimizer)
    rate = float(rate.numpy()) if isinstance(rate, keras.Variable) else rate
    return kind(rate, **{name: getattr(optimizer, name) for name in names})


class CompiledModel(ScopedModel):
    """A copy of `keras_model` with its weights, loss, metrics and optimizer.

    Predictions are a dict by the names of the output layers. `version` is that of the TensorFlow
    whose names the metrics keep.
    """

    def __init__(self, keras_model: keras.Model, version: int = 1) -> None:
        super().__init__(name=keras_model.name)  # Keeps that name out of the weights' names.
        if getattr(keras_model, "optimizer", None) is None:
            raise ValueError(f"Compile {keras_model.name} with an optimizer first.")
        self.optimizer = _as_in_keras_2(keras_model.optimizer)
        self.network = _clone(keras_model)  # Variables from outside the strategy cannot train.
        settings = internals.compile_arguments(keras_model)
        names = ("loss", "loss_weights", "metrics", "weighted_metrics")
        self.network.compile(optimizer=None, **{name: settings[name] for name in names})
        asked = [x for x in keras.tree.flatten(settings["metrics"]) if isinstance(x, str)]
        self.renamed = {x: _TF1_NAMES[x] for x in asked if x in _TF1_NAMES and version == 1}
        if self.network.built:
            self._start_from(keras_model)

    def _start_from(self, keras_model: keras.Model) -> None:
        """Each worker drew its own weights, so all take the first one's."""
        for weight, value in zip(self.network.weights, keras_model.get_weights(), strict=True):
            weight.value.assign(variables.chiefs_value(self.strategy, tf.constant(value)))

    def _inputs(self, features: Any) -> Any:
        """A model's inputs are found in a dict by their names."""
        inputs = getattr(self.network, "inputs", None) if self.network.built else None
        if not isinstance(features, Mapping) or not inputs:
            return features
        if internals.takes_a_dict(self.network):
            return dict(features)
        if len(inputs) == len(features) == 1:  # Keras 3 names a Sequential's input otherwise.
            return next(iter(features.values()))
        return [features[each.name] for each in inputs]

    def _output_names(self, count: int) -> list[str]:
        if isinstance(self.network, keras.Sequential):
            return [self.network.layers[-1].name]
        numbered = [f"output_{index + 1}" for index in range(count)]
        return list(getattr(self.network, "output_names", numbered))

    def call(self, features: Any, training: bool = False) -> Any:
        return self.network(self._inputs(_unweighted(features)[0]), training=training)

    def _compared(self, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> tuple[Any, ...]:
        if isinstance(y, Mapping) and not isinstance(y_pred, Mapping):
            listed = [y[name] for name in self._output_names(len(y))]
            y = keras.tree.pack_sequence_as(y_pred, listed)
        own = _unweighted(x)[1]
        if own is not None and sample_weight is not None:
            raise ValueError("The features hold sample_weights already. Pass one set of weights.")
        return None, y, y_pred, sample_weight if own is None else own

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        loss = self.network.compute_loss(*self._compared(x, y, y_pred, sample_weight))
        return loss * tf.distribute.get_strategy().num_replicas_in_sync  # Keras divided by it.

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        found = self.network.compute_metrics(*self._compared(x, y, y_pred, sample_weight))
        losses = ["loss", *(f"{name}_loss" for name in getattr(self.network, "output_names", []))]
        return {self._old_name(key): x for key, x in found.items() if key not in losses}

    def _old_name(self, key: str) -> str:
        """With several outputs, a metric's name follows that of its output."""
        output, joint, metric = key.rpartition("_")
        prefixed = not output or output in getattr(self.network, "output_names", [])
        return f"{output}{joint}{self.renamed.get(metric, metric)}" if prefixed else key

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        minimize(loss, [(self.optimizer, self.network.trainable_weights)])

    def predict_step(self, data: Any) -> dict[str, Any]:
        outputs = keras.tree.flatten(super().predict_step(data))
        return dict(zip(self._output_names(len(outputs)), outputs, strict=True))


def _unweighted(features: Any) -> tuple[Any, Any]:
    """The features, and the examples' weights if those came with them."""
    if isinstance(features, Mapping) and set(features) == {"features", "sample_weights"}:
        return features["features"], features["sample_weights"]
    return features, None
