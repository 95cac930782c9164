"""The layers of slim and contrib.layers that have weights, as calls of Keras layers."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from ..scoped_layer import get_layer
from ..variable_sharing import get_weight
from .arg_scopes import add_arg_scope
from .slim_norms import finished
from .slim_variables import layer_scope

_WEIGHT_NAMES = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}

# What all of these layers take after their own parameters, in slim's order.
_COMMON = {
    "activation_fn": tf.nn.relu,
    "normalizer_fn": None,
    "normalizer_params": None,
    "weights_initializer": "glorot_uniform",
    "weights_regularizer": None,
    "biases_initializer": "zeros",
    "biases_regularizer": None,
    "reuse": None,
    "variables_collections": None,
    "outputs_collections": None,
    "trainable": True,
    "scope": None,
}
_Layer = tuple[type[keras.Layer], dict[str, Any]]


def _slim_layer(default_name: str) -> Callable[[Callable[..., _Layer]], Callable[..., tf.Tensor]]:
    """Turn a function that chooses a Keras layer into one that also takes `_COMMON` and runs it."""

    def decorate(choose: Callable[..., _Layer]) -> Callable[..., tf.Tensor]:
        own = list(inspect.signature(choose).parameters.values())
        either = inspect.Parameter.POSITIONAL_OR_KEYWORD
        common = [inspect.Parameter(name, either, default=x) for name, x in _COMMON.items()]
        signature = inspect.Signature(sorted([*own, *common], key=lambda each: each.kind))

        def layer(*args: Any, **kwargs: Any) -> tf.Tensor:
            given = signature.bind(*args, **kwargs).arguments
            inputs = given["inputs"] = tf.convert_to_tensor(given["inputs"])
            shared = {name: given.pop(name, default) for name, default in _COMMON.items()}
            return _run(inputs, *choose(**given), default_name, shared)

        layer.__name__ = layer.__qualname__ = choose.__name__  # `repeat` names scopes after it.
        layer.__signature__ = signature  # type: ignore[attr-defined]
        return add_arg_scope(layer)

    return decorate


def _run(
    inputs: tf.Tensor,
    kind: type[keras.Layer],
    options: dict[str, Any],
    default_name: str,
    given: dict[str, Any],
) -> tf.Tensor:
    accepted = inspect.signature(kind.__init__).parameters
    for part in ("kernel", "depthwise", "pointwise"):
        if f"{part}_initializer" in accepted:
            chosen = options.get(f"{part}_initializer") or given["weights_initializer"]
            options[f"{part}_initializer"] = chosen
            options[f"{part}_regularizer"] = given["weights_regularizer"]
    names = _WEIGHT_NAMES
    if kind is keras.layers.DepthwiseConv2D:
        names = names | {"kernel": "depthwise_weights"}
    normalizer, listed_in = given["normalizer_fn"], given["variables_collections"]
    with layer_scope(given["scope"], default_name, given["reuse"], listed_in, names) as opened:
        outputs = get_layer(
            kind,
            use_bias=not normalizer and given["biases_initializer"] is not None,
            bias_initializer=given["biases_initializer"],
            bias_regularizer=given["biases_regularizer"],
            trainable=given["trainable"],
            name=opened,
            **options,
        )(inputs)
        if normalizer:
            outputs = normalizer(outputs, **(given["normalizer_params"] or {}))
        return finished(outputs, given["activation_fn"], given["outputs_collections"], opened)


def keras_format(data_format: str | None) -> str:
    return "channels_first" if (data_format or "").startswith("NC") else "channels_last"


def _window(size: Any, stride: Any, padding: str, data_format: str | None) -> dict[str, Any]:
    layout = keras_format(data_format)
    return {"kernel_size": size, "strides": stride, "padding": padding, "data_format": layout}


@_slim_layer("fully_connected")
def fully_connected(inputs: tf.Tensor, num_outputs: int) -> _Layer:
    """A dense layer, then `normalizer_fn` or a bias, then ReLU unless told otherwise."""
    return keras.layers.Dense, {"units": num_outputs}


#: `fully_connected` with that activation.
relu = functools.partial(fully_connected, activation_fn=tf.nn.relu)
relu6 = functools.partial(fully_connected, activation_fn=tf.nn.relu6)
linear = functools.partial(fully_connected, activation_fn=None)


def _convolution(name: str) -> Callable[..., tf.Tensor]:
    def choose(
        inputs: tf.Tensor,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
    ) -> _Layer:
        kind = getattr(keras.layers, f"Conv{inputs.shape.rank - 2}D")
        window = _window(kernel_size, stride, padding, data_format)
        return kind, window | {"filters": num_outputs, "dilation_rate": rate}

    choose.__name__ = name
    return _slim_layer("Conv")(choose)


def _transposed(rank: int) -> Callable[..., tf.Tensor]:
    def choose(
        inputs: tf.Tensor,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
    ) -> _Layer:
        window = _window(kernel_size, stride, padding, data_format)
        return getattr(keras.layers, f"Conv{rank}DTranspose"), window | {"filters": num_outputs}

    choose.__name__ = f"convolution{rank}d_transpose"
    return _slim_layer(f"Conv{rank}d_transpose")(choose)


# Each is a function of its own, since `arg_scope` tells them apart.
#: A convolution or its transpose, then `normalizer_fn` or a bias, then ReLU unless told otherwise.
convolution = _convolution("convolution")
conv1d = _convolution("convolution1d")
conv2d = _convolution("convolution2d")
conv3d = _convolution("convolution3d")
conv2d_transpose = _transposed(2)
conv3d_transpose = _transposed(3)


@_slim_layer("SeparableConv2d")
def separable_convolution2d(
    inputs: tf.Tensor,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Any = 1,
    *,
    pointwise_initializer: Any = None,
) -> _Layer:
    """A convolution of each channel, then one across them unless `num_outputs` is None."""
    options = _window(kernel_size, stride, padding, data_format)
    options |= {"depth_multiplier": int(depth_multiplier), "dilation_rate": rate}
    if num_outputs is None:
        return keras.layers.DepthwiseConv2D, options
    options |= {"filters": num_outputs, "pointwise_initializer": pointwise_initializer}
    return keras.layers.SeparableConv2D, options


separable_conv2d = separable_convolution2d


@add_arg_scope
def bias_add(
    inputs: tf.Tensor,
    activation_fn: Callable[..., Any] | None = None,
    initializer: Any = "zeros",
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    """Adds a weight called "biases" along the channels."""
    size = inputs.shape[1 if data_format == "NCHW" else -1]
    with layer_scope(scope, "BiasAdd", reuse, variables_collections) as opened:
        biases = get_weight(
            "biases", size, inputs.dtype, initializer, regularizer=regularizer, trainable=trainable
        )
        outputs = tf.nn.bias_add(inputs, biases, data_format)
        return finished(outputs, activation_fn, outputs_collections, opened)


def embed_sequence(
    ids: tf.Tensor,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    """The vector of each id, from a weight called "embeddings"."""
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    with layer_scope(scope, "EmbedSequence", reuse, None):
        table = get_weight(
            "embeddings", shape, None, initializer, regularizer=regularizer, trainable=trainable
        )
    return tf.nn.embedding_lookup(table, ids)
