"""A script that names its cluster itself is a lone process until then, on every machine."""

import ast
import textwrap

from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.node_forms import last_name
from tfmigrate.engine.context import Context
from tfmigrate.rules.distribution.cluster_naming import can_lead, is_call, repeatable, way_to_naming
from tfmigrate.rules.distribution.strategy_placement import names_cluster


def name_cluster_before(context: Context, changes: set[ast.AST]) -> set[ast.AST]:
    """Have the cluster named above these calls. Returns those that still come first."""
    project, moves, repeats = context.project, {}, {}
    left: set[ast.AST] = set()
    for script in (x for x in project.entry_points if changes and names_cluster(project, x)):
        for before, naming in way_to_naming(project, script):
            made = [changes.intersection(project.code_reached([x], only=is_call)) for x in before]
            passed = before[next((i for i, calls in enumerate(made) if calls), len(before)) :]
            if passed and can_lead(project, naming, passed, changes):
                moves[naming] = passed[0]
            elif passed and (found := repeatable(project, naming, passed, changes)):
                repeats[passed[0]] = found
            else:
                left.update(*made)
    for naming, first in moves.items():
        editor = context.editor(naming)
        code = textwrap.dedent(editor.indentation(naming) + module_of(naming).source(naming))
        editor.insert_before(first, code)
        editor.remove(naming)
    for first, (call, helper) in repeats.items():
        code = f"{_spelled(context, call, helper)}()  # So that only the chief does what follows."
        context.editor(first).insert_before(first, code)
    return left


def _spelled(context: Context, call: ast.Call, helper: ast.FunctionDef) -> str:
    if isinstance(call.func, ast.Attribute):
        return f"{context.text(call.func.value)}.{helper.name}"
    bindings = module_of(call).scope.bindings
    if helper.name not in bindings:
        (alias,) = bindings[last_name(call)]
        context.editor(alias).replace(alias, f"{context.text(alias)}, {helper.name}")
    return helper.name
