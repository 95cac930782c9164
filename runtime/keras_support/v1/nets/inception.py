"""Inception 1, 2 and 3, built from the tables in `inception_plans`."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from ...initializers import TruncatedNormal, variance_scaling
from ...regularizers import l2_regularizer
from .. import slim
from ..scopes import variable_scope
from ..slim.arg_scopes import Defaults
from .inception_plans import SEPARABLE, V1, V2, V3, Fork, Layer, Mixed

_Outputs = tuple[tf.Tensor, dict[str, tf.Tensor]]
_Widths = Callable[[int], int]


def _defaults(weight_decay: Any, collection: str, normalized: bool, **options: Any) -> Defaults:
    listed = {"moving_mean": [collection], "moving_variance": [collection]}
    usual = {"decay": 0.9997, "epsilon": 0.001, "updates_collections": "update_ops"}
    with (
        slim.arg_scope(
            [slim.conv2d, slim.fully_connected], weights_regularizer=l2_regularizer(weight_decay)
        ),
        slim.arg_scope(
            [slim.conv2d],
            activation_fn=tf.nn.relu,
            normalizer_fn=slim.batch_norm if normalized else None,
            normalizer_params=usual | options | {"variables_collections": listed},
            weights_initializer=variance_scaling(),
        ) as defaults,
    ):
        return defaults


def inception_v1_arg_scope(
    weight_decay: Any = 4e-5,
    use_batch_norm: bool = True,
    batch_norm_var_collection: str = "moving_vars",
) -> Defaults:
    """The defaults that Inception 1 was trained with, for `slim.arg_scope`."""
    return _defaults(weight_decay, batch_norm_var_collection, use_batch_norm)


def inception_v2_arg_scope(
    weight_decay: Any = 4e-5, batch_norm_var_collection: str = "moving_vars"
) -> Defaults:
    """The defaults that Inception 2 was trained with, for `slim.arg_scope`."""
    return _defaults(weight_decay, batch_norm_var_collection, True)


def inception_v3_arg_scope(
    weight_decay: Any = 4e-5,
    batch_norm_var_collection: str = "moving_vars",
    batch_norm_decay: Any = 0.9997,
    batch_norm_epsilon: float = 0.001,
    updates_collections: Any = "update_ops",
    use_fused_batchnorm: bool = True,
) -> Defaults:
    """The defaults that Inception 3 was trained with, for `slim.arg_scope`."""
    return _defaults(
        weight_decay,
        batch_norm_var_collection,
        True,
        decay=batch_norm_decay,
        epsilon=batch_norm_epsilon,
        updates_collections=updates_collections,
        fused=use_fused_batchnorm,
    )


def _widths(minimum: int, multiplier: float) -> _Widths:
    if multiplier <= 0:
        raise ValueError("`depth_multiplier` must be positive.")
    return lambda width: max(int(width * multiplier), minimum)


def _first_weights(stddev: float) -> dict[str, Any]:
    return {"weights_initializer": TruncatedNormal(stddev=stddev)} if stddev else {}


def _apply(part: Layer | Fork | Mixed, net: tf.Tensor, widths: _Widths) -> tf.Tensor:
    if isinstance(part, Fork):
        return tf.concat([_apply(layer, net, widths) for layer in part.layers], 3)
    if isinstance(part, Mixed):
        ends = [net] * len(part.branches)
        with variable_scope(part.name):
            for index, branch in enumerate(part.branches):
                with variable_scope(f"Branch_{index}"):
                    for layer in branch:
                        ends[index] = _apply(layer, ends[index], widths)
            return tf.concat(ends, 3)
    options = {"stride": part.stride, "padding": part.padding, "scope": part.name}
    if not part.width:
        pool = slim.max_pool2d if part.name.startswith("Max") else slim.avg_pool2d
        return pool(net, part.window, **options)
    width, options = widths(part.width), options | _first_weights(part.stddev)
    if part is SEPARABLE:
        options["depth_multiplier"] = min(width // 3, 8)
        return slim.separable_conv2d(net, width, part.window, **options)
    return slim.conv2d(net, width, part.window, **options)


def _build(plan: Sequence[Layer | Mixed], net: tf.Tensor, last: str, widths: _Widths) -> _Outputs:
    end_points = {}
    for part in plan:
        net = end_points[part.name] = _apply(part, net, widths)
        if part.name == last:
            return net, end_points
    raise ValueError(f"The network has no end point {last}.")


def inception_v1_base(
    inputs: tf.Tensor, final_endpoint: str = "Mixed_5c", scope: Any = "InceptionV1"
) -> _Outputs:
    """Inception 1 up to `final_endpoint`, and the end points so far."""
    with (
        variable_scope(scope, "InceptionV1"),
        slim.arg_scope([slim.conv2d], **_first_weights(0.01)),
    ):
        return _build(V1, inputs, final_endpoint, int)


def inception_v2_base(
    inputs: tf.Tensor,
    final_endpoint: str = "Mixed_5c",
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    scope: Any = None,
) -> _Outputs:
    """Inception 2 up to `final_endpoint`, and the end points so far."""
    with variable_scope(scope, "InceptionV2"):
        return _build(V2, inputs, final_endpoint, _widths(min_depth, depth_multiplier))


def inception_v3_base(
    inputs: tf.Tensor,
    final_endpoint: str = "Mixed_7c",
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    scope: Any = None,
) -> _Outputs:
    """Inception 3 up to `final_endpoint`, and the end points so far."""
    with variable_scope(scope, "InceptionV3"):
        return _build(V3, inputs, final_endpoint, _widths(min_depth, depth_multiplier))


def _fitting(net: tf.Tensor, size: int) -> tuple[list[int], str]:
    """A square window, cut down to an image that is smaller, and how names spell it."""
    sides = net.shape.as_list()[1:3]
    window = [size, size] if None in sides else [min(size, side) for side in sides]
    return window, f"{window[0]}x{window[1]}"


def _logits(net: tf.Tensor, classes: int, squeeze: bool, scope: str, stddev: float = 0.0) -> Any:
    linear = {"activation_fn": None, "normalizer_fn": None, **_first_weights(stddev)}
    logits = slim.conv2d(net, classes, 1, scope=scope, **linear)
    return tf.squeeze(logits, [1, 2], name="SpatialSqueeze") if squeeze else logits


def _pooled(net: tf.Tensor, size: int, keep_prob: Any) -> tf.Tensor:
    window, spelled = _fitting(net, size)
    net = slim.avg_pool2d(net, window, padding="VALID", scope=f"AvgPool_1a_{spelled}")
    return slim.dropout(net, keep_prob=keep_prob, scope="Dropout_1b")


def _auxiliary_logits(net: tf.Tensor, classes: int, squeeze: bool, widths: _Widths) -> tf.Tensor:
    with variable_scope("AuxLogits"), slim.arg_scope([slim.conv2d], stride=1, padding="SAME"):
        net = _apply(Layer("AvgPool_1a_5x5", (5, 5), 0, 3, "VALID"), net, widths)
        net = _apply(Layer("Conv2d_1b_1x1", (1, 1), 128), net, widths)
        (rows, columns), spelled = _fitting(net, 5)
        whole = Layer(f"Conv2d_2a_{spelled}", (rows, columns), 768, 1, "VALID", 0.01)
        return _logits(_apply(whole, net, widths), classes, squeeze, "Conv2d_2b_1x1", 0.001)


def _classified(logits: tf.Tensor, end_points: dict[str, tf.Tensor], predict: Any) -> _Outputs:
    predictions = predict(logits, scope="Predictions")
    return logits, end_points | {"Logits": logits, "Predictions": predictions}


def inception_v1(
    inputs: tf.Tensor,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    prediction_fn: Callable[..., tf.Tensor] = slim.softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV1",
) -> _Outputs:
    """GoogLeNet's logits, and its end points by name."""
    with (
        variable_scope(scope, "InceptionV1", reuse=reuse) as opened,
        slim.arg_scope([slim.batch_norm, slim.dropout], is_training=is_training),
    ):
        net, end_points = inception_v1_base(inputs, scope=opened)
        with variable_scope("Logits"):
            net = slim.avg_pool2d(net, 7, stride=1, scope="MaxPool_0a_7x7")
            net = slim.dropout(net, dropout_keep_prob, scope="Dropout_0b")
            logits = _logits(net, num_classes, spatial_squeeze, "Conv2d_0c_1x1")
            return _classified(logits, end_points, prediction_fn)


def _scalable(name: str, base: Callable[..., _Outputs], last_size: int) -> Callable[..., _Outputs]:
    """`last_size` is what `base` makes of an image of the usual size."""

    def network(
        inputs: tf.Tensor,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: Any = 0.8,
        min_depth: int = 16,
        depth_multiplier: float = 1.0,
        prediction_fn: Callable[..., tf.Tensor] = slim.softmax,
        spatial_squeeze: bool = True,
        reuse: Any = None,
        scope: Any = name,
    ) -> _Outputs:
        third = base is inception_v3_base
        with (
            variable_scope(scope, name, reuse=reuse) as opened,
            slim.arg_scope([slim.batch_norm, slim.dropout], is_training=is_training),
        ):
            net, end_points = base(
                inputs, min_depth=min_depth, depth_multiplier=depth_multiplier, scope=opened
            )
            if third:
                widths = _widths(min_depth, depth_multiplier)
                end_points["AuxLogits"] = _auxiliary_logits(
                    end_points["Mixed_6e"], num_classes, spatial_squeeze, widths
                )
            with variable_scope("Logits"):
                net = _pooled(net, last_size, dropout_keep_prob)
                end_points |= {"PreLogits": net} if third else {}
                logits = _logits(net, num_classes, spatial_squeeze, "Conv2d_1c_1x1")
            return _classified(logits, end_points, prediction_fn)

    network.__name__ = base.__name__.removesuffix("_base")
    return network


#: The network's logits, and its end points by name.
inception_v2 = _scalable("InceptionV2", inception_v2_base, 7)
inception_v3 = _scalable("InceptionV3", inception_v3_base, 8)
for _network, _size in ((inception_v1, 224), (inception_v2, 224), (inception_v3, 299)):
    _network.default_image_size = _size  # type: ignore[union-attr]
