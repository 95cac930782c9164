"""A spec that TF1 refused to make, in a mode that the program never asked for."""

import ast

from tfmigrate.analysis.conditions import conditions_of
from tfmigrate.analysis.estimators import SIGNATURES, SPEC
from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.engine.codes import OLD_ERROR
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule


@project_rule
def refused_specs(context: Context) -> None:
    known = {None, *parse_signature(SIGNATURES[SPEC]).positional}
    for call in context.project.calls_of(SPEC):
        unknown = [each.arg for each in call.keywords if each.arg not in known]
        statement = parent(call)
        if unknown and isinstance(statement, ast.Return) and conditions_of(call):
            message = f"EstimatorSpec took no argument `{unknown[0]}`"
            context.report(OLD_ERROR, call, f"{message}, so this branch always failed")
            error = context.literal(call, f"This mode failed in TensorFlow 1 too: {message}.")
            context.editor(call).replace_statement(statement, f"raise TypeError({error})")
