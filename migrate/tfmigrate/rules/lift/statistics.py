"""Drops `with control_dependencies(update_statistics())`, which the model can do by itself."""

import ast

from tfmigrate.analysis.modules import bindings_of, followed, function_of, statement_of, uses_of
from tfmigrate.analysis.node_forms import all_arguments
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
        given = (
            all_arguments(guard) if model.project.called(guard) == "tf.control_dependencies" else []
        )
        if not given or followed(given[0]) is not calls[0] or function_of(calls[0]) is not method:
            continue
        if isinstance(given[0], ast.Name):
            if uses_of(bindings_of(given[0])[0], given[0].id) != given:
                continue
            model.editor.remove(statement_of(calls[0]))
        model.editor.replace_statement(block, model.editor.block(block.body))
        return True
    return False
