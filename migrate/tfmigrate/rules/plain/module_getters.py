"""A function that only returns a TensorFlow module hides the names used through it."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.names import Variable
from tfmigrate.context import Context
from tfmigrate.editing.imports import remove_binding
from tfmigrate.registry import Phase, project_rule

# These have no twin as a whole: each of their members is converted by itself.
_MODULES = ("tf.losses", "tf.metrics", "tf.train", "tf.layers")


@project_rule(Phase.PREPARE - 25)  # By now the version switch that such a function held is gone.
def module_getters(context: Context) -> None:
    for module in context.modules:
        for function in module.tree.body:
            if not isinstance(function, ast.FunctionDef) or function.decorator_list:
                continue
            body = function.body[bool(ast.get_docstring(function)) :]
            value = body[0].value if body and isinstance(body[0], ast.Return) else None
            name = context.project.name_of(value) if value else ""
            if value and name in _MODULES and context.is_tf1(value) and not function.args.args:
                _inline(context, Variable(module.scope, function.name), name)


def _inline(context: Context, getter: Variable, name: str) -> None:
    references = context.project.references(getter)
    imports = [each for each in references if isinstance(each, ast.alias)]
    calls = [parent(x) for x in references if getattr(parent(x), "func", None) is x]
    definition = getter.definition
    if definition is None or not calls or len(imports) + len(calls) < len(references):
        return
    for call in calls:
        context.editor(call).replace(call, context.spell(call, f"tf.compat.v1{name[2:]}"))
    for alias in imports:
        remove_binding(context.editor(alias), [alias])
    context.editor(definition).remove(definition)
