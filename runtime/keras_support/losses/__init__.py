"""TF1's losses, over the global batch. Each also takes the arguments of `weighted_loss`."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .cross_entropy import (
        sigmoid_cross_entropy,
        softmax_cross_entropy,
        sparse_softmax_cross_entropy,
    )
    from .distances import (
        absolute_difference,
        cosine_distance,
        hinge_loss,
        huber_loss,
        log_loss,
        mean_pairwise_squared_error,
        mean_squared_error,
    )
    from .losses import Reduction, add_loss, along_batch, get_losses, total_loss, weighted_loss

__getattr__, __all__ = lazy_exports(__name__)
