"""Linear, deep and combined models over feature columns, and the heads that finish them."""

from .class_heads import ClassificationHead, MultiLabelHead
from .heads import Head, LogisticRegressionHead, MultiHead, PoissonRegressionHead, RegressionHead
from .models import BaselineModel, DNNModel, LinearModel, WideDeepModel
from .optimizing import get_optimizer, optimizer_instance

__all__ = [
    "BaselineModel",
    "ClassificationHead",
    "DNNModel",
    "Head",
    "LinearModel",
    "LogisticRegressionHead",
    "MultiHead",
    "MultiLabelHead",
    "PoissonRegressionHead",
    "RegressionHead",
    "WideDeepModel",
    "get_optimizer",
    "optimizer_instance",
]
