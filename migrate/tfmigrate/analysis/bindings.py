"""Narrows the bindings that a name may mean, for analyses in which a stale one misleads."""

import ast
import itertools

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    contains,
    function_of,
    parent,
    position,
    reaching,
    scope_of,
    statement_of,
)


def live_bindings(name: ast.Name) -> list[ast.AST]:
    """Those of `reaching` that no loop variable hides, and that nothing has replaced since."""
    found = [binding for binding in reaching(name) if binding is not name]
    if len(found) < 2:
        return found
    for loop in ancestors(name):
        if not isinstance(loop, ast.For) or contains(loop.iter, name):
            continue
        if any(contains(loop.target, binding) for binding in found):
            return [binding for binding in found if contains(loop, binding)]
    owner = function_of(found[0])
    if any(function_of(binding) is not owner for binding in found):
        return found
    # Notebooks bind one name again in each section. Code runs no earlier than it is defined.
    start = next((x for x in ancestors(name) if _is_step_of(x, owner)), None)
    if start is None:
        return found
    certain = [x for x in found if _is_certain(x, owner) and position(x) < position(start)]
    if certain and not any(isinstance(x, ast.For | ast.While) for x in ancestors(start)):
        found = [x for x in found if position(x) >= max(map(position, certain))]
    if owner is function_of(name):
        return found
    redefined = [x for x in _namesakes(start) if position(x) > position(start)]
    end = min(map(position, redefined), default=None)
    return without_refined([x for x in found if end is None or position(x) < end] or found)


def _is_step_of(node: ast.AST, owner: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and scope_of(node).node is owner


def _is_certain(binding: ast.AST, owner: ast.AST) -> bool:
    statement = statement_of(binding)
    around = itertools.takewhile(lambda outer: outer is not owner, ancestors(statement))
    return (
        isinstance(statement, ast.Assign | ast.FunctionDef | ast.ClassDef)
        and not isinstance(binding, ast.arg)
        and all(isinstance(outer, ast.With) for outer in around)
    )


def _namesakes(definition: ast.AST) -> list[ast.AST]:
    return scope_of(definition).bindings.get(getattr(definition, "name", ""), [])


def without_refined(bindings: list[ast.AST]) -> list[ast.AST]:
    """After `x = make(); x = improve(x)`, code that runs elsewhere sees only the second."""
    refining = [each for each in bindings if len(bindings) > 1 and _refines(each)]
    return [
        binding
        for binding in bindings
        if not any(
            position(later) > position(binding)
            and parent(statement_of(later)) is parent(statement_of(binding))
            for later in refining
        )
    ]


def _refines(binding: ast.AST) -> bool:
    if isinstance(parent(binding), ast.AugAssign):
        return True
    value = assigned_value(binding)
    is_branch = isinstance(parent(statement_of(binding)), ast.If | ast.Try)
    if value is None or is_branch:
        return False
    name = ast.unparse(binding)
    return any(
        type(part) is type(binding) and ast.unparse(part) == name for part in ast.walk(value)
    )
