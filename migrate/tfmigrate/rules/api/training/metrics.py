"""A streaming metric becomes a Keras metric that `measure` updates and reads."""

from dataclasses import dataclass

from tfmigrate.analysis.graph_building import is_traced
from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls_in, name_rule
from tfmigrate.engine.tables import within

_COLLECTIONS = ("metrics_collections", "updates_collections")
_TAIL = "metrics_collections=None, updates_collections=None, name=None"
# The parameters that describe a batch, by their Keras names. The others set the metric up.
_BATCH = {
    "labels": "y_true",
    "predictions": "y_pred",
    "predictions_idx": "y_pred",
    "top_k_predictions": "y_pred",
    "values": "values",
    "normalizer": "normalizer",
    "weights": "sample_weight",
}
_BATCH_ORDER = ("values", "y_true", "y_pred", "normalizer", "sample_weight")


@dataclass(frozen=True)
class Metric:
    kind: str  # In keras_support.metrics.
    signature: str
    ignored: tuple[str, ...] = ()

    def setting(self, parameter: str) -> str | None:
        """What the class calls this parameter, if it takes it."""
        other = parameter in (*_BATCH, *_COLLECTIONS, "name", *self.ignored)
        return None if other else {"dim": "axis"}.get(parameter, parameter)


def _row(kind: str, parameters: str, tail: str = _TAIL, ignored: tuple[str, ...] = ()) -> Metric:
    return Metric(kind, f"{parameters}, {tail}", ignored)


_PAIR = "labels, predictions"
_WEIGHTED = f"{_PAIR}, weights=None"
_AT_K = f"{_PAIR}, k, class_id=None, weights=None"
_AT_TOP_K = "labels, predictions_idx, k=None, class_id=None, weights=None"
_OUTCOMES = {
    "true_positives": "TruePositives",
    "false_positives": "FalsePositives",
    "true_negatives": "TrueNegatives",
    "false_negatives": "FalseNegatives",
    "precision": "Precision",
    "recall": "Recall",
}
_AVERAGE_PRECISION = _row("AveragePrecisionAtK", f"{_PAIR}, k, weights=None")
_CORE = {
    "accuracy": _row("Accuracy", _WEIGHTED),
    "mean": _row("Mean", "values, weights=None"),
    "mean_tensor": _row("MeanTensor", "values, weights=None"),
    "mean_absolute_error": _row("MeanAbsoluteError", _WEIGHTED),
    "mean_squared_error": _row("MeanSquaredError", _WEIGHTED),
    "root_mean_squared_error": _row("RootMeanSquaredError", _WEIGHTED),
    "mean_relative_error": _row("MeanRelativeError", f"{_PAIR}, normalizer, weights=None"),
    "mean_cosine_distance": _row("MeanCosineDistance", f"{_PAIR}, dim, weights=None"),
    "percentage_below": _row("PercentageBelow", "values, threshold, weights=None"),
    **{name: _row(kind, _WEIGHTED) for name, kind in _OUTCOMES.items()},
    **{
        f"{name}_at_thresholds": _row(kind, f"{_PAIR}, thresholds, weights=None")
        for name, kind in _OUTCOMES.items()
    },
    "auc": _row(
        "AUC",
        f"{_WEIGHTED}, num_thresholds=200",
        "metrics_collections=None, updates_collections=None, curve='ROC', name=None, "
        "summation_method='trapezoidal', thresholds=None",
    ),
    "sensitivity_at_specificity": _row(
        "SensitivityAtSpecificity", f"{_PAIR}, specificity, weights=None, num_thresholds=200"
    ),
    "specificity_at_sensitivity": _row(
        "SpecificityAtSensitivity", f"{_PAIR}, sensitivity, weights=None, num_thresholds=200"
    ),
    "mean_iou": _row("MeanIoU", f"{_PAIR}, num_classes, weights=None"),
    "mean_per_class_accuracy": _row("MeanPerClassAccuracy", f"{_PAIR}, num_classes, weights=None"),
    "precision_at_k": _row("PrecisionAtK", _AT_K),
    "sparse_precision_at_k": _row("PrecisionAtK", _AT_K),
    "recall_at_k": _row("RecallAtK", _AT_K),
    "precision_at_top_k": _row("PrecisionAtK", _AT_TOP_K, ignored=("k",)),
    "recall_at_top_k": _row("RecallAtK", _AT_TOP_K, ignored=("k",)),
    "average_precision_at_k": _AVERAGE_PRECISION,
    "sparse_average_precision_at_k": _AVERAGE_PRECISION,
}


def _swapped(metric: Metric) -> Metric:
    """contrib put the predictions first."""
    return Metric(metric.kind, metric.signature.replace(_PAIR, "predictions, labels"))


_NOT_STREAMING = ("_at_k", "_at_top_k", "_below", "_per_class_accuracy")
_SWAPPED = "predictions, labels, weights=None"
_CONTRIB = {
    **{f"streaming_{k}": _swapped(v) for k, v in _CORE.items() if not k.endswith(_NOT_STREAMING)},
    "streaming_percentage_less": _CORE["percentage_below"],
    "streaming_recall_at_k": _row("RecallAtK", "predictions, labels, k, weights=None"),
    "streaming_sparse_recall_at_k": _swapped(_CORE["recall_at_k"]),
    "streaming_sparse_precision_at_k": _swapped(_CORE["precision_at_k"]),
    "streaming_sparse_average_precision_at_k": _swapped(_AVERAGE_PRECISION),
    "streaming_sparse_precision_at_top_k": _row(
        "PrecisionAtK", "top_k_predictions, labels, class_id=None, weights=None"
    ),
    "streaming_covariance": _row("Covariance", _SWAPPED),
    "streaming_pearson_correlation": _row("PearsonCorrelation", _SWAPPED),
    "streaming_concat": _row("Concatenation", "values, axis=0, max_size=None"),
    "f1_score": _row("BestF1Score", f"{_WEIGHTED}, num_thresholds=200"),
}

_BY_CLASS = f"{_PAIR}, num_classes, pos_indices=None, weights=None, average='micro'"

METRICS = {
    "tf_metrics.precision": Metric("ClassPrecision", _BY_CLASS),
    "tf_metrics.recall": Metric("ClassRecall", _BY_CLASS),
    "tf_metrics.f1": Metric("ClassFScore", _BY_CLASS),
    "tf_metrics.fbeta": Metric("ClassFScore", f"{_BY_CLASS}, beta=1"),
    **within(("tf.metrics",), _CORE),
    **within(("tf.contrib.metrics", "tf.contrib.slim.metrics"), _CONTRIB),
    "tf.python.ops.metrics_impl._streaming_confusion_matrix": Metric(
        "ConfusionMatrix", f"{_PAIR}, num_classes, weights=None"
    ),
}


def _constructor(site: Site, texts: dict[str, str]) -> str:
    metric = METRICS[site.name]
    settings = [f"{metric.setting(k)}={text}" for k, text in texts.items() if metric.setting(k)]
    return f"{site.support(f'metrics.{metric.kind}')}({', '.join(settings)})"


@calls_in({name: metric.signature for name, metric in METRICS.items()})
def streaming_metric(call: Call) -> str:
    call.refuse(*_COLLECTIONS)
    batch = {name: node for name, node in call.arguments.items() if name in _BATCH}
    # Arguments stay in place by position for as long as Keras has them in the same order.
    declared = parse_signature(METRICS[call.name].signature).positional
    expected = sorted((_BATCH[x] for x in declared if x in _BATCH), key=_BATCH_ORDER.index)
    in_order = [_BATCH[name] == keras for name, keras in zip(batch, expected, strict=False)]
    named = call.given("name") and is_traced(call.project, call.node)
    return call.leading(batch).rewrite(
        call.support("metrics.measure"),
        first=[_constructor(call, {name: call[name] for name in call.arguments})],
        drop=call.arguments.keys() - batch.keys(),
        rename=_BATCH,
        by_position=[*in_order, False].index(False),
        add={"scope": call["name"]} if named else {},
    )


@name_rule(*METRICS)
def metric_function(site: Site) -> str:
    signature = METRICS[site.name].signature
    names = parse_signature(signature).positional
    batch = ", ".join(f"{_BATCH[name]}={name}" for name in names if name in _BATCH)
    metric = _constructor(site, {name: name for name in names})
    # Without these two, passing a collection fails and is not ignored.
    before, _, after = signature.partition(", metrics_collections=None, updates_collections=None")
    parameters = f"{before}, *{after}" if after else before
    return f"lambda {parameters}: {site.support('metrics.measure')}({metric}, {batch})"
