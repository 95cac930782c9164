"""Questions about the statements and variables of one file, which need no project."""

import ast
from collections.abc import Sequence
from typing import Any

from tfmigrate.analysis.modules import bindings_of, contains, followed, parent, scope_of, uses_of
from tfmigrate.analysis.node_forms import last_name

MUTATORS = "add append extend insert pop popitem remove setdefault update".split()
EXITS = ("exit", "_exit", "quit", "abort")


def in_body(outer: Any, node: ast.AST) -> bool:
    """Whether `node` stands in the first branch of an `if`, a conditional expression or a `try`."""
    body = outer.body if isinstance(outer.body, list) else [outer.body]
    return any(contains(each, node) for each in body)


def lone_guard(statement: ast.stmt) -> ast.If | None:
    """The `if` that holds nothing but `statement`."""
    guard = parent(statement)
    alone = isinstance(guard, ast.If) and guard.body == [statement] and not guard.orelse
    return guard if alone else None


def leaves(statement: ast.stmt, for_good: bool = False) -> bool:
    """Whether it is a branch after which the rest of its block does not run.

    After a `continue` or a `break` it still may, in a later round: those are not `for_good`.
    """
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    last = statement.body[-1]
    if isinstance(last, ast.Continue | ast.Break):
        return not for_good
    exits = isinstance(last, ast.Expr) and last_name(last.value) in EXITS
    return exits or isinstance(last, ast.Return | ast.Raise)


def is_local(node: ast.AST) -> bool:
    """Whether it is a variable of some function."""
    owner = scope_of(node).owner_of(node.id) if isinstance(node, ast.Name) else None
    return owner is not None and owner.outermost_function is not None


def followed_alone(node: ast.expr) -> ast.expr:
    """As `followed`, if nothing else reads the variable, so that its assignment can go."""
    value = followed(node)
    if not isinstance(node, ast.Name) or value is node:
        return value
    statement = parent(bindings_of(node)[0])
    direct = isinstance(statement, ast.stmt) and parent(value) is statement
    return value if direct and uses_of(node, node.id) == [node] else node


def is_changed_in_place(binding: ast.AST, name: str) -> bool:
    """Whether an item or an attribute of a variable is set, or one of the `MUTATORS` is called."""
    return any(
        isinstance(getattr(above, "ctx", None), ast.Store | ast.Del)
        or getattr(above, "attr", "") in MUTATORS
        for above in map(parent, uses_of(binding, name))
    )


def always_assigned(block: Sequence[ast.AST]) -> set[str]:
    """The variables that are set whenever these statements have run."""
    found: set[str] = set()
    for statement in block:
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found |= {
                node.id
                for target in targets
                for node in ast.walk(target)
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            }
        elif isinstance(statement, ast.With):
            found |= always_assigned(statement.body)
        elif isinstance(statement, ast.If):
            branches = [statement.body, statement.orelse]
            open_ones = [x for x in branches if not x or not isinstance(x[-1], ast.Raise)]
            found |= set.intersection(*map(always_assigned, open_ones)) if open_ones else set()
    return found
