"""Layers that last as attributes, and whose weights have the names that TF1's scopes gave them."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .base import Layer, Network
    from .features import DenseFeatures, LinearFeatures, SequenceFeatures
    from .stock import (
        BatchNormalization,
        Conv1D,
        Conv2D,
        Conv2DTranspose,
        Conv3D,
        Conv3DTranspose,
        Dense,
        SeparableConv1D,
        SeparableConv2D,
    )
    from .weight import Variable, Weight

__getattr__, __all__ = lazy_exports(__name__)
