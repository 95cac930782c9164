"""Questions about a node's form that are safe to ask of any node."""

import ast

# What `/` and `/=` became in a port from Python 2, where the types of their operands are unknown.
CLASSIC_DIVISIONS = tuple(f"keras_support.python2.classic_divide{x}" for x in ("", "_in_place"))


def method_name(node: ast.AST | None) -> str:
    """The "m" of a call `x.m(...)`; else ""."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr
    return ""


def receiver(node: ast.AST | None) -> ast.expr | None:
    """The `x` of a call `x.m(...)`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None


def positional(node: ast.AST | None, index: int = 0) -> ast.expr | None:
    """A call's argument at this position."""
    return node.args[index] if isinstance(node, ast.Call) and index < len(node.args) else None


def keyword_value(node: ast.AST | None, name: str) -> ast.expr | None:
    keywords = node.keywords if isinstance(node, ast.Call) else []
    return next((each.value for each in keywords if each.arg == name), None)


def all_arguments(node: ast.AST | None) -> list[ast.expr]:
    if not isinstance(node, ast.Call):
        return []
    return [*node.args, *(keyword.value for keyword in node.keywords)]


def assigned_name(statement: ast.AST | None) -> ast.Name | None:
    """The `x` of a statement `x = ...`."""
    match statement:
        case ast.Assign(targets=[ast.Name() as target]):
            return target
    return None


def end_position(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or node.lineno, node.end_col_offset or 0
