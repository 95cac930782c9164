"""`/`, `round`, `ceil` and `floor`, which gave other numbers in Python 2."""

import ast
import re

from tfmigrate.analysis.modules import bindings_of, parent, uses_of
from tfmigrate.base.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.grammar import has_future
from tfmigrate.project.python2.numbers import is_float, is_integer
from tfmigrate.project.python2.port import Port, called_builtin
from tfmigrate.project.splicing import Splice

_HOPS = 3  # Bounds the search through variables, which may be circular.


def port_division(port: Port, certain: bool) -> None:
    """Unless the code is `certain` to be Python 2, its owner may have run `/` on Python 3."""
    true_division = has_future(port.text, "division")
    calls: set[ast.AST] = set()  # The divisions that become calls.
    for node in port.nodes:
        match node:
            case (
                ast.BinOp(left=a, op=ast.Div(), right=b)
                | ast.AugAssign(target=a, op=ast.Div(), value=b)
            ):
                if true_division or is_float(a) or is_float(b):
                    continue
                integers = certain and is_integer(a) and is_integer(b)
                if integers or _must_be_integer(node, _HOPS if certain else 0):
                    _replace_slash(port, a, b, "//")
                    message = f"{quoted(node)} divides integers, so it is now written with `//`."
                    port.report(codes.PYTHON2_DIVISION, node, message)
                elif not certain:
                    message = "If {} divides integers, it keeps a remainder that Python 2 dropped."
                    port.report(codes.PYTHON2_DIVISION, node, message.format(quoted(node)))
                elif isinstance(node, ast.BinOp):
                    _divide_by_call(port, node, parent(node) in calls)
                    calls.add(node)
                else:
                    _divide_in_place(port, node)
            case ast.Call() if called_builtin(node) == "round":
                if certain:
                    port.replace(node.func, port.helper("classic_round"))
                else:
                    message = f"{quoted(node)} now rounds halves to even, and may give an integer."
                    port.report(codes.PYTHON2_DIVISION, node, message)
            case ast.Call(func=ast.Attribute(ast.Name("math"), "ceil" | "floor")) if certain:
                # It gave a float, on which a later division depends.
                if called_builtin(parent(node)) not in ("int", "long", "float"):
                    port.wrap(node, "float")


def _replace_slash(port: Port, left: ast.expr, right: ast.expr, new: str) -> None:
    start, end = port.span(left)[1], port.span(right)[0]
    between = port.text[start:end]
    slash = next(match for match in re.finditer(r"#.*|/", between) if match[0] == "/")
    port.edits.append(Splice(start + slash.start(), start + slash.end(), new))


def _divide_by_call(port: Port, node: ast.BinOp, is_operand_of_call: bool) -> None:
    (start, end), left, right = port.span(node), port.span(node.left), port.span(node.right)
    text = port.text
    opening = f"{' ' * text[start - 1 : start].isalnum()}{port.helper('classic_divide')}("
    if "#" in text[start:end]:
        port.edits += [Splice(start, start, opening), Splice(end, end, ")")]
        _replace_slash(port, node.left, node.right, ",")
        return
    line_break = re.search(r"\n[ \t]*", text[left[1] : right[0]])
    port.edits += [
        Splice(start, left[0], opening),
        Splice(left[1], right[0], f",{line_break[0] if line_break else ' '}"),
        Splice(right[1], end, ")"),
    ]
    is_operand = isinstance(parent(node), ast.BinOp | ast.UnaryOp) and not is_operand_of_call
    if is_operand and re.fullmatch(r"\W\(\)", text[start - 2 : start] + text[end : end + 1]):
        port.edits += [Splice(start - 1, start, ""), Splice(end, end + 1, "")]


def _divide_in_place(port: Port, node: ast.AugAssign) -> None:
    target = node.target
    calls = (each for each in ast.walk(target) if isinstance(each, ast.Call))
    ported_inside = any(isinstance(each, ast.Div) for each in ast.walk(target))
    if ported_inside or any(called_builtin(x) not in ("int", "len", "str", "tuple") for x in calls):
        message = f"{quoted(node)} dropped the remainder of integers. If these are, write `//=`."
        port.report(codes.PYTHON2_NAME, node, message)
        return
    helper = port.helper("classic_divide" if is_integer(target) else "classic_divide_in_place")
    start, end = port.span(target)[1], port.span(node)[1]
    sign = re.compile(r"[ \t]*/=[ \t]*").search(port.text, start)
    assert sign is not None
    port.edits += [
        Splice(*sign.span(), f" = {helper}({port.source(target)}, "),
        Splice(end, end, ")"),
    ]


def _must_be_integer(node: ast.AST, hops: int) -> bool:
    """Python 2 refused a float as an index or in a range."""
    match above := parent(node):
        case ast.BinOp() | ast.UnaryOp():
            return _must_be_integer(above, hops)
        case ast.Assign(targets=[ast.Name() as name]) if hops and len(bindings_of(name)) == 1:
            return any(_must_be_integer(use, hops - 1) for use in uses_of(name, name.id))
    return isinstance(above, ast.Slice) or called_builtin(above) in ("range", "xrange")
