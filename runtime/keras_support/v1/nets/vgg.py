"""VGG, with 11, 16 or 19 layers. Its dense layers are convolutions."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ...regularizers import l2_regularizer
from .. import slim
from ..scopes import variable_scope
from ..slim.arg_scopes import Defaults

_WIDTHS = (64, 128, 256, 512, 512)


def vgg_arg_scope(weight_decay: Any = 0.0005) -> Defaults:
    """The defaults that VGG was trained with, for `slim.arg_scope`."""
    with (
        slim.arg_scope([slim.conv2d], padding="SAME"),
        slim.arg_scope(
            [slim.conv2d, slim.fully_connected],
            activation_fn=tf.nn.relu,
            biases_initializer="zeros",
            weights_regularizer=l2_regularizer(weight_decay),
        ) as defaults,
    ):
        return defaults


def _vgg(name: str, *lengths: int) -> Callable[..., Any]:
    """`lengths` are the numbers of convolutions before each pooling."""

    def network(
        inputs: tf.Tensor,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        with variable_scope(scope, name) as opened:
            net, collection = inputs, f"{opened.original_name_scope}_end_points"
            with slim.arg_scope([slim.conv2d, slim.max_pool2d], outputs_collections=collection):
                for stage, (length, width) in enumerate(zip(lengths, _WIDTHS, strict=True), 1):
                    net = slim.repeat(net, length, slim.conv2d, width, 3, scope=f"conv{stage}")
                    net = slim.max_pool2d(net, 2, scope=f"pool{stage}")
                for stage, window in ((6, 7), (7, 1)):
                    net = slim.conv2d(net, 4096, window, padding="VALID", scope=f"fc{stage}")
                    net = slim.dropout(
                        net, dropout_keep_prob, is_training=is_training, scope=f"dropout{stage}"
                    )
                net = slim.conv2d(
                    net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8"
                )
            end_points = slim.convert_collection_to_dict(collection)
            if spatial_squeeze:
                net = tf.squeeze(net, [1, 2], name="fc8/squeezed")
                end_points[f"{opened.name}/fc8"] = net
            return net, end_points

    network.__name__ = name
    network.default_image_size = 224  # type: ignore[attr-defined]
    return network


#: The logits of VGG with 11 (a), 16 (d) or 19 (e) layers, and its end points by name.
vgg_a = _vgg("vgg_a", 1, 1, 2, 2, 2)
vgg_16 = vgg_d = _vgg("vgg_16", 2, 2, 3, 3, 3)
vgg_19 = vgg_e = _vgg("vgg_19", 2, 2, 4, 4, 4)
