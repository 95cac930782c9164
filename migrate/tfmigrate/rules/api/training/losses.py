"""The losses whose calls change: contrib's, and those that read collections."""

import ast

from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls, calls_in
from tfmigrate.engine.tables import Rewrite, rewrites, within

# contrib put the predictions first, and lined weights up with the leading axes.
_CONTRIB = {
    "absolute_difference": "predictions, labels=None, weights=1.0, scope=None",
    "mean_squared_error": "predictions, labels=None, weights=1.0, scope=None",
    "log_loss": "predictions, labels=None, weights=1.0, epsilon=1e-7, scope=None",
    "cosine_distance": "predictions, labels=None, axis=None, weights=1.0, scope=None, dim=None",
    "sigmoid_cross_entropy": "logits, multi_class_labels, weights=1, label_smoothing=0, scope=None",
    "softmax_cross_entropy": "logits, onehot_labels, weights=1.0, label_smoothing=0, scope=None",
    "sparse_softmax_cross_entropy": "logits, labels, weights=1.0, scope=None",
    "compute_weighted_loss": "losses, weights=1.0, scope=None",
}


@calls_in(within(("tf.contrib.losses", "tf.contrib.slim.losses"), _CONTRIB))
def contrib_loss(call: Call) -> str:
    name, values = call.member, {}
    varied = "weights" in call.arguments and not isinstance(call.constant("weights"), int | float)
    if varied and "softmax" not in name:
        first = _CONTRIB[name].partition(",")[0]
        if any(isinstance(node, ast.Call) for node in ast.walk(call.require(first))):
            raise Unsupported(
                f"the weights of {call.name} must be lined up with its `{first}`",
                f"Assign `{first}` to a variable first, and convert again.",
            )
        values["weights"] = (
            f"{call.support('losses.along_batch')}({call['weights']}, {call[first]})"
        )
    function = call.support(f"losses.{name.removeprefix('compute_')}")
    return call.rewrite(function, drop=["scope"], values=values, by_position=0)


rewrites("tf.losses.get_regularization_loss", Rewrite("regularization_loss", "scope -name"))
rewrites(
    [f"tf.{x}losses.get_regularization_losses" for x in ("", "contrib.", "contrib.slim.")],
    Rewrite("regularization_losses", "scope"),
)


@calls("tf.losses.get_losses", signature="scope=None, loss_collection=None")
@calls("tf.losses.get_total_loss", signature="add_regularization_losses=1, name=None, scope=None")
def losses_of_scope(call: Call) -> None:
    if call.given("scope"):
        raise Unsupported(
            f"{call.name} chooses losses by the names of their ops, which are gone",
            "Keep the losses of that scope in a list, and add them up.",
        )
