"""The code of Session programs that builds a model, while it is marked as such."""

import ast
import functools

from tfmigrate.analysis.modules import ancestors, parent
from tfmigrate.analysis.project import Project

# `with model.TRACING():` or `model.TRACING(expression)`. No converted program has this name.
TRACING = "tfmigrate_tracing"


def traced_roots(project: Project) -> list[ast.AST]:
    """The marked blocks and expressions."""
    marks = [call for call, _ in project.method_calls(TRACING)]
    return [call if call.args else list(ancestors(call))[1] for call in marks]


def lifted_roots(project: Project) -> list[ast.AST]:
    """Those blocks once the marks are gone: `tracing()`, `traced`, and models' constructors."""
    blocks = [list(ancestors(call))[1] for call, _ in project.method_calls("tracing")]
    methods = [
        method
        for module in project.modules.values()
        for method in (module.all(ast.FunctionDef) if "traced" in module.uses else ())
        if "keras_support.v1.traced" in map(project.name_of, method.decorator_list)
    ]
    constructors = [
        method
        for module in project.mentioning("FedModel")
        for method in module.all(ast.FunctionDef)
        if method.name == "__init__" and isinstance(owner := parent(method), ast.ClassDef)
        if "keras_support.v1.FedModel" in project.outside_bases(owner)
    ]
    return [*blocks, *methods, *constructors]


@functools.lru_cache(maxsize=1)
def _traced(project: Project) -> set[ast.AST]:
    roots = traced_roots(project)
    return {*roots, *project.reach(roots)} if roots else set()


def has_traced_code(project: Project) -> bool:
    return bool(_traced(project))


def is_traced(project: Project, node: ast.AST) -> bool:
    found = _traced(project)
    return bool(found) and not found.isdisjoint(ancestors(node))
