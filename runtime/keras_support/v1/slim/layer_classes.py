"""slim's functions with weights, as layers that can be attributes."""

from collections.abc import Callable
from typing import Any

from ..scoped.base import FunctionLayer
from . import plain_layers, slim_layers, slim_norms


def _layer(name: str, function: Callable[..., Any]) -> type[FunctionLayer]:
    members = {"function": staticmethod(function), "naming": "scope", "__module__": __name__}
    return type(name, (FunctionLayer,), members)


#: The function of this name as a layer, with `name` for `scope`. `arg_scope` acts on each call.
FullyConnected = _layer("FullyConnected", slim_layers.fully_connected)
Convolution = _layer("Convolution", slim_layers.convolution)
Conv1D = _layer("Conv1D", slim_layers.conv1d)
Conv2D = _layer("Conv2D", slim_layers.conv2d)
Conv3D = _layer("Conv3D", slim_layers.conv3d)
Conv2DTranspose = _layer("Conv2DTranspose", slim_layers.conv2d_transpose)
Conv3DTranspose = _layer("Conv3DTranspose", slim_layers.conv3d_transpose)
SeparableConv2D = _layer("SeparableConv2D", slim_layers.separable_conv2d)
BiasAdd = _layer("BiasAdd", slim_layers.bias_add)
EmbedSequence = _layer("EmbedSequence", slim_layers.embed_sequence)
BatchNorm = _layer("BatchNorm", slim_norms.batch_norm)
GroupNorm = _layer("GroupNorm", slim_norms.group_norm)
InstanceNorm = _layer("InstanceNorm", slim_norms.instance_norm)
LayerNorm = _layer("LayerNorm", slim_norms.layer_norm)
Repeat = _layer("Repeat", plain_layers.repeat)
Stack = _layer("Stack", plain_layers.stack)
