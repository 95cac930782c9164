"""slim's functions with weights, as layers that can be attributes."""

from ..scoped.base import FunctionLayer
from . import plain_layers, slim_layers, slim_norms


class _SlimLayer(FunctionLayer):
    naming = "scope"


class FullyConnected(_SlimLayer):
    """`fully_connected` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.fully_connected)


class Convolution(_SlimLayer):
    """`convolution` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.convolution)


class Conv1D(_SlimLayer):
    """`conv1d` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.conv1d)


class Conv2D(_SlimLayer):
    """`conv2d` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.conv2d)


class Conv3D(_SlimLayer):
    """`conv3d` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.conv3d)


class Conv2DTranspose(_SlimLayer):
    """`conv2d_transpose` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.conv2d_transpose)


class Conv3DTranspose(_SlimLayer):
    """`conv3d_transpose` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.conv3d_transpose)


class SeparableConv2D(_SlimLayer):
    """`separable_conv2d` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.separable_conv2d)


class BiasAdd(_SlimLayer):
    """`bias_add` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.bias_add)


class EmbedSequence(_SlimLayer):
    """`embed_sequence` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_layers.embed_sequence)


class BatchNorm(_SlimLayer):
    """`batch_norm` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_norms.batch_norm)


class GroupNorm(_SlimLayer):
    """`group_norm` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_norms.group_norm)


class InstanceNorm(_SlimLayer):
    """`instance_norm` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_norms.instance_norm)


class LayerNorm(_SlimLayer):
    """`layer_norm` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(slim_norms.layer_norm)


class Repeat(_SlimLayer):
    """`repeat` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(plain_layers.repeat)


class Stack(_SlimLayer):
    """`stack` as a layer, with `name` for `scope`. It obeys `arg_scope`."""

    function = staticmethod(plain_layers.stack)
