"""Fixes the order of each set or listing that reaches a variable, and of sets that make a sequence.

One hash seed makes most sets alike on all workers. It does not for None, NaN and objects, which
hash by their addresses, and it does not last until the next run.
"""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.graph_building import traced_roots
from tfmigrate.analysis.modules import module_of, parent
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.analysis.orders import SET_METHODS, Orders, holds_numbers, is_filled, makes_set
from tfmigrate.analysis.project import Project, place
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.shuffles import calls_in_training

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
FIXED_SET = Code(
    "TFM531",
    Severity.NOTE,
    "A set has a fixed order",
    "Its order changed with each process, so workers would number words or split examples "
    "differently. A set of numbers keeps the order that it had.",
    "Nothing is needed.",
    "enumerate(set(words))",
    "enumerate(in_fixed_order(set(words)))",
)

_SEQUENCES = tuple(f"builtins.{x}" for x in "list tuple enumerate zip iter map filter".split())
_ORDERLESS = tuple(f"builtins.{x}" for x in "sorted set frozenset len any all min max sum".split())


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
    for node in dict.fromkeys(_sets_in_sequences(project)):
        if node not in orders.unordered:
            in_order = context.support(node, "distribute.in_fixed_order")
            context.editor(node).wrap(node, f"{in_order}({{}})")
            context.report(FIXED_SET, node, "this set now has the same order in every process")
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


def _sets_in_sequences(project: Project) -> Iterator[ast.expr]:
    for module in dict.fromkeys(map(module_of, calls_in_training(project))):
        if not ("set(" in module.text or [*module.all(ast.Set), *module.all(ast.SetComp)]):
            continue
        calls = (x for x in module.all(ast.Call) if project.called(x) in _SEQUENCES)
        read: list[tuple[ast.AST, ast.expr]] = [
            (call, each) for call in calls for each in call.args
        ]
        read += [(x, x.iter) for x in module.all(ast.For) if any(map(_fills, ast.walk(x)))]
        read += [(parent(x), x.iter) for x in module.all(ast.comprehension)]
        for reader, node in read:
            is_lost = (
                isinstance(reader, ast.SetComp) or project.called(parent(reader)) in _ORDERLESS
            )
            if not is_lost and not isinstance(node, ast.Starred) and _is_set(project, node):
                yield node


def _fills(node: ast.AST) -> bool:
    filled = isinstance(node, ast.Name | ast.Attribute) and is_filled(node)
    return filled or isinstance(node, ast.Yield)


def _is_set(project: Project, node: ast.AST, depth: int = 3) -> bool:
    for value in project.values_of(node):
        if isinstance(value, ast.BinOp) and isinstance(value.op, ast.BitAnd | ast.BitOr | ast.Sub):
            if depth and any(_is_set(project, x, depth - 1) for x in (value.left, value.right)):
                return True
        elif isinstance(value, ast.Set):
            if not all(isinstance(constant(item), int | float) for item in value.elts):
                return True
        elif isinstance(value, ast.expr) and (
            method_name(value) in SET_METHODS
            or (makes_set(project, value) and not holds_numbers(value))
        ):
            return True
    return False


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
