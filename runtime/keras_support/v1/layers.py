"""The classes and functions of `tf.layers`, for code that subclasses them or passes them around."""

from collections.abc import Callable
from typing import Any

import keras

from ..layers import training_layers
from .scoped_layer import ScopedLayer, scoped


def _with_tf1_order(kind: type[keras.Layer], order: str, **fixed: Any) -> type[ScopedLayer]:
    """`order` names the parameters that TF1 took by position."""

    class Layer(scoped(kind)):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            if len(args) > len(order.split()):
                raise TypeError(f"Pass the arguments of {kind.__name__} after {order} by keyword.")
            super().__init__(**dict(zip(order.split(), args, strict=False)), **kwargs, **fixed)

    Layer.__name__ = Layer.__qualname__ = kind.__name__
    return Layer


def _function(kind: type[ScopedLayer], takes_training: bool = False) -> Callable[..., Any]:
    def apply(inputs: Any, *args: Any, name: Any = None, reuse: Any = None, **kwargs: Any) -> Any:
        mode = {"training": kwargs.pop("training", False)} if takes_training else {}
        return kind(*args, name=name, _scope=name, _reuse=reuse, **kwargs)(inputs, **mode)

    apply.__name__ = kind.__name__.lower()
    return apply


_WEIGHTS = "activation use_bias kernel_initializer bias_initializer kernel_regularizer"
_WINDOW = "filters kernel_size strides padding data_format"
_CONVOLUTION = f"{_WINDOW} dilation_rate {_WEIGHTS}"
_SEPARABLE = f"{_WINDOW} dilation_rate depth_multiplier activation use_bias"
_POOLING = "pool_size strides padding data_format"
_NORMALIZATION = "axis momentum epsilon center scale beta_initializer gamma_initializer"

#: The Keras layer of this name as a `ScopedLayer`, with its parameters in TF1's order.
Dense = _with_tf1_order(keras.layers.Dense, f"units {_WEIGHTS}")
Conv1D = _with_tf1_order(keras.layers.Conv1D, _CONVOLUTION)
Conv2D = _with_tf1_order(keras.layers.Conv2D, _CONVOLUTION)
Conv3D = _with_tf1_order(keras.layers.Conv3D, _CONVOLUTION)
Conv2DTranspose = _with_tf1_order(keras.layers.Conv2DTranspose, f"{_WINDOW} {_WEIGHTS}")
Conv3DTranspose = _with_tf1_order(keras.layers.Conv3DTranspose, f"{_WINDOW} {_WEIGHTS}")
SeparableConv1D = _with_tf1_order(keras.layers.SeparableConv1D, _SEPARABLE)
SeparableConv2D = _with_tf1_order(keras.layers.SeparableConv2D, _SEPARABLE)
MaxPooling1D = _with_tf1_order(keras.layers.MaxPooling1D, _POOLING)
MaxPooling2D = _with_tf1_order(keras.layers.MaxPooling2D, _POOLING)
MaxPooling3D = _with_tf1_order(keras.layers.MaxPooling3D, _POOLING)
AveragePooling1D = _with_tf1_order(keras.layers.AveragePooling1D, _POOLING)
AveragePooling2D = _with_tf1_order(keras.layers.AveragePooling2D, _POOLING)
AveragePooling3D = _with_tf1_order(keras.layers.AveragePooling3D, _POOLING)
Flatten = _with_tf1_order(keras.layers.Flatten, "data_format")
Dropout = _with_tf1_order(training_layers.Dropout, "rate noise_shape seed")
BatchNormalization = _with_tf1_order(training_layers.BatchNormalization, _NORMALIZATION)
#: As on TensorFlow 2, whose fused kernel also took inputs of rank 5.
BatchNormalization5D = _with_tf1_order(
    training_layers.BatchNormalization, _NORMALIZATION, fused_ranks=(4, 5)
)

#: Makes that layer in the current scope, or reuses its weights, and applies it to `inputs`.
dense = _function(Dense)
conv1d = _function(Conv1D)
conv2d = _function(Conv2D)
conv3d = _function(Conv3D)
conv2d_transpose = _function(Conv2DTranspose)
conv3d_transpose = _function(Conv3DTranspose)
separable_conv1d = _function(SeparableConv1D)
separable_conv2d = _function(SeparableConv2D)
max_pooling1d = _function(MaxPooling1D)
max_pooling2d = _function(MaxPooling2D)
max_pooling3d = _function(MaxPooling3D)
average_pooling1d = _function(AveragePooling1D)
average_pooling2d = _function(AveragePooling2D)
average_pooling3d = _function(AveragePooling3D)
flatten = _function(Flatten)
dropout = _function(Dropout, takes_training=True)
batch_normalization = _function(BatchNormalization, takes_training=True)
batch_normalization_5d = _function(BatchNormalization5D, takes_training=True)
