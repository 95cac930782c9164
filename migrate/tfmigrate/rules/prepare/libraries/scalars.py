"""An array of one element is no longer a number to `int`, `float`, `math`, `%f` or an element."""

import ast
import re

from tfmigrate.analysis.array_ranks import ANY, axes_taken, most_axes, written_rank
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.library_objects import SERIES, classes_of
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import keyword_value, method_name, positional
from tfmigrate.analysis.origins import origins
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule
from tfmigrate.engine.source_version import predates_numpy_2

_CONVERTERS = ("builtins.int", "builtins.float", "numpy.int", "numpy.float")
_OF_SEQUENCES = ("math.fsum", "math.prod", "math.dist")
_LOGGING = ("debug", "info", "warn", "warning", "error", "critical", "fatal")
_FIELD = re.compile(r"%(?:\((\w+)\))?[-+ #0]*(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.)")


def _as_number(site: Site, node: ast.expr | None) -> None:
    if node is None or isinstance(node, ast.Starred | ast.Constant) or not predates_numpy_2(site):
        return
    is_series = isinstance(node, ast.Subscript) and classes_of(site.project, node) == {SERIES}
    if is_series or most_axes(site.project, node):
        site.editor.wrap(node, f"{site.support('v1.scalar')}({{}})")


def _formatted(site: Site, template: ast.expr, values: list[ast.expr]) -> None:
    fields = [x for x in _FIELD.finditer(_text_of(template)) if x[4] != "%"]
    if values and isinstance(values[0], ast.Dict):
        named = dict(zip(map(constant, values[0].keys), values[0].values, strict=True))
        values = [named.get(field[1], template) for field in fields]
    if len(fields) == len(values):
        for field, value in zip(fields, values, strict=True):
            if field[4] in "diueEfFgG" and value is not template:
                _as_number(site, value)


def _text_of(template: ast.expr) -> str:
    match followed(template):
        case ast.Constant(str(text)):
            return text
        case ast.BinOp(left, ast.Add(), right):
            return _text_of(left) + _text_of(right)
    return ""


@node_rule(ast.BinOp)
def percent_format(site: Site) -> None:
    if isinstance(site.node.op, ast.Mod):
        values = followed(site.node.right)
        listed = values.elts if isinstance(values, ast.Tuple) else [site.node.right]
        _formatted(site, site.node.left, listed)


@node_rule(ast.Call)
def numeric_argument(site: Site) -> None:
    call, name = site.node, site.project.called(site.node)
    if name in _CONVERTERS or (name.startswith("math.") and name not in _OF_SEQUENCES):
        for argument in call.args:
            _as_number(site, argument)
    elif method_name(call) in _LOGGING and call.args:
        _formatted(site, call.args[0], call.args[1:])
    elif call.keywords:
        _as_number(site, keyword_value(call, "simple_value"))


@node_rule(ast.Assign, ast.AugAssign)
def stored_element(site: Site) -> None:
    """The value is broadcast, so a number also does where the target is a whole row."""
    target = getattr(site.node, "target", None) or site.node.targets[0]
    if not isinstance(target, ast.Subscript) or not axes_taken(target.slice):
        return
    places = origins(site.project, target)
    if places and all(_is_one_number(site, each.node, each.steps) for each in places):
        _as_number(site, site.node.value)


def _is_one_number(site: Site, maker: ast.AST, steps: tuple[ast.expr | int | None, ...]) -> bool:
    if site.project.called(maker) not in ("numpy.zeros", "numpy.ones", "numpy.empty", "numpy.full"):
        return False
    shape = positional(maker) or keyword_value(maker, "shape") or ast.Constant(None)
    rank = written_rank(shape)
    taken = sum(map(axes_taken, steps))
    may_be_vector = rank == ANY and not re.search(r"shape$|[(\[].*,", ast.unparse(followed(shape)))
    return "object" not in ast.unparse(maker) and (rank == taken or (may_be_vector and taken == 1))
