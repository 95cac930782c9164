"""Keras's layers with weights, named and initialized as the functions of `tf.layers` did it."""

from typing import Any, ClassVar

import keras

from ...layers import training_layers
from ..scoped_layer import get_layer
from .base import FunctionLayer


class _Stock(FunctionLayer):
    kind: ClassVar[type[keras.Layer]]

    def call(self, inputs: Any, **options: Any) -> Any:
        mode = {"training": options.pop("training")} if "training" in options else {}
        return get_layer(self.kind, *self._args, **self._options | options)(inputs, **mode)


def _layer(kind: type[keras.Layer]) -> type[FunctionLayer]:
    return type(kind.__name__, (_Stock,), {"kind": kind, "__module__": __name__})


#: The Keras layer of this name. Its weights are in the scope of its call, and inherit its defaults.
Dense = _layer(keras.layers.Dense)
Conv1D = _layer(keras.layers.Conv1D)
Conv2D = _layer(keras.layers.Conv2D)
Conv3D = _layer(keras.layers.Conv3D)
Conv2DTranspose = _layer(keras.layers.Conv2DTranspose)
Conv3DTranspose = _layer(keras.layers.Conv3DTranspose)
SeparableConv1D = _layer(keras.layers.SeparableConv1D)
SeparableConv2D = _layer(keras.layers.SeparableConv2D)
BatchNormalization = _layer(training_layers.BatchNormalization)
