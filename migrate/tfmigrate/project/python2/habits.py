"""Code that Python 3 accepts and runs otherwise: ordering None, `input`, leaks and floats."""

import ast
import itertools
import re
from collections.abc import Iterator

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    block_of,
    default_of,
    followed,
    parent,
    position,
    reaching,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.base.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.numbers import is_float
from tfmigrate.project.python2.port import Port, called_builtin

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_TESTS = (ast.If, ast.IfExp, ast.While, ast.BoolOp, ast.UnaryOp, ast.Assert)


def port_habits(port: Port) -> None:
    ordered = [
        side
        for node in port.all(ast.Compare)
        if all(isinstance(each, _ORDERINGS) for each in node.ops)
        for side in (node.left, *node.comparators)
    ]
    for call in port.all(ast.Call):
        name, above = called_builtin(call), parent(call)
        ordered += call.args if name == "max" and call.args[1:] else []
        is_read = not isinstance(above, ast.Expr) and called_builtin(above) not in ("int", "float")
        if name == "input" and is_read:
            port.report(codes.PYTHON2_MEANING, call, "`input` gave a value, and now gives a text.")
    for side in ordered:
        if isinstance(side, ast.Name) and _may_be_none(side):
            port.wrap(side, port.helper("least_if_none"))
    for made in port.all(ast.ListComp):
        _report_leaks(port, made)
    for written in _written_values(port):
        is_printed = "print" in map(called_builtin, ancestors(written))
        if is_float(written) and not isinstance(followed(written), ast.Constant) and not is_printed:
            if called_builtin(call := parent(written)) == "str":
                port.replace(call.func, port.helper("classic_str"))
            else:
                port.wrap(written, port.helper("classic_str"))


def _written_values(port: Port) -> Iterator[ast.expr]:
    """Those that `str`, a "%s" or a "{}" makes a text of."""
    for node in (*port.all(ast.Call), *port.all(ast.BinOp)):
        match node:
            case ast.Call(args=[value]) if called_builtin(node) == "str":
                yield value
            case ast.Call(ast.Attribute(ast.Constant(str(form)), "format"), values):
                fields = re.findall(r"\{[^{}]*\}", form.replace("{{", ""))
                yield from (x for x, field in zip(values, fields, strict=False) if field == "{}")
            case ast.BinOp(ast.Constant(str(form)), ast.Mod(), right) if "*" not in form:
                fields = re.findall(r"%[^a-zA-Z]*.", form.replace("%%", ""))
                values = right.elts if isinstance(right, ast.Tuple) else [right]
                yield from (x for x, field in zip(values, fields, strict=False) if field == "%s")


def _may_be_none(name: ast.Name) -> bool:
    """And the program never asks whether it is."""
    values = (
        default_of(x) if isinstance(x, ast.arg) else assigned_value(x) for x in reaching(name)
    )
    if not any(map(_is_none, values)):
        return False
    around = map(parent, uses_of(name, name.id))
    return not any(
        isinstance(x, _TESTS) or any(map(_is_none, getattr(x, "comparators", ()))) for x in around
    )


def _is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _report_leaks(port: Port, made: ast.ListComp) -> None:
    """The next mention of a variable, if it reads it, got the comprehension's last item."""
    targets = {
        x.id: x for loop in made.generators for x in ast.walk(loop.target) if type(x) is ast.Name
    }
    scope, statement = scope_of(made), statement_of(made)
    for target in targets.values():
        named = (x for x in scope.bindings.get(target.id, ()) if isinstance(x, ast.Name))
        later = (x for x in port.mentions_after(target) if scope_of(x) is scope)
        lines = (list(found) for _, found in itertools.groupby(later, lambda x: x.lineno))
        use = min(next(lines, []), key=position, default=None)
        if use is None or is_store(use) or statement in map(statement_of, named):
            continue
        if not set(block_of(statement)).isdisjoint(ancestors(use)):  # Not in another branch.
            message = f"`{use.id}` no longer has the last value that {quoted(made)} gave it."
            port.report(codes.PYTHON2_MEANING, use, message)
