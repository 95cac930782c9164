"""The layers of slim and contrib.layers that have no weights, and chains of layers."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from ...layers.training_layers import Dropout
from ..scopes import name_scope, variable_scope
from .arg_scopes import add_arg_scope
from .slim_layers import keras_format
from .slim_variables import collect_named_outputs


def _pooling(kind: type[keras.Layer], default_name: str) -> Callable[..., tf.Tensor]:
    def pool(
        inputs: tf.Tensor,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> tf.Tensor:
        if isinstance(kernel_size, tf.TensorShape):
            kernel_size = kernel_size.as_list()
        with name_scope(scope, default_name) as alias:
            layer = kind(kernel_size, stride, padding, keras_format(data_format), autocast=False)
            return collect_named_outputs(outputs_collections, alias, layer(inputs))

    return add_arg_scope(pool)


#: The maximum or the mean of each window. The stride is 2 unless it is given.
max_pool2d = _pooling(keras.layers.MaxPooling2D, "MaxPool2D")
max_pool3d = _pooling(keras.layers.MaxPooling3D, "MaxPool3D")
avg_pool2d = _pooling(keras.layers.AveragePooling2D, "AvgPool2D")
avg_pool3d = _pooling(keras.layers.AveragePooling3D, "AvgPool3D")


@add_arg_scope
def dropout(
    inputs: tf.Tensor,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> tf.Tensor:
    """Takes the share to keep, and drops unless `is_training` is false."""
    with variable_scope(scope, "Dropout") as opened:
        outputs = Dropout(1 - keep_prob, noise_shape, seed)(inputs, training=is_training)
        return collect_named_outputs(outputs_collections, opened.name, tf.identity(outputs))


@add_arg_scope
def flatten(inputs: tf.Tensor, outputs_collections: Any = None, scope: Any = None) -> tf.Tensor:
    """One row for each example."""
    with name_scope(scope, "Flatten") as alias:
        outputs = keras.layers.Flatten(autocast=False)(inputs)
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def softmax(logits: tf.Tensor, scope: Any = None) -> tf.Tensor:
    """Along the last axis."""
    return tf.nn.softmax(logits)


@add_arg_scope
def maxout(inputs: tf.Tensor, num_units: int, axis: int = -1, scope: Any = None) -> tf.Tensor:
    """The maximum of each of `num_units` groups along `axis`."""
    groups = tf.split(inputs, num_units, axis)
    return tf.concat([tf.reduce_max(group, axis, keepdims=True) for group in groups], axis)


@add_arg_scope
def one_hot_encoding(
    labels: tf.Tensor,
    num_classes: int,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: Any = None,
) -> tf.Tensor:
    """`tf.one_hot`, with its result added to `outputs_collections`."""
    with name_scope(scope, "OneHotEncoding") as alias:
        outputs = tf.one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, alias, outputs)


def _chain(
    inputs: Any, layer: Any, arguments: Sequence[Any], default_name: str, options: dict[str, Any]
) -> Any:
    scope = options.pop("scope", None)
    with variable_scope(scope, default_name):
        stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
        for number, args in enumerate(arguments, 1):
            inputs = layer(inputs, *args, **options, scope=f"{stem}_{number}")
    return inputs


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Apply `layer` several times with the same arguments, and new weights each time."""
    return _chain(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Any, stack_args: Sequence[Any], **kwargs: Any) -> Any:
    """Apply `layer` once for each of `stack_args`."""
    arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain(inputs, layer, arguments, "Stack", kwargs)
