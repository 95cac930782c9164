"""A canned Estimator's class that is stored or passed on becomes a function that calls it."""

import ast

from tfmigrate.analysis.modules import ancestors, module_of, parent
from tfmigrate.analysis.project import Project
from tfmigrate.editing.naming import free_name, snake_case
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.canned.defaults import KINDS


def _keywords(project: Project, name: str) -> list[str] | None:
    """Those with which the class is called indirectly, if all such calls name the same ones."""
    indirect = (call for call in project.all(ast.Call) if not project.called(call))
    calls = [call for call in indirect if name in project.flow.values(call.func)]
    given = [[str(each.arg) for each in call.keywords] for call in calls]
    plain = not any(call.args or any(x.arg is None for x in call.keywords) for call in calls)
    return given[0] if plain and len(set(map(frozenset, given))) == 1 else None


def _is_value(node: ast.expr) -> bool:
    above = parent(node)
    if isinstance(above, ast.Call):
        return above.func is not node and getattr(above.func, "id", "") != "isinstance"
    return isinstance(
        above, ast.Dict | ast.List | ast.IfExp | ast.Return | ast.keyword | ast.Assign
    )


@project_rule
def classes_as_values(context: Context) -> None:
    project = context.project
    for module in context.modules:
        made: dict[str, str] = {}
        mentioned = "Classifier" in module.text or "Regressor" in module.text
        for node in module.all(ast.Attribute) if mentioned else ():
            name = project.name_of(node)
            if name not in KINDS or not _is_value(node):
                continue
            if name not in made and (keywords := _keywords(project, name)):
                made[name] = _define(context, node, keywords)
            if name in made:
                context.editor(node).replace(node, made[name])


def _define(context: Context, node: ast.Attribute, keywords: list[str]) -> str:
    module = module_of(node)
    top = next(each for each in ancestors(node) if parent(each) is module.tree)
    assert isinstance(top, ast.stmt)
    name, passed = free_name(top, f"make_{snake_case(node.attr)}"), [f"{x}={x}" for x in keywords]
    body = f"{module.indent_unit}return {module.source(node)}({', '.join(passed)})"
    context.editor(top).insert_before(top, f"def {name}({', '.join(keywords)}):\n{body}\n\n")
    return name
