"""Plain functions and classes of contrib that live on under other names."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within

_OPERATORS = """
    LinearOperator LinearOperatorBlockDiag LinearOperatorCirculant LinearOperatorComposition
    LinearOperatorDiag LinearOperatorFullMatrix LinearOperatorIdentity LinearOperatorKronecker
    LinearOperatorLowRankUpdate LinearOperatorLowerTriangular LinearOperatorScaledIdentity
"""
_RENAMED_OPERATORS = {
    "LinearOperatorTriL": "tf.linalg.LinearOperatorLowerTriangular",
    "LinearOperatorUDVHUpdate": "tf.linalg.LinearOperatorLowRankUpdate",
}
_METRICS = "tf.contrib.metrics", "tf.contrib.slim.metrics"

equivalents(
    {
        **within(("tf.contrib.linalg",), same_names("tf.linalg", _OPERATORS) | _RENAMED_OPERATORS),
        **within(_METRICS, {"accuracy": "v1.batch_accuracy"}),
    }
)
rewrites(
    [f"{module}.confusion_matrix" for module in _METRICS],
    Rewrite("tf.math.confusion_matrix", "labels predictions num_classes dtype name weights", 3),
)
