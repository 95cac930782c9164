"""The networks of slim.nets, under TF1's variable names, so that published checkpoints restore."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from . import inception, resnet_utils, resnet_v1, resnet_v2, vgg

__getattr__, __all__ = lazy_exports(__name__)
