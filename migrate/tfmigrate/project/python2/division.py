"""`/` and `round`, which gave other numbers in Python 2."""

import ast
import re

from tfmigrate.analysis.modules import assigned_value, bindings_of, followed, parent, uses_of
from tfmigrate.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.grammar import has_future
from tfmigrate.project.python2.port import Port, called_builtin, method_name
from tfmigrate.project.splicing import Splice

_GIVE_FLOATS = {
    *("ceil", "exp", "float", "float32", "float64", "floor", "log", "log10", "log2", "mean"),
    *("norm", "reduce_mean", "sigmoid", "softmax", "sqrt", "std", "time", "to_float"),
}
_HOPS, _FEW_BINDINGS = 3, 8  # Bound the search through variables, which may be circular.


def port_division(port: Port, certain: bool) -> None:
    """Unless the code is `certain` to be Python 2, its owner may have run `/` on Python 3."""
    true_division = has_future(port.text, "division")
    for node in port.nodes:
        match node:
            case (
                ast.BinOp(left=a, op=ast.Div(), right=b)
                | ast.AugAssign(target=a, op=ast.Div(), value=b)
            ):
                if true_division or _is_float(a) or _is_float(b):
                    continue
                integers = certain and _is_integer(a) and _is_integer(b)
                if integers or _must_be_integer(node, _HOPS if certain else 0):
                    _floor(port, a, b)
                    message = "{} divides integers, so it is now written with `//`."
                else:
                    message = "If {} divides integers, it keeps a remainder that Python 2 dropped."
                port.report(codes.PYTHON2_DIVISION, node, message.format(quoted(node)))
            case ast.Call(args=[_]) if called_builtin(node) == "round":
                message = f"{quoted(node)} now gives an integer, and rounds halves to even."
                port.report(codes.PYTHON2_DIVISION, node, message)


def _floor(port: Port, left: ast.expr, right: ast.expr) -> None:
    start, end = port.span(left)[1], port.span(right)[0]
    between = port.text[start:end]
    slash = next(match for match in re.finditer(r"#.*|/", between) if match[0] == "/")
    port.edits.append(Splice(start + slash.start(), start + slash.end(), "//"))


def _is_float(node: ast.expr, hops: int = _HOPS) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, float)
        case ast.UnaryOp(operand=operand):
            return _is_float(operand, hops)
        case ast.BinOp(left=left, right=right):
            return _is_float(right, hops) or _is_float(left, hops)
        case ast.Call(func=func):
            return (method_name(node) or getattr(func, "id", "")) in _GIVE_FLOATS
        case ast.Name() if hops and len(bindings := bindings_of(node)) <= _FEW_BINDINGS:
            # A float stays one whatever is added to it.
            values = [assigned_value(x) for x in bindings if type(parent(x)) is not ast.AugAssign]
            return bool(values) and all(x and _is_float(x, hops - 1) for x in values)
    return False


def _is_integer(node: ast.expr, hops: int = _HOPS) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, int)
        case ast.UnaryOp(operand=operand):
            return _is_integer(operand, hops)
        case ast.BinOp(left=left, right=right) if not isinstance(node.op, ast.Pow):
            return _is_integer(right, hops) and _is_integer(left, hops)
        case ast.Name():
            return hops > 0 and _is_integer(followed(node), hops - 1)
    return called_builtin(node) in ("int", "len", "long", "ord")


def _must_be_integer(node: ast.AST, hops: int) -> bool:
    """Python 2 refused a float as an index or in a range."""
    match above := parent(node):
        case ast.BinOp() | ast.UnaryOp():
            return _must_be_integer(above, hops)
        case ast.Assign(targets=[ast.Name() as name]) if hops and len(bindings_of(name)) == 1:
            return any(_must_be_integer(use, hops - 1) for use in uses_of(name, name.id))
    return isinstance(above, ast.Slice) or called_builtin(above) in ("range", "xrange")
