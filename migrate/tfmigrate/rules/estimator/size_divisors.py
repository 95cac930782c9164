"""Finds where a model divides a sum over its batch by the size that the input batches by."""

import ast
from collections.abc import Collection, Iterator, Sequence

from tfmigrate.analysis.modules import function_of
from tfmigrate.analysis.node_forms import argument, last_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import recursive
from tfmigrate.engine.context import constant

_CASTS = ("cast", "constant", "convert_to_tensor", "float", "float32", "int", "to_float")
_DIVIDING = ("div", "div_no_nan", "divide", "divide_no_nan", "realdiv", "truediv")
_READS = (ast.Name, ast.Attribute, ast.Subscript)
_DEEPEST = 8


def size_divisors(
    project: Project, roots: Collection[ast.AST], sizes: Collection[ast.expr]
) -> Iterator[tuple[ast.expr, bool]]:
    """Each with whether it is a setting that the model's code reads, and so can be marked.

    The others are numbers of the same value, and reads that went into a constant beforehand.
    """
    origins = {origin for size in sizes for origin in _origins(project, size)}
    numbers = {
        x.value for x in origins if isinstance(x, ast.Constant) and x.value not in (1, 2)
    }  # Not a half.
    settings = {ast.dump(x) for x in origins if isinstance(x, ast.Attribute | ast.Subscript)}
    model_code = project.reach(roots)

    def is_size(node: ast.AST) -> bool:
        values = _origins(project, node)
        return bool(values) and all(x in origins or ast.dump(x) in settings for x in values)

    def found_in(factor: ast.AST, divides: bool, depth: int) -> Iterator[tuple[ast.expr, bool]]:
        if divides and isinstance(factor, ast.Constant) and factor.value in numbers:
            yield factor, False
        elif divides and isinstance(factor, _READS) and is_size(factor):
            yield factor, function_of(factor) in model_code
        else:
            for part, inverts in _parts(project, factor) if depth else ():
                yield from found_in(part, divides != inverts, depth - 1)

    for product in filter(_operands, project.code_reached(roots)):
        if _scales_a_sum(project, product):
            yield from found_in(product, False, _DEEPEST)


def _operands(node: ast.AST) -> list[tuple[ast.expr, bool]]:
    """Those of a product, each with whether it divides."""
    match node:
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) | ast.AugAssign(
            left, ast.Mult() | ast.Div() as op, right
        ):
            return [(left, False), (right, isinstance(op, ast.Div))]
        case ast.Call(args=[left, right, *_]) if last_name(node) in ("multiply", *_DIVIDING):
            return [(left, False), (right, last_name(node) in _DIVIDING)]
    return []


def _parts(project: Project, node: ast.AST) -> Sequence[tuple[ast.AST, bool]]:
    """The factors of `node`, or else where its value comes from."""
    if isinstance(node, ast.UnaryOp):
        return [(node.operand, False)]
    if isinstance(node, ast.Call) and last_name(node) in _CASTS:
        return [(x, False) for x in node.args[:1]]
    return _operands(node) or [(x, False) for x in project.sources(node) or _entries(project, node)]


def _origins(project: Project, node: ast.AST) -> list[ast.AST]:
    return [each for x in project.values_of(node) for each in _entries(project, x) or [x]]


def _entries(project: Project, node: ast.AST) -> list[ast.AST]:
    """What any dict has under the key that `node` reads. An Estimator hides where `params` go."""
    if not isinstance(node, ast.Subscript) or not isinstance(key := constant(node.slice), str):
        return []
    pairs = (pair for x in project.all(ast.Dict) for pair in zip(x.keys, x.values, strict=True))
    given = [value for name, value in pairs if name is not None and constant(name) == key]
    return [origin for value in given for origin in project.values_of(value)]


@recursive(False)
def _scales_a_sum(project: Project, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or last_name(node) not in ("l2_loss", "reduce_sum"):
        factors = (x for x, divides in _parts(project, node) if not divides)
        return any(_scales_a_sum(project, x) for x in factors)
    axes = argument(node, 1, "axis") if last_name(node) == "reduce_sum" else None
    return axes is None or any(constant(x) == 0 for x in getattr(axes, "elts", [axes]))
