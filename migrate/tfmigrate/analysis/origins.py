"""The expressions that may have computed a value, through variables, calls and containers."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.modules import (
    assigned_value,
    default_of,
    module_of,
    parent,
    reaching,
    returns_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import keyword_value, method_name, positional, receiver
from tfmigrate.analysis.project import Project

# An index as it is written, a place in an unpacked tuple, or None for any element.
Step = ast.expr | int | None


class Origin(NamedTuple):
    node: ast.AST
    steps: tuple[Step, ...] = ()  # The value is what these take out of `node`, in order.


_MOST_STEPS, _MOST_VISITS = 4, 300
_SAME_ELEMENTS = ("list", "tuple", "sorted", "reversed", "iter", "tqdm")


def origins(project: Project, node: ast.AST, steps: tuple[Step, ...] = ()) -> list[Origin]:
    """A fetch from a session stands for the tensors that it is given."""
    pending, seen, found = [Origin(node, steps)], {Origin(node, steps)}, []
    while pending and len(seen) < _MOST_VISITS:
        origin = pending.pop()
        earlier = list(_earlier(project, origin))
        found += [] if earlier else [origin]
        for each in earlier:
            if each not in seen and len(each.steps) <= _MOST_STEPS:
                seen.add(each)
                pending.append(each)
    return found


def _key(step: Step) -> object:
    return step.value if isinstance(step, ast.Constant) else step if type(step) is int else None


def _earlier(project: Project, origin: Origin) -> Iterator[Origin]:
    node, steps = origin
    match node:
        case ast.Name() | ast.Attribute():
            for binding in _bindings(project, node):
                yield from _bound(project, binding, steps)
                if steps and isinstance(binding, ast.Name):
                    yield from (Origin(each, steps[1:]) for each in _added(binding))
        case ast.Subscript(whole, index):
            yield Origin(whole, steps if isinstance(index, ast.Slice) else (index, *steps))
        case ast.IfExp(_, body, orelse):
            yield from (Origin(body, steps), Origin(orelse, steps))
        case ast.Tuple(items) | ast.List(items) if steps:
            place = _key(steps[0])
            exact = type(place) is int and not any(isinstance(x, ast.Starred) for x in items)
            chosen = items[place:][:1] if exact and isinstance(place, int) else items
            yield from (Origin(each, steps[1:]) for each in chosen)
        case ast.Dict(keys, values) if steps:
            wanted = _key(steps[0])
            pairs = zip(keys, values, strict=True)
            yield from (Origin(x, steps[1:]) for k, x in pairs if wanted in (None, _key(k)))
        case ast.ListComp(item) | ast.GeneratorExp(item) | ast.DictComp(_, item) if steps:
            yield Origin(item, steps[1:])
        case ast.Call():
            yield from _given_by(project, node, steps)


def _bindings(project: Project, node: ast.Name | ast.Attribute) -> list[ast.AST]:
    symbol = project.names.resolve(node)
    if isinstance(symbol, Variable):
        is_own = isinstance(node, ast.Name) and symbol.scope.module is module_of(node)
        return reaching(node) if isinstance(node, ast.Name) and is_own else symbol.bindings
    if symbol is None and isinstance(node, ast.Attribute) and node.attr not in ("shape", "values"):
        stores = _attribute_stores(project).get(node.attr, [])
        near = [x for x in stores if module_of(x) is module_of(node)]
        if getattr(node.value, "id", "") == "self":
            return near or stores
        return stores if stores and project.flow.values(node.value) else []
    return []


@functools.lru_cache(maxsize=1)
def _attribute_stores(project: Project) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for module in project.modules.values():
        for node in module.all(ast.Attribute):
            if type(node.ctx) is ast.Store and getattr(node.value, "id", "") == "self":
                found[node.attr].append(node)
    return found


def _bound(project: Project, binding: ast.AST, steps: tuple[Step, ...]) -> Iterator[Origin]:
    above = parent(binding)
    if isinstance(binding, ast.arg):
        given = [*project.flow.passed.get(binding, ()), default_of(binding)]
        yield from (Origin(each, steps) for each in given if each is not None)
    elif value := assigned_value(binding):
        yield Origin(value, steps)
    elif isinstance(above, ast.AugAssign):
        yield Origin(above, steps)
    elif isinstance(above, ast.withitem):
        yield Origin(above.context_expr, steps)
    elif isinstance(above, ast.For | ast.comprehension):
        yield Origin(above.iter, (None, *steps))
    elif isinstance(above, ast.Tuple | ast.List) and isinstance(binding, ast.expr):
        yield from _bound(project, above, (above.elts.index(binding), *steps))


def _added(binding: ast.Name) -> Iterator[ast.expr]:
    """What is put into a list or a dict that starts empty."""
    if not isinstance(assigned_value(binding), ast.List | ast.Dict):
        return
    for use in uses_of(binding, binding.id):
        above = parent(use)
        if method_name(parent(above)) == "append" and receiver(parent(above)) is use:
            yield from parent(above).args
        elif isinstance(above, ast.Subscript) and (value := assigned_value(above)):
            yield from [value] if above.value is use else []


def _given_by(project: Project, call: ast.Call, steps: tuple[Step, ...]) -> Iterator[Origin]:
    name, method, first = (
        project.called(call).rpartition(".")[2],
        method_name(call),
        positional(call),
    )
    if functions := project.functions(call.func):
        for function in (each.node for each in functions):
            yield from (Origin(each, steps) for each in returns_of(function))
            for node in module_of(function).code_in[function] if steps else ():
                if isinstance(node, ast.Yield) and node.value:
                    yield Origin(node.value, steps[1:])
    elif name == "next" and first:
        yield Origin(first, (None, *steps))
    elif name in _SAME_ELEMENTS and first and steps:
        yield Origin(first, (None, *steps[1:]))
    elif name in ("zip", "enumerate") and steps[1:] and type(place := _key(steps[1])) is int:
        lists = call.args if name == "zip" else [None, first]
        yield from (Origin(x, (None, *steps[2:])) for x in lists[place:][:1] if x is not None)
    elif name == "train_test_split" and steps and type(place := _key(steps[0])) is int:
        yield from (Origin(each, steps[1:]) for each in call.args[place // 2 :][:1])
    elif not name and method == "run" and (fetches := first or keyword_value(call, "fetches")):
        yield Origin(fetches, steps)
    elif not name and method in ("eval", "numpy", "copy") and (owner := receiver(call)):
        yield Origin(owner, steps)
