"""`/` and `round`, which gave other numbers in Python 2."""

import ast
import re

from tfmigrate.project import codes
from tfmigrate.project.python2.grammar import has_future
from tfmigrate.project.python2.module import Module, method_name
from tfmigrate.project.splicing import Splice

_GIVE_FLOATS = {
    *("ceil", "exp", "float", "float32", "float64", "floor", "log", "log10", "log2", "mean"),
    *("norm", "reduce_mean", "sigmoid", "softmax", "sqrt", "std", "time", "to_float"),
}


def port_division(module: Module, certain: bool) -> None:
    """Unless the code is `certain` to be Python 2, its owner may have run `/` on Python 3."""
    true_division = has_future(module.offsets.text, "division")
    for node in module.nodes:
        match node:
            case (
                ast.BinOp(left=a, op=ast.Div(), right=b)
                | ast.AugAssign(target=a, op=ast.Div(), value=b)
            ):
                if true_division or _is_float(a) or _is_float(b):
                    continue
                integers = certain and _is_integer(module, a) and _is_integer(module, b)
                if integers or _must_be_integer(module, node):
                    _floor(module, a, b)
                    message = "{} divides integers, so it is now written with `//`."
                else:
                    message = "If {} divides integers, it keeps a remainder that Python 2 dropped."
                module.report(codes.PYTHON2_DIVISION, node, message.format(module.quote(node)))
            case ast.Call(args=[_]) if module.called_builtin(node) == "round":
                message = f"{module.quote(node)} now gives an integer, and rounds halves to even."
                module.report(codes.PYTHON2_DIVISION, node, message)


def _floor(module: Module, left: ast.expr, right: ast.expr) -> None:
    start, end = module.offsets.end(left), module.offsets.start(right)
    between = module.offsets.text[start:end]
    slash = next(match for match in re.finditer(r"#.*|/", between) if match[0] == "/")
    module.edits.append(Splice(start + slash.start(), start + slash.end(), "//"))


def _is_float(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, float)
        case ast.UnaryOp(operand=operand):
            return _is_float(operand)
        case ast.BinOp(left=left, right=right):
            return _is_float(right) or _is_float(left)
        case ast.Call(func=func):
            return (method_name(node) or getattr(func, "id", "")) in _GIVE_FLOATS
    return False


def _is_integer(module: Module, node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, int)
        case ast.UnaryOp(operand=operand):
            return _is_integer(module, operand)
        case ast.BinOp(left=left, right=right) if not isinstance(node.op, ast.Pow):
            return _is_integer(module, right) and _is_integer(module, left)
        case ast.Name(id=name):
            value_node = module.constants.get(name)
            return isinstance(value_node, ast.Constant) and isinstance(value_node.value, int)
    return module.called_builtin(node) in ("int", "len", "long", "ord")


def _must_be_integer(module: Module, node: ast.AST) -> bool:
    """Python 2 refused a float as an index or in a range."""
    parent = module.parents[node]
    if isinstance(parent, ast.BinOp | ast.UnaryOp):
        return _must_be_integer(module, parent)
    return isinstance(parent, ast.Slice) or module.called_builtin(parent) in ("range", "xrange")
