"""The expressions that a value is computed from, at any remove."""

import ast
from collections.abc import Callable, Iterable

from tfmigrate.analysis.node_forms import all_arguments, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.tracer import MOST_ROUTES

Parts = Callable[[ast.AST], Iterable[ast.AST]]


def operands(node: ast.AST) -> list[ast.AST]:
    """All that goes into an operation. A name, and a literal, have none."""
    if isinstance(node, ast.Call):
        return [*filter(None, [receiver(node)]), *all_arguments(node)]
    if isinstance(node, ast.AugAssign):
        return [node.value]
    if isinstance(node, ast.Lambda) or not isinstance(node, ast.expr):
        return []
    return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]


def computed_from(project: Project, node: ast.AST, parts: Parts = operands) -> list[ast.AST]:
    """Where `node` is made, then where the `parts` of that are made, and so on."""

    def behind(made: ast.AST) -> list[ast.AST]:
        given = (each for each in parts(made) if type(each) is not ast.Constant)
        return [value for each in given for value in project.values_of(each)]

    return reachable(project.values_of(node), behind, MOST_ROUTES)
