"""Drops an `update_statistics()` that every step runs, which the model can do by itself."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.rules.lift.model_class import ModelClass


def lift_statistics(model: ModelClass) -> bool:
    """Returns whether it did."""
    calls = model.calls("keras_support.update_statistics")
    if len(calls) != 1 or all_arguments(calls[0]):
        return False
    statement = parent(calls[0])
    if not isinstance(statement, ast.Expr) or parent(statement) is not model.methods.get(
        "minimize"
    ):
        return False
    model.editor.remove(statement)
    return True
