"""Linear, deep and combined models over feature columns, and the heads that finish them."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .class_heads import ClassificationHead, MultiLabelHead
    from .heads import (
        Head,
        LogisticRegressionHead,
        MultiHead,
        PoissonRegressionHead,
        RegressionHead,
    )
    from .models import BaselineModel, DNNModel, LinearModel, WideDeepModel
    from .optimizing import get_optimizer, optimizer_instance

__getattr__, __all__ = lazy_exports(__name__)
