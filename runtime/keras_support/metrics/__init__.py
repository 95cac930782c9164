"""Keras metrics that count as TF1's did."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .class_metrics import (
        AveragePrecisionAtK,
        Concatenation,
        ConfusionMatrix,
        Covariance,
        MeanIoU,
        MeanPerClassAccuracy,
        PearsonCorrelation,
        PrecisionAtK,
        RecallAtK,
    )
    from .class_scores import ClassFScore, ClassPrecision, ClassRecall
    from .confusion import (
        AUC,
        BestF1Score,
        FalseNegatives,
        FalsePositives,
        Precision,
        Recall,
        SensitivityAtSpecificity,
        SpecificityAtSensitivity,
        TrueNegatives,
        TruePositives,
    )
    from .means import (
        Accuracy,
        Mean,
        MeanAbsoluteError,
        MeanCosineDistance,
        MeanRelativeError,
        MeanSquaredError,
        MeanTensor,
        PercentageBelow,
        RootMeanSquaredError,
    )
    from .measuring import measure, metric_variable, split_pairs
    from .reporting import report

__getattr__, __all__ = lazy_exports(__name__)
