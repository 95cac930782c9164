"""SavedModels with the signatures that TF1 gave them."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .exporters import BestExporter, Exporter, FinalExporter, LatestExporter
    from .predictor import Predictor
    from .serving import (
        ClassificationOutput,
        PredictOutput,
        RegressionOutput,
        ServingInput,
        TensorServingInput,
        declare_signatures,
        export_model,
        parsing_serving_input,
        raw_serving_input,
        signature_input,
    )

__getattr__, __all__ = lazy_exports(__name__)
