"""Follows a value back through variables, attributes, parameters and returns."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from tfmigrate.analysis.bindings import live_bindings, without_refined
from tfmigrate.analysis.modules import (
    Module,
    assigned_value,
    bindings_of,
    contains,
    default_of,
    function_of,
    module_of,
    parent,
    position,
    returns_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.values import Class, Function, Instance
from tfmigrate.commands.check.caching import cached

_MOST_STEPS = 200
_DEEPEST_CALLS = 6
Calls = tuple[ast.Call, ...]


class Route(NamedTuple):
    """An expression, as one caller sees it. A helper gives each of its callers another value."""

    node: ast.AST
    calls: Calls = ()  # Those that were entered to get there, the outermost first.

    @property
    def outermost(self) -> ast.AST:
        return self.calls[0] if self.calls else self.node


class Values(Project):
    """A project's index, which also answers where a value comes from."""

    def __init__(self, modules: dict[PurePosixPath, Module], root_name: str) -> None:
        super().__init__(modules, root_name)
        self._steps: dict[Route, list[Route]] = {}
        self._trails: dict[Route, list[Route]] = {}
        self.answers: dict[object, dict[Any, Any]] = defaultdict(dict)  # For `remembered`.

    def functions(self, node: ast.AST | None) -> list[Function]:
        found = super().functions(node)
        return found and [each for each in found if self._may_mean(node, each.node)]

    @cached
    def callers(self, function: ast.AST) -> list[ast.Call]:
        calls = (call for call, _ in self.flow.callers.get(function, []))
        return [call for call in calls if self._may_mean(call.func, function)]

    def _may_mean(self, name: ast.AST | None, function: ast.AST) -> bool:
        """The flow analysis merges the functions that are defined under one name."""
        if not isinstance(name, ast.Name) or function not in bindings_of(name):
            return True
        found = live_bindings(name)
        return function in found or not all(isinstance(x, ast.FunctionDef) for x in found)

    def steps(self, route: Route) -> list[Route]:
        """What it takes its value from directly. An `AugAssign` stands for its result."""
        found = self._steps.get(route)
        if found is None:
            self._steps[route] = []  # Ends a cycle.
            found = self._steps[route] = list(self._step(*route))
        return found

    def routes(self, start: Route) -> list[Route]:
        """`start`, and every expression that its value passes through unchanged."""
        if start not in self._trails:
            found = self._trails[start] = [start]
            for each in found:
                if len(found) < _MOST_STEPS and (steps := self.steps(each)):
                    found += [step for step in steps if step not in found]
        return self._trails[start]

    def ends(self, start: Route) -> list[Route]:
        """Where the value is made, or where it is lost from sight."""
        return [each for each in self.routes(start) if not self.steps(each)]

    def sources(self, node: ast.AST) -> list[ast.AST]:
        return _nodes(self.steps(Route(node)))

    def trail(self, node: ast.AST) -> list[ast.AST]:
        return _nodes(self.routes(Route(node)))

    @cached
    def origins(self, node: ast.AST) -> list[ast.AST]:
        return _nodes(self.ends(Route(node)))

    def unpacked(self, call: ast.Call, calls: Calls, name: str) -> Iterator[Route]:
        """What `**` passes under that name: an entry of a dict, or a keyword of the caller."""
        for mapping in (each.value for each in call.keywords if each.arg is None):
            for end, within in self.ends(Route(mapping, calls)):
                yield from (Route(value, within) for value in _entries(end, name))
                if within and any(map(_collects_keywords, self.bindings(end))):
                    if given := argument(within[-1], None, name):
                        yield Route(given, within[:-1])
                    yield from self.unpacked(within[-1], within[:-1], name)

    def iterables_behind(self, node: ast.AST, depth: int = 0) -> Iterator[ast.expr]:
        """What `node` is an item of, or a part of an item, by way of a loop or `next`."""
        for each in self.trail(node) if depth < _DEEPEST_CALLS else ():
            if iterator := self.advanced_iterator(each):
                yield iterator
            elif isinstance(each, ast.Subscript) and isinstance(each.slice, ast.Constant):
                yield from self.iterables_behind(each.value, depth + 1)
            for binding in self.bindings(each):
                whole = binding
                while isinstance(parent(whole), ast.Tuple | ast.List):
                    whole = parent(whole)
                above = parent(whole)
                if isinstance(above, ast.For | ast.comprehension):
                    yield above.iter
                elif isinstance(above, ast.Assign) and whole is not binding:
                    yield from self.iterables_behind(above.value, depth + 1)

    def advanced_iterator(self, node: ast.AST) -> ast.expr | None:
        """The iterator, if `node` takes its next item and raises at its end."""
        match node:
            case ast.Call(args=[iterator]) if self.called(node) == "builtins.next":
                return iterator
            case ast.Call(func=ast.Attribute(value=iterator, attr=method), args=[]):
                return iterator if method in ("get_next", "next", "__next__") else None
        return None

    @cached
    def bindings(self, node: ast.AST) -> list[ast.AST]:
        if isinstance(node, ast.Name):
            found = live_bindings(node)
            if found and not any(isinstance(each, ast.alias) for each in found):
                return found
        if isinstance(symbol := self.names.resolve(node), Variable):
            return without_refined([each for each in symbol.bindings if each is not node])
        return self._stores(node) if isinstance(node, ast.Attribute) else []

    def _stores(self, node: ast.Attribute) -> list[ast.AST]:
        """The assignments to this attribute of the same object, or else to that of its class."""
        if not (values := self.flow.values(node.value)):
            return []
        owners = set(values)
        classes = [x.node for x in values if isinstance(x, (Class, Instance))]
        lineage = [each for known in classes for each in self.flow.lineage(known)]
        modules = dict.fromkeys(map(module_of, (node, *lineage)))
        stores: list[ast.AST] = [
            other
            for module in modules
            for other in module.attributes.get(node.attr, ())
            if isinstance(other.ctx, ast.Store)
            and other is not node
            and owners.intersection(self.flow.values(other.value))
        ]
        beside = [each for each in stores if function_of(each) is function_of(node)]
        if earlier := [x for x in beside if position(x) < position(node) and not _feeds(node, x)]:
            return without_refined(earlier + [x for x in stores if x not in beside])
        fields = (module_of(each).scopes[each].bindings.get(node.attr, []) for each in lineage)
        return without_refined(stores) or next(filter(None, fields), [])

    def _step(self, node: ast.AST, calls: Calls) -> Iterator[Route]:
        match node:
            case ast.Name() | ast.Attribute():
                for binding in self.bindings(node):
                    yield from self._values(binding, calls)
            case ast.IfExp(body=first, orelse=second):
                yield from (Route(first, calls), Route(second, calls))
            case ast.BoolOp(values=options):
                yield from (Route(option, calls) for option in options)
            case ast.NamedExpr(value=value):
                yield Route(value, calls)
            case ast.Call():
                yield from self._results(node, calls)
            case ast.Subscript(value=table, slice=ast.Constant(value=str(key))):
                for literal, within in self.ends(Route(table, calls)):
                    yield from (Route(value, within) for value in _entries(literal, key))

    def _results(self, call: ast.Call, calls: Calls) -> Iterator[Route]:
        within = calls if call in calls else (*calls, call)[-_DEEPEST_CALLS:]
        for function in self.functions(call.func):
            yield from (Route(value, within) for value in returns_of(function.node))

    def _values(self, binding: ast.AST, calls: Calls) -> Iterator[Route]:
        above = parent(binding)
        if isinstance(binding, ast.arg):
            yield from self._arguments(binding, calls)
        elif isinstance(above, ast.AugAssign):
            yield Route(above, calls)
        elif isinstance(binding, ast.FunctionDef) and binding.decorator_list:
            if last_name(binding.decorator_list[0]) in ("property", "cached_property"):
                yield from (Route(value, calls) for value in returns_of(binding))
        elif value := assigned_value(binding):
            yield Route(value, calls)
        elif isinstance(above, ast.Tuple) and isinstance(statement := parent(above), ast.Assign):
            for whole, within in self.ends(Route(statement.value, calls)):
                if isinstance(whole, ast.Tuple) and len(whole.elts) == len(above.elts):
                    pairs = zip(above.elts, whole.elts, strict=True)
                    yield from (Route(x, within) for target, x in pairs if target is binding)

    def _arguments(self, parameter: ast.arg, calls: Calls) -> list[Route]:
        callers, default = self.callers(parent(parent(parameter))), default_of(parameter)
        passed = [x for x in self.flow.passed.get(parameter, []) if _call_around(x) in callers]
        if calls and calls[-1] in callers:
            if own := [each for each in passed if _call_around(each) is calls[-1]]:
                return [Route(each, calls[:-1]) for each in own]
            if default and not any(map(self.called, callers)):  # No partial has filled it.
                return [Route(default)]
        return [Route(each) for each in passed or ([default] if default else [])]


def _call_around(given: ast.AST) -> ast.AST:
    above: ast.AST = parent(given)
    return parent(above) if isinstance(above, ast.keyword) else above


def _collects_keywords(binding: ast.AST) -> bool:
    return getattr(parent(binding), "kwarg", None) is binding


def _nodes(routes: list[Route]) -> list[ast.AST]:
    return list(dict.fromkeys(route.node for route in routes))


def _feeds(read: ast.AST, target: ast.AST) -> bool:
    return contains(parent(target), read)


def _entries(literal: ast.AST, key: str) -> list[ast.expr]:
    if isinstance(literal, ast.Dict):
        pairs = zip(literal.keys, literal.values, strict=True)
        return [value for each, value in pairs if getattr(each, "value", None) == key]
    if isinstance(literal, ast.Call) and last_name(literal) == "dict":
        return [each.value for each in literal.keywords if each.arg == key]
    return []


def argument(call: ast.Call, index: int | None, *names: str) -> ast.expr | None:
    if index is not None and index < len(call.args):
        return call.args[index]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def last_name(node: ast.AST) -> str:
    """The last word of a name, an attribute or a key, or of the one that is called."""
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", "")
        return key if isinstance(key, str) else ""
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""


def receiver(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None
