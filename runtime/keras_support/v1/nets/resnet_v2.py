"""ResNets whose units begin with their normalization and activation."""

from typing import Any

import tensorflow as tf

from .. import slim
from ..scopes import variable_scope
from . import resnet_utils

#: The defaults that ResNets were trained with, for `slim.arg_scope`.
resnet_arg_scope = resnet_utils.resnet_arg_scope


@slim.add_arg_scope
def bottleneck(
    inputs: tf.Tensor,
    depth: int,
    depth_bottleneck: int,
    stride: int,
    rate: int = 1,
    outputs_collections: Any = None,
    scope: Any = None,
) -> tf.Tensor:
    """A normalization and a ReLU, then three convolutions beside a shortcut."""
    linear = {"activation_fn": None, "normalizer_fn": None}
    with variable_scope(scope, "bottleneck_v2") as opened:
        net = slim.batch_norm(inputs, activation_fn=tf.nn.relu, scope="preact")
        if slim.last_dimension(inputs.shape, 4) == depth:
            skipped = resnet_utils.subsample(inputs, stride, "shortcut")
        else:
            skipped = slim.conv2d(net, depth, 1, stride=stride, scope="shortcut", **linear)
        net = slim.conv2d(net, depth_bottleneck, 1, stride=1, scope="conv1")
        net = resnet_utils.conv2d_same(net, depth_bottleneck, 3, stride, rate, "conv2")
        net = slim.conv2d(net, depth, 1, stride=1, scope="conv3", **linear)
        return slim.collect_named_outputs(outputs_collections, opened.name, skipped + net)


#: The outputs and end points of a ResNet of any `blocks`.
resnet_v2 = resnet_utils.network_maker("resnet_v2", bottleneck, preactivated=True)
#: A `Block` of bottlenecks, of which the last has the stride.
resnet_v2_block = resnet_utils.block_maker(bottleneck)
#: The outputs and end points of the published ResNet with that many layers.
resnet_v2_50 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, 50)
resnet_v2_101 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, 101)
resnet_v2_152 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, 152)
resnet_v2_200 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, 200)
