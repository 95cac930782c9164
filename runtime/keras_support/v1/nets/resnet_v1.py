"""ResNets whose units end in their activation."""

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
    """Three convolutions beside a shortcut, and a ReLU of their sum."""
    with variable_scope(scope, "bottleneck_v1") as opened:
        if slim.last_dimension(inputs.shape, 4) == depth:
            skipped = resnet_utils.subsample(inputs, stride, "shortcut")
        else:
            skipped = slim.conv2d(
                inputs, depth, 1, stride=stride, activation_fn=None, scope="shortcut"
            )
        net = slim.conv2d(inputs, depth_bottleneck, 1, stride=1, scope="conv1")
        net = resnet_utils.conv2d_same(net, depth_bottleneck, 3, stride, rate, "conv2")
        net = slim.conv2d(net, depth, 1, stride=1, activation_fn=None, scope="conv3")
        return slim.collect_named_outputs(
            outputs_collections, opened.name, tf.nn.relu(skipped + net)
        )


#: The outputs and end points of a ResNet of any `blocks`.
resnet_v1 = resnet_utils.network_maker("resnet_v1", bottleneck, preactivated=False)
#: A `Block` of bottlenecks, of which the last has the stride.
resnet_v1_block = resnet_utils.block_maker(bottleneck)
#: The outputs and end points of the published ResNet with that many layers.
resnet_v1_50 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, 50)
resnet_v1_101 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, 101)
resnet_v1_152 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, 152)
resnet_v1_200 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, 200)
