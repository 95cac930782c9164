"""Tests whose only job is to stop the program: an `assert`, or an `if` that raises or exits."""

import ast

from tfmigrate.analysis.modules import ancestors, function_of, parent
from tfmigrate.analysis.statements import EXITS

_EXITS = (*EXITS, "fatal")
_COMPLAINTS = (
    *("print", "write", "warn", "warning", "error", "critical", "info"),
    *("format", "str", "join", "repr"),
)


def passing_value(test: ast.AST) -> bool | None:
    """If `test` is a guard's condition, or a term of one: the value that lets the program go on."""
    match above := parent(test):
        case ast.UnaryOp(ast.Not()):
            outer = passing_value(above)
            return None if outer is None else not outer
        case ast.BoolOp():
            return passing_value(above)
        case ast.Assert() if above.test is test and not _is_caught(above):
            return True
        case ast.If() if above.test is test and not _is_caught(above):
            stopping = _only_stops(above.body), _only_stops(above.orelse)
            return None if stopping[0] == stopping[1] else stopping[1]
    return None


def _is_caught(guard: ast.stmt) -> bool:
    """Then it chooses between two ways to go on."""
    return any(
        isinstance(each, ast.Try)
        and function_of(each) is function_of(guard)
        and guard in each.body
        and any(not _only_stops(handler.body) for handler in each.handlers)
        for each in ancestors(guard)
    )


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _only_stops(block: list[ast.stmt]) -> bool:
    calls = {_called(node) for statement in block for node in ast.walk(statement)} - {""}
    match block[-1:]:
        case [ast.Raise(exc=error)]:
            calls.discard(_called(error) if error else "")
        case [ast.Assert(test=ast.Constant(False | 0))]:
            pass
        case [ast.Expr(call)] if _called(call) in _EXITS:
            pass
        case _:
            return False
    return calls <= {*_EXITS, *_COMPLAINTS}
