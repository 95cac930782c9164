"""Follows a value back through variables, attributes, parameters and returns."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from tfmigrate.analysis.modules import (
    FunctionNode,
    Module,
    assigned_value,
    default_of,
    module_of,
    parent,
    reaching,
    returns_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.project import Project

_MOST_STEPS = 200


@lru_cache(maxsize=50_000)
def sources(project: Project, node: ast.AST) -> list[ast.AST]:
    """What `node` takes its value from directly. An `AugAssign` stands for its result."""
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.Call):
        return [x for f in project.functions(node.func) for x in returns_of(f.node)]
    return [value for binding in _bindings(project, node) for value in _values(project, binding)]


def trail(project: Project, node: ast.AST) -> list[ast.AST]:
    """`node`, and every expression that its value passes through unchanged."""
    found = [node]
    for each in found:
        if len(found) < _MOST_STEPS:
            found += [source for source in sources(project, each) if source not in found]
    return found


def origins(project: Project, node: ast.AST) -> list[ast.AST]:
    """The ends of the trail: where the value is made, or where it is lost from sight."""
    return [each for each in trail(project, node) if not sources(project, each)]


def iterables_behind(project: Project, node: ast.AST) -> Iterator[ast.expr]:
    """What `node` is an item of, or a part of an item, by way of a loop or `next`."""
    for each in trail(project, node):
        if iterator := advanced_iterator(project, each):
            yield iterator
        for binding in _bindings(project, each):
            while isinstance(parent(binding), ast.Tuple | ast.List):
                binding = parent(binding)
            above = parent(binding)
            if isinstance(above, ast.For | ast.comprehension):
                yield above.iter
            elif isinstance(above, ast.Assign) and isinstance(binding, ast.Tuple | ast.List):
                iterators = (advanced_iterator(project, x) for x in trail(project, above.value))
                yield from filter(None, iterators)
                if isinstance(above.value, ast.Name) and above.value is not node:
                    loops = (parent(x) for x in _bindings(project, above.value))
                    yield from (loop.iter for loop in loops if isinstance(loop, ast.For))


def advanced_iterator(project: Project, node: ast.AST) -> ast.expr | None:
    """The iterator, if `node` takes its next item and raises at its end."""
    match node:
        case ast.Call(args=[iterator]) if project.called(node) == "builtins.next":
            return iterator
        case ast.Call(func=ast.Attribute(value=iterator, attr="get_next" | "next"), args=[]):
            return iterator
    return None


def whole_number(project: Project, node: ast.AST | None, depth: int = 0) -> int | None:
    """The value of an integer expression, if it has just one."""
    found = origins(project, node) if node and depth < 8 else []
    match found:
        case [ast.Constant(value=int(value))]:
            return value
        case [ast.BinOp(left=left, op=operator, right=right)]:
            a, b = (whole_number(project, side, depth + 1) for side in (left, right))
            if a is not None and b:
                results = {ast.Add: a + b, ast.Sub: a - b, ast.Mult: a * b, ast.FloorDiv: a // b}
                return results.get(type(operator))
    return None


def argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def last_name(node: ast.AST) -> str:
    """The last word of a name or an attribute, or of the one that is called."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""


def receiver(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None


def namesakes(node: ast.Name | ast.Attribute) -> list[ast.Name | ast.Attribute]:
    """The names, or the attributes, in its file that end in the same word."""
    return _by_last_name(module_of(node))[type(node), last_name(node)]


@lru_cache(maxsize=1000)
def _by_last_name(module: Module) -> dict[tuple[type, str], list[ast.Name | ast.Attribute]]:
    found: dict[tuple[type, str], list[ast.Name | ast.Attribute]] = defaultdict(list)
    for node in module.nodes:
        if isinstance(node, ast.Name | ast.Attribute):
            found[type(node), last_name(node)].append(node)
    return found


def _bindings(project: Project, node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Name) and not any(isinstance(x, ast.alias) for x in reaching(node)):
        return [binding for binding in reaching(node) if binding is not node]
    if isinstance(symbol := project.names.resolve(node), Variable):
        return symbol.bindings
    if isinstance(node, ast.Attribute) and (owners := set(project.flow.values(node.value))):
        return [
            other
            for other in namesakes(node)
            if isinstance(other, ast.Attribute)
            and isinstance(other.ctx, ast.Store)
            and owners.intersection(project.flow.values(other.value))
        ]
    return []


def _values(project: Project, binding: ast.AST) -> list[ast.AST]:
    above = parent(binding)
    if isinstance(binding, ast.arg):
        default = default_of(binding)
        return [*(project.flow.passed.get(binding) or ([default] if default else []))]
    if isinstance(above, ast.AugAssign):
        return [above]
    if value := assigned_value(binding):
        return [value]
    if isinstance(above, ast.Tuple) and isinstance(statement := parent(above), ast.Assign):
        call = statement.value
        functions = project.functions(call.func) if isinstance(call, ast.Call) else []
        return [x for each in functions for x in _returned(each.node, above, binding)]
    return []


def _returned(function: FunctionNode, targets: ast.Tuple, target: ast.AST) -> Iterator[ast.expr]:
    for value in returns_of(function):
        if isinstance(value, ast.Tuple) and len(value.elts) == len(targets.elts):
            yield from (
                x for x, each in zip(value.elts, targets.elts, strict=True) if each is target
            )
