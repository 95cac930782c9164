"""Keras's layers with weights, named and initialized as the functions of `tf.layers` did it."""

from typing import Any, ClassVar

import keras

from ...layers import training_layers
from ..scoped_layer import get_layer
from .base import FunctionLayer


class StockLayer(FunctionLayer):
    """A layer of the class `kind`, which takes its scope and that scope's defaults in a call."""

    kind: ClassVar[type[keras.Layer]]

    def call(self, inputs: Any, **options: Any) -> Any:
        mode = {"training": options.pop("training")} if "training" in options else {}
        return get_layer(self.kind, *self._args, **self._options | options)(inputs, **mode)


class Dense(StockLayer):
    """Keras's `Dense`, in the scope of its call."""

    kind = keras.layers.Dense


class Conv1D(StockLayer):
    """Keras's `Conv1D`, in the scope of its call."""

    kind = keras.layers.Conv1D


class Conv2D(StockLayer):
    """Keras's `Conv2D`, in the scope of its call."""

    kind = keras.layers.Conv2D


class Conv3D(StockLayer):
    """Keras's `Conv3D`, in the scope of its call."""

    kind = keras.layers.Conv3D


class Conv2DTranspose(StockLayer):
    """Keras's `Conv2DTranspose`, in the scope of its call."""

    kind = keras.layers.Conv2DTranspose


class Conv3DTranspose(StockLayer):
    """Keras's `Conv3DTranspose`, in the scope of its call."""

    kind = keras.layers.Conv3DTranspose


class SeparableConv1D(StockLayer):
    """Keras's `SeparableConv1D`, in the scope of its call."""

    kind = keras.layers.SeparableConv1D


class SeparableConv2D(StockLayer):
    """Keras's `SeparableConv2D`, in the scope of its call."""

    kind = keras.layers.SeparableConv2D


class BatchNormalization(StockLayer):
    """`layers.BatchNormalization`, in the scope of its call."""

    kind = training_layers.BatchNormalization
