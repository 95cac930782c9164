"""What both generations of ResNet share: their blocks, their padding and their outline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from ...initializers import variance_scaling
from ...regularizers import l2_regularizer
from .. import slim
from ..scopes import variable_scope
from ..slim.arg_scopes import Defaults

__all__ = ["Block", "conv2d_same", "resnet_arg_scope", "stack_blocks_dense", "subsample"]

Unit = Callable[..., tf.Tensor]
Outputs = tuple[tf.Tensor, dict[str, tf.Tensor]]

# How many units each of the four blocks has, by the depth of the network.
_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}
_ROOT_STRIDE = 4


class Block(NamedTuple):
    """`unit_fn` is applied once for each dict of keyword arguments in `args`."""

    scope: Any
    unit_fn: Unit
    args: Sequence[Mapping[str, Any]]


def resnet_arg_scope(
    weight_decay: Any = 0.0001,
    batch_norm_decay: Any = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Defaults:
    """The defaults that ResNets were trained with, for `slim.arg_scope`."""
    normalizing = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "scale": batch_norm_scale,
        "updates_collections": "update_ops",
    }
    with (
        slim.arg_scope([slim.batch_norm], **normalizing),
        slim.arg_scope([slim.max_pool2d], padding="SAME"),
        slim.arg_scope(
            [slim.conv2d],
            activation_fn=tf.nn.relu,
            normalizer_fn=slim.batch_norm,
            normalizer_params=normalizing,
            weights_initializer=variance_scaling(),
            weights_regularizer=l2_regularizer(weight_decay),
        ) as defaults,
    ):
        return defaults


def subsample(inputs: tf.Tensor, factor: int, scope: Any = None) -> tf.Tensor:
    """Every `factor`-th row and column."""
    return inputs if factor == 1 else slim.max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(
    inputs: tf.Tensor,
    num_outputs: int,
    kernel_size: int,
    stride: int,
    rate: int = 1,
    scope: Any = None,
) -> tf.Tensor:
    """A convolution whose padding, unlike "SAME" with a stride, ignores the size of the image."""
    padding = "SAME"
    if stride != 1:
        margin = (kernel_size - 1) * rate
        sides = [margin // 2, margin - margin // 2]
        inputs, padding = tf.pad(inputs, [[0, 0], sides, sides, [0, 0]]), "VALID"
    return slim.conv2d(
        inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope
    )


def _strides_and_rates(blocks: Sequence[Block], limit: Any) -> Iterator[dict[str, Any]]:
    """The arguments of each unit. Once the image is `limit` times smaller, strides dilate."""
    shrunk, dilation = 1, 1
    for arguments in (each for block in blocks for each in block.args):
        stride = arguments.get("stride", 1)
        if shrunk == limit:
            yield {**arguments, "stride": 1, "rate": dilation}
            dilation *= stride
        else:
            yield {**arguments, "rate": 1}
            shrunk *= stride
    if limit not in (None, shrunk):
        raise ValueError(f"The strides of these blocks do not multiply to {limit}.")


@slim.add_arg_scope
def stack_blocks_dense(
    net: tf.Tensor,
    blocks: Sequence[Block],
    output_stride: Any = None,
    outputs_collections: Any = None,
) -> tf.Tensor:
    """Apply the blocks in turn. Past `output_stride`, their strides become dilations."""
    planned = iter(list(_strides_and_rates(blocks, output_stride)))
    for block in blocks:
        with variable_scope(block.scope, "block") as opened:
            for number in range(1, len(block.args) + 1):
                with variable_scope(f"unit_{number}"):
                    net = block.unit_fn(net, **next(planned))
            slim.collect_named_outputs(outputs_collections, opened.name, net)
    return net


def block_maker(unit: Unit) -> Callable[..., Block]:
    def block(scope: Any, base_depth: int, num_units: int, stride: int) -> Block:
        """Its last unit has the stride."""
        depths = {"depth": 4 * base_depth, "depth_bottleneck": base_depth}
        return Block(
            scope, unit, [depths | {"stride": x} for x in [*[1] * (num_units - 1), stride]]
        )

    return block


def network_maker(name: str, unit: Unit, preactivated: bool) -> Callable[..., Outputs]:
    """`preactivated` units normalize their own input, so the root does not, and the end does."""
    root_options = {"activation_fn": None, "normalizer_fn": None} if preactivated else {}

    def network(
        inputs: tf.Tensor,
        blocks: Sequence[Block],
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> Outputs:
        if include_root_block and output_stride is not None:
            output_stride, rest = divmod(output_stride, _ROOT_STRIDE)
            if rest:
                raise ValueError(f"`output_stride` must be a multiple of {_ROOT_STRIDE}.")
        with (
            variable_scope(scope, name, reuse=reuse) as opened,
            slim.arg_scope([slim.batch_norm], is_training=is_training),
            slim.arg_scope(
                [slim.conv2d, unit, stack_blocks_dense],
                outputs_collections=(collection := f"{opened.original_name_scope}_end_points"),
            ),
        ):
            net = inputs
            if include_root_block:
                with slim.arg_scope([slim.conv2d], **root_options):
                    net = conv2d_same(net, 64, 7, 2, scope="conv1")
                net = slim.max_pool2d(net, 3, stride=2, scope="pool1")
            net = stack_blocks_dense(net, blocks, output_stride)
            if preactivated:
                net = slim.batch_norm(net, activation_fn=tf.nn.relu, scope="postnorm")
            if global_pool:
                net = tf.reduce_mean(net, [1, 2], keepdims=True, name="pool5")
            if num_classes is None:
                return net, slim.convert_collection_to_dict(collection)
            logits = slim.conv2d(
                net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="logits"
            )
            end_points = slim.convert_collection_to_dict(collection)
            return logits, end_points | {"predictions": slim.softmax(logits)}

    network.__name__ = name
    network.default_image_size = 224  # type: ignore[attr-defined]
    return network


def of_depth(
    network: Callable[..., Outputs], block: Callable[..., Block], depth: int
) -> Callable[..., Outputs]:
    """One of the published sizes of `network`."""
    name = f"{network.__name__}_{depth}"

    def sized(
        inputs: tf.Tensor,
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        reuse: Any = None,
        scope: Any = name,
    ) -> Outputs:
        blocks = [
            block(f"block{index + 1}", 64 * 2**index, units, 2 if index < 3 else 1)
            for index, units in enumerate(_UNITS[depth])
        ]
        return network(
            inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope
        )

    sized.__name__ = name
    return sized
