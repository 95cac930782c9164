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
    from .metrics import (
        AUC,
        Accuracy,
        BestF1Score,
        FalseNegatives,
        FalsePositives,
        Mean,
        MeanAbsoluteError,
        MeanCosineDistance,
        MeanRelativeError,
        MeanSquaredError,
        MeanTensor,
        PercentageBelow,
        Precision,
        Recall,
        RootMeanSquaredError,
        SensitivityAtSpecificity,
        SpecificityAtSensitivity,
        TrueNegatives,
        TruePositives,
        measure,
        metric_variable,
        split_pairs,
    )

__getattr__, __all__ = lazy_exports(__name__)
