"""Removes the options that sessions and runs no longer take, wherever a program keeps them."""

import ast

from tfmigrate.analysis.modules import contains, module_of, parent, statement_of
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import SETTINGS_DROPPED

_OPTIONS = ("tf.ConfigProto", "tf.GPUOptions", "tf.RunOptions", "tf.RunMetadata")


@project_rule
def passed_options(context: Context) -> None:
    project = context.project
    found = project.calls_of(*_OPTIONS)
    if not found or project.calls_of("tf.Session", "tf.estimator.RunConfig"):
        return
    if not project.mentions("FedModel"):
        return
    for call in found:
        if any(each is not call and contains(each, call) for each in found):
            continue
        holder = parent(call)
        name = ast.unparse(holder.targets[0]) if isinstance(holder, ast.Assign) else None
        members = [x for x in module_of(call).all(ast.Attribute) if ast.unparse(x.value) == name]
        if all(map(_is_set, members)):
            context.report(SETTINGS_DROPPED, call, "these options no longer have an effect")
            context.editor(call).replace(call, "None")
            for statement in dict.fromkeys(map(statement_of, members)):
                context.editor(call).remove(statement)


def _is_set(member: ast.AST) -> bool:
    while isinstance(parent(member), ast.Attribute | ast.Subscript):
        member = parent(member)
    return is_store(member)
