"""Plain functions and classes of contrib that live on under other names."""

import ast

from tfmigrate.analysis.node_forms import argument, receiver
from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls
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
_TARGET = "v1.contrib_ops"
_IMAGES = """
    angles_to_projective_transforms compose_transforms rotate transform translate
    translations_to_projective_transforms
"""
_FRAMEWORK = "tf.contrib.framework", "tf.contrib.framework.python.framework.tensor_util"
_METRICS = "tf.contrib.metrics", "tf.contrib.slim.metrics"

equivalents(
    {
        **within(("tf.contrib.linalg",), same_names("tf.linalg", _OPERATORS) | _RENAMED_OPERATORS),
        **within(_METRICS, {"accuracy": f"{_TARGET}.batch_accuracy"}),
        **within(("tf.contrib.image",), same_names(_TARGET, _IMAGES)),
        "tf.contrib.nn.alpha_dropout": f"{_TARGET}.alpha_dropout",
        "tf.contrib.sparsemax.sparsemax": f"{_TARGET}.sparsemax",
    }
)
rewrites(
    [f"{module}.confusion_matrix" for module in _METRICS],
    Rewrite("tf.math.confusion_matrix", "labels predictions num_classes dtype name weights", 3),
)
rewrites(
    "tf.contrib.layers.dense_to_sparse",
    Rewrite(f"{_TARGET}.dense_to_sparse", "tensor eos_token !outputs_collections -scope"),
)


@calls(*(f"{module}.with_same_shape" for module in _FRAMEWORK), signature="expected_tensor, tensor")
def same_shape(call: Call) -> str:
    shape = f"{call.operand('expected_tensor')}.shape"
    return f"{call.spell('tf.ensure_shape')}({call['tensor']}, {shape})"


@calls(
    "tf.contrib.opt.ScipyOptimizerInterface",
    signature="loss, var_list, equalities, inequalities, var_to_bounds, **options",
)
def scipy_minimizer(call: Call) -> str:
    call.refuse("equalities", "inequalities", "var_to_bounds")
    if any(_lacks_session(call, x) for x, _ in call.project.method_calls("minimize")):
        raise Unsupported(
            "its `minimize` uses the default session", "Pass it the session, and convert again."
        )
    dropped = ["equalities", "inequalities", "var_to_bounds"]
    return call.rewrite(call.support("v1.ScipyMinimizer"), drop=dropped)


def _lacks_session(made: Call, use: ast.Call) -> bool:
    is_ours = made.node in made.project.values_of(receiver(use) or use)
    return is_ours and argument(use, 0, "session") is None
