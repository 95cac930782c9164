"""The normalizations of slim and contrib.layers, with their arguments, defaults and names."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ..._distribute.replicas import about_fixed_mean
from ...layers.training_layers import BatchNormalization
from ..scoped_layer import get_layer
from ..scopes import Scope
from ..variable_sharing import get_weight
from .arg_scopes import add_arg_scope
from .slim_variables import collect_named_outputs, layer_scope


def finished(outputs: tf.Tensor, activation: Any, collections: Any, scope: Scope) -> tf.Tensor:
    outputs = outputs if activation is None else activation(outputs)
    return collect_named_outputs(collections, scope.name, outputs)


class _OwnBatchNormalization(BatchNormalization):
    """What contrib did in the cases that it did not leave to `tf.layers`."""

    parameter_order = ("beta", "gamma")
    updates_when_frozen = True


@add_arg_scope
def batch_norm(
    inputs: tf.Tensor,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Callable[..., Any] | None = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = "update_ops",
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm_decay: float = 0.99,
    **options: Any,
) -> tf.Tensor:
    """Trains unless `is_training` is false, and has no gamma unless `scale` is set."""
    if batch_weights is not None or zero_debias_moving_mean:
        raise ValueError("`batch_weights` and `zero_debias_moving_mean` are not supported.")
    inputs, keys = tf.convert_to_tensor(inputs), tf.nest.flatten(updates_collections)
    options |= {f"{name}_initializer": x for name, x in (param_initializers or {}).items()}
    options |= {f"{name}_regularizer": x for name, x in (param_regularizers or {}).items()}
    own = updates_collections != "update_ops" or (fused is not False and inputs.shape.rank == 2)
    with layer_scope(scope, "BatchNorm", reuse, variables_collections) as opened:
        layer = get_layer(
            _OwnBatchNormalization if own else BatchNormalization,
            1 if data_format == "NCHW" else -1,
            decay,
            epsilon,
            center=center,
            scale=scale,
            trainable=trainable,
            fused=fused,
            fused_ranks=(2, 4),
            updates="collected" if "update_ops" in keys else keys[0] or "now",
            name=opened,
            **options,
        )
        outputs = layer(inputs, training=is_training)
        return finished(outputs, activation_fn, outputs_collections, opened)


def _normalized(
    inputs: tf.Tensor,
    axes: list[int],
    epsilon: float,
    shape: Any,
    broadcast: Any,
    wanted: tuple[bool, bool],
    trainable: bool,
    initializers: dict[str, Any] | None = None,
) -> tf.Tensor:
    """`inputs` normalized over `axes`, with those of beta and gamma that are `wanted`."""
    parameters = []
    for name, default, needed in zip(("beta", "gamma"), ("zeros", "ones"), wanted, strict=True):
        first = (initializers or {}).get(name, default)
        weight = needed and get_weight(name, shape, inputs.dtype, first, trainable=trainable)
        parameters.append(tf.reshape(weight, broadcast) if needed else None)
    mean, variance = tf.nn.moments(inputs, axes, keepdims=True)
    variance = about_fixed_mean(mean, variance)
    return tf.nn.batch_normalization(inputs, mean, variance, *parameters, epsilon)


@add_arg_scope
def layer_norm(
    inputs: tf.Tensor,
    center: bool = True,
    scale: bool = True,
    activation_fn: Callable[..., Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> tf.Tensor:
    """Unlike Keras's, it normalizes all axes but the first by default, with epsilon 1e-12."""
    inputs = tf.convert_to_tensor(inputs)
    axes, shape = list(range(inputs.shape.rank))[begin_norm_axis:], inputs.shape[begin_params_axis:]
    epsilon = 1e-3 if inputs.dtype == tf.float16 else 1e-12
    with layer_scope(scope, "LayerNorm", reuse, variables_collections) as opened:
        outputs = _normalized(inputs, axes, epsilon, shape, shape, (center, scale), trainable)
        return finished(outputs, activation_fn, outputs_collections, opened)


@add_arg_scope
def instance_norm(
    inputs: tf.Tensor,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Callable[..., Any] | None = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    """Normalizes each channel of each example by itself."""
    inputs = tf.convert_to_tensor(inputs)
    rank = inputs.shape.rank
    channels = 1 if data_format == "NCHW" else rank - 1
    axes = [axis for axis in range(1, rank) if axis != channels]
    shapes = [inputs.shape[channels]], [-1, *[1] * (rank - 1 - channels)]
    with layer_scope(scope, "InstanceNorm", reuse, variables_collections) as opened:
        outputs = _normalized(
            inputs, axes, epsilon, *shapes, (center, scale), trainable, param_initializers
        )
        return finished(outputs, activation_fn, outputs_collections, opened)


@add_arg_scope
def group_norm(
    inputs: tf.Tensor,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Callable[..., Any] | None = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> tf.Tensor:
    """Normalizes each example within `groups` groups of channels."""
    inputs = tf.convert_to_tensor(inputs)
    rank, sizes = inputs.shape.rank, tf.shape(inputs)
    place, channels = channels_axis % rank, inputs.shape[channels_axis]
    split = [groups, channels // groups]
    grouped = tf.reshape(inputs, tf.concat([sizes[:place], split, sizes[place + 1 :]], 0))
    axes = [place + 1, *(axis % rank + (axis % rank > place) for axis in reduction_axes)]
    shapes = [channels], [*split, *[1] * (rank - 1 - place)]
    with layer_scope(scope, "GroupNorm", reuse, variables_collections) as opened:
        outputs = _normalized(
            grouped, axes, epsilon, *shapes, (center, scale), trainable, param_initializers
        )
        outputs = tf.ensure_shape(tf.reshape(outputs, sizes), inputs.shape)
        return finished(outputs, activation_fn, outputs_collections, opened)


def unit_norm(inputs: tf.Tensor, dim: int, epsilon: float = 1e-7, scope: Any = None) -> tf.Tensor:
    """`inputs`, scaled to a length of one along `dim`."""
    return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))
