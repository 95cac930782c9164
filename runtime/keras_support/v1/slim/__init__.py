"""The functions of slim and contrib.layers, with their arguments and defaults, on Keras layers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from ...layers.training_layers import Dropout
from ..scopes import name_scope, variable_scope
from .arg_scopes import (
    add_arg_scope,
    arg_scope,
    arg_scope_func_key,
    current_arg_scope,
    has_arg_scope,
)
from .slim_layers import (
    bias_add,
    conv1d,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    convolution,
    embed_sequence,
    fully_connected,
    keras_format,
    separable_conv2d,
)
from .slim_norms import batch_norm, group_norm, instance_norm, layer_norm, unit_norm
from .slim_variables import (
    add_model_variable,
    analyze_vars,
    collect_named_outputs,
    convert_collection_to_dict,
    filter_variables,
    get_local_variables,
    get_model_variables,
    get_trainable_variables,
    get_unique_variable,
    get_variables,
    get_variables_by_name,
    get_variables_by_suffix,
    get_variables_to_restore,
    last_dimension,
    local_variable,
    model_variable,
    variable,
)

__all__ = [
    "add_arg_scope",
    "add_model_variable",
    "analyze_vars",
    "arg_scope",
    "arg_scope_func_key",
    "avg_pool2d",
    "avg_pool3d",
    "batch_norm",
    "bias_add",
    "collect_named_outputs",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "convert_collection_to_dict",
    "convolution",
    "current_arg_scope",
    "dropout",
    "embed_sequence",
    "filter_variables",
    "flatten",
    "fully_connected",
    "get_local_variables",
    "get_model_variables",
    "get_trainable_variables",
    "get_unique_variable",
    "get_variables",
    "get_variables_by_name",
    "get_variables_by_suffix",
    "get_variables_to_restore",
    "group_norm",
    "has_arg_scope",
    "instance_norm",
    "last_dimension",
    "layer_norm",
    "linear",
    "local_variable",
    "max_pool2d",
    "max_pool3d",
    "maxout",
    "model_variable",
    "one_hot_encoding",
    "relu",
    "relu6",
    "repeat",
    "separable_conv2d",
    "softmax",
    "stack",
    "unit_norm",
    "variable",
]

relu = functools.partial(fully_connected, activation_fn=tf.nn.relu)
relu6 = functools.partial(fully_connected, activation_fn=tf.nn.relu6)
linear = functools.partial(fully_connected, activation_fn=None)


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
    with variable_scope(scope, "Dropout") as opened:
        outputs = Dropout(1 - keep_prob, noise_shape, seed)(inputs, training=is_training)
        return collect_named_outputs(outputs_collections, opened.name, tf.identity(outputs))


@add_arg_scope
def flatten(inputs: tf.Tensor, outputs_collections: Any = None, scope: Any = None) -> tf.Tensor:
    with name_scope(scope, "Flatten") as alias:
        outputs = keras.layers.Flatten(autocast=False)(inputs)
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def softmax(logits: tf.Tensor, scope: Any = None) -> tf.Tensor:
    return tf.nn.softmax(logits)


@add_arg_scope
def maxout(inputs: tf.Tensor, num_units: int, axis: int = -1, scope: Any = None) -> tf.Tensor:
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
