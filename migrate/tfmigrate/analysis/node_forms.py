"""Questions about a node's form that are safe to ask of any node."""

import ast
from collections.abc import Iterable

# What `/` and `/=` became in a port from Python 2, where the types of their operands are unknown.
CLASSIC_DIVISIONS = tuple(f"keras_support.python2.classic_divide{x}" for x in ("", "_in_place"))
_WORDS = {ast.Name: "id", ast.Attribute: "attr", ast.keyword: "arg", ast.arg: "arg"}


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


def argument(node: ast.AST | None, index: int | None, *names: str) -> ast.expr | None:
    """A call's argument at this position, or else under one of these keywords."""
    if not isinstance(node, ast.Call):
        return None
    if index is not None and index < len(node.args):
        return node.args[index]
    return next((each.value for each in node.keywords if each.arg in names), None)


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


def last_name(node: ast.AST | None) -> str:
    """The last word of a name, an attribute or a key, or of the one that is called."""
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", "")
        return key if isinstance(key, str) else ""
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""


def identifier(node: ast.AST) -> str:
    """The word of a name, an attribute, a keyword or a parameter; else ""."""
    word = _WORDS.get(type(node))
    return str(getattr(node, word)) if word else ""


def is_store(node: ast.AST | None) -> bool:
    return type(getattr(node, "ctx", None)) is ast.Store


def has_starred(nodes: Iterable[ast.AST]) -> bool:
    return ast.Starred in map(type, nodes)
