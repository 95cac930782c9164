"""Drops `with control_dependencies(update_statistics())`, which the model can do by itself."""

import ast

from tfmigrate.analysis.modules import function_of, statement_of
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.rules.lift.model_class import ModelClass


def lift_statistics(model: ModelClass) -> bool:
    """Returns whether it did."""
    method = model.methods.get("minimize")
    calls = model.calls("keras_support.update_statistics")
    if method is None or len(calls) != 1 or all_arguments(calls[0]):
        return False
    for block in method.body:
        if not isinstance(block, ast.With) or len(block.items) != 1:
            continue
        guard = block.items[0].context_expr
        if model.project.called(guard) != "tf.control_dependencies":
            continue
        given = all_arguments(guard)
        if [*map(followed_alone, given)] != calls or function_of(calls[0]) is not method:
            continue
        if given != calls:
            model.editor.remove(statement_of(calls[0]))
        model.editor.replace_statement(block, model.editor.block(block.body))
        return True
    return False
