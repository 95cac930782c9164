"""Removes a star import from a legacy module once no name comes from it."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.outside_names import is_legacy
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule


@project_rule
def star_imports(context: Context) -> None:
    project = context.project
    for alias in (x for module in context.modules for x in module.scope.bindings.get("*", ())):
        source = project.names.resolve(alias)
        if not isinstance(source, str) or not is_legacy(source):
            continue
        nodes = (x for kind in (ast.Name, ast.Attribute, ast.alias) for x in project.all(kind))
        symbols = (project.names.resolve(x) for x in nodes if not _names_its_module(x))
        if not any(isinstance(x, str) and x.startswith(f"{source}.") for x in symbols):
            context.editor(alias).remove(parent(alias))


def _names_its_module(node: ast.AST) -> bool:
    """Whether it is an import straight from TensorFlow, which needs no star."""
    origin = getattr(parent(node), "module", None) or getattr(node, "name", "")
    return isinstance(node, ast.alias) and origin.startswith("tensorflow")
