"""TF1's losses, over the global batch on any number of replicas."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .losses import (
        Reduction,
        absolute_difference,
        add_loss,
        along_batch,
        cosine_distance,
        get_losses,
        hinge_loss,
        huber_loss,
        log_loss,
        mean_pairwise_squared_error,
        mean_squared_error,
        sigmoid_cross_entropy,
        softmax_cross_entropy,
        sparse_softmax_cross_entropy,
        total_loss,
        weighted_loss,
    )

__getattr__, __all__ = lazy_exports(__name__)
