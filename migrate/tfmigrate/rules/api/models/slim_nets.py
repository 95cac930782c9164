"""ResNet, VGG and Inception of slim.nets, from `keras_support.v1.nets`."""

from tfmigrate.engine.tables import equivalents, same_names, within
from tfmigrate.rules.api.models.contrib_paths import SLIM

_HOMES = (f"{SLIM}.nets", f"{SLIM}.python.slim.nets")


def _resnet(name: str) -> str:
    sizes = " ".join(f"{name}_{suffix}" for suffix in ("block", 50, 101, 152, 200))
    return f"bottleneck resnet_arg_scope {name} {sizes}"


def _inception(version: int) -> str:
    return " ".join(f"inception_v{version}{suffix}" for suffix in ("", "_base", "_arg_scope"))


# The members of each legacy module, and the module of keras_support.v1.nets that has them.
_MODULES = [
    (
        "resnet_utils",
        "resnet_utils",
        "Block conv2d_same resnet_arg_scope stack_blocks_dense subsample",
    ),
    ("resnet_v1", "resnet_v1", _resnet("resnet_v1")),
    ("resnet_v2", "resnet_v2", _resnet("resnet_v2")),
    ("vgg", "vgg", "vgg_16 vgg_19 vgg_a vgg_arg_scope vgg_d vgg_e"),
    *(("inception", "inception", _inception(version)) for version in (1, 2, 3)),
    *((f"inception_v{version}", "inception", _inception(version)) for version in (1, 2, 3)),
]
NAMES = {
    name: target
    for old, new, members in _MODULES
    for name, target in within(
        tuple(f"{home}.{old}" for home in _HOMES), same_names(f"v1.nets.{new}", members)
    ).items()
}
equivalents(NAMES)
