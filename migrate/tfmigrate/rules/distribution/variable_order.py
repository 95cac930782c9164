"""Sorts each iteration over a set or a directory listing that decides the order of variables."""

import ast

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    parent,
)
from tfmigrate.analysis.orders import SET_METHODS, Orders, is_filled, makes_set
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.tracing import traced_roots
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule

SORTED = Code(
    "TFM507",
    Severity.WARNING,
    "An iteration is now sorted",
    "A set's order changes with each process, and a listing's with the file system. Workers must "
    "make their variables in the same order.",
    "Nothing is needed, unless a checkpoint depends on the order that one earlier run happened to "
    "have.",
    "for name in FEATURES:",
    "for name in sorted(FEATURES):",
)


@project_rule
def variable_order(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    model_code = [*found.model_functions, *traced_roots(project)]
    if not model_code:
        return
    orders, over_features = Orders(project), False
    for node in project.code_reached(model_code):
        if isinstance(node, ast.For | ast.comprehension):
            loop = node if isinstance(node, ast.For) else parent(node)
            builds = not isinstance(loop, ast.For) or any(map(_builds, ast.walk(loop)))
            if builds or effect_of(project, [loop]) >= Effect.STATE:
                orders.iterated(node.iter)
                over_features |= any(
                    getattr(x, "id", "") == "features" for x in ast.walk(node.iter)
                )
    if over_features:  # The input's dicts give that loop its order.
        for node in project.code_reached(use.input_fn for use in found.uses):
            if isinstance(node, ast.expr) and _may_order_features(project, node):
                orders.iterated(node)
    for node in sorted(orders.unordered, key=place):
        origins = orders.unordered[node]
        plain = all(_holds_text(project, origin) for origin in origins)
        sort = "sorted" if plain else context.support(node, "distribute.in_fixed_order")
        if project.called(parent(node)) not in (
            "builtins.sorted",
            "keras_support.distribute.in_fixed_order",
        ):
            context.editor(node).wrap(node, f"{sort}({{}})")
            context.report(SORTED, node, "this is now iterated in sorted order")


def _builds(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and is_filled(node)


def _holds_text(project: Project, origin: ast.expr) -> bool:
    """Whether `sorted` is known to be able to compare the items."""
    if isinstance(origin, ast.Set):
        return all(isinstance(constant(item), str) for item in origin.elts)
    return not (
        isinstance(origin, ast.BinOp)
        or makes_set(project, origin)
        or getattr(getattr(origin, "func", 0), "attr", "") in SET_METHODS
    )


def _may_order_features(project: Project, node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        return is_filled(node) or ".parse_" in project.called(parent(node))
    return isinstance(node, ast.DictComp) or project.called(node) == "builtins.dict"
