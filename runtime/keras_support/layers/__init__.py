"""Keras layers that act on the global batch as TF1's did on one device."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .training_layers import (
        BatchNormalization,
        Dropout,
        learning_phase,
        set_learning_phase,
        update_layer_statistics,
    )

__getattr__, __all__ = lazy_exports(__name__)
