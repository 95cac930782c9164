"""A function that only returns a legacy module gives way to it, so that its members can be seen."""

import ast

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import is_called, module_of, parent
from tfmigrate.analysis.names import Variable
from tfmigrate.editing.imports import remove_binding
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule


@project_rule
def accessors(context: Context) -> None:
    imports: list[ast.AST] = []
    for module in context.modules:
        for function in module.tree.body:
            if isinstance(function, ast.FunctionDef) and (name := _returned(context, function)):
                imports += _inline(context, function, name)
    for module in dict.fromkeys(map(module_of, imports)):
        remove_binding(context.editor(module.tree), [x for x in imports if module_of(x) is module])


def _returned(context: Context, function: ast.FunctionDef) -> str | None:
    """Such functions hid a switch on the version, which is settled by now."""
    body = function.body[ast.get_docstring(function) is not None :]
    value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
    name = context.project.name_of(value) if value else ""
    if value is None or not name.startswith("tf.") or catalog.equivalent(name):
        return None
    if function.decorator_list or ast.unparse(function.args) or not context.is_tf1(value):
        return None
    private = catalog.within(name, "tf.contrib", "tf.python")
    return name if private else f"tf.compat.v1{name[2:]}"


def _inline(context: Context, function: ast.FunctionDef, name: str) -> list[ast.AST]:
    """Replace each call and remove the function. Gives the imports that must go with it."""
    variable = Variable(module_of(function).scope, function.name)
    references = context.project.references(variable)
    uses = [each for each in references if not isinstance(each, ast.alias)]
    only_called = all(map(is_called, uses))
    writable = all(module_of(each).path in context.run.writable for each in references)
    if not (uses and only_called and writable) or len(variable.bindings) > 1:
        return []
    for use in uses:
        context.editor(use).replace(parent(use), context.spell(use, name))
    context.editor(function).remove(function)
    return [each for each in references if each not in uses]
