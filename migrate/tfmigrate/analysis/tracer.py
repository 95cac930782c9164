"""Follows a value back through variables, attributes, parameters, results and containers.

`earlier` takes one step, and every question about where a value comes from is a walk over it.
`flow`, which works forwards, tells the tracer what each call may enter and whose an attribute is.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from tfmigrate.analysis.bindings import live_bindings, without_refined
from tfmigrate.analysis.flow import Flow
from tfmigrate.analysis.modules import (
    Module,
    assigned_value,
    code_of,
    contains,
    default_of,
    function_of,
    is_decorated,
    module_of,
    parent,
    position,
    reaching,
    returns_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.names import Names, Variable, canonical
from tfmigrate.analysis.node_forms import (
    has_starred,
    is_store,
    last_name,
    method_name,
    positional,
    receiver,
)
from tfmigrate.analysis.recursion import cached, reachable
from tfmigrate.analysis.values import Class, Function, Instance, Made

# An index as it is written, a place in an unpacked tuple, or None for any item of a loop.
Step = ast.expr | int | None
Calls = tuple[ast.Call, ...]
MOST_ROUTES = 300
_MOST_STEPS, _DEEPEST_CALLS = 4, 6
_SAME_ITEMS = ("list", "tuple", "sorted", "reversed", "iter", "tqdm")


class Route(NamedTuple):
    """An expression, as one caller sees it. A helper gives each of its callers another value."""

    node: ast.AST  # An `AugAssign` stands for its result.
    calls: Calls = ()  # Those that were entered to get there, the outermost first.
    steps: tuple[Step, ...] = ()  # The value is what these take out of `node`, in order.

    @property
    def outermost(self) -> ast.AST:
        return self.calls[0] if self.calls else self.node

    @property
    def is_loop_item(self) -> bool:
        return self.steps[:1] == (None,)


def bound_to(binding: ast.AST, steps: tuple[Step, ...] = ()) -> Route | None:
    """What an assignment, a loop or a `with` gives `binding`. This needs no project."""
    if value := assigned_value(binding):
        return Route(value, (), steps)
    match above := parent(binding):
        case ast.AugAssign():
            return Route(above, (), steps)
        case ast.withitem(entered):
            return Route(entered, (), steps)
        case ast.For(target, items) | ast.comprehension(target, items) if target is binding:
            return Route(items, (), (None, *steps))
        case ast.Tuple(targets) | ast.List(targets):
            place = next(index for index, each in enumerate(targets) if each is binding)
            return bound_to(above, (None if has_starred(targets[:place]) else place, *steps))
    return None


class Tracer:
    """The part of `Project` that knows about values."""

    def __init__(
        self, modules: dict[PurePosixPath, Module], root_name: str = "", names: Names | None = None
    ) -> None:
        self.modules, self.root_name = modules, root_name
        self.names = names or Names(modules, root_name)
        self._lineages: dict[ast.ClassDef, list[ast.ClassDef]] = {}

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.names, self.modules.values(), self.lineage)

    def lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """A class, then its ancestors within the project. Unlike `flow`, this is cheap to ask."""
        if node not in self._lineages:
            found = self._lineages[node] = [node]
            for base in map(self.names.resolve, node.bases):
                if isinstance(base, Variable) and isinstance(base.definition, ast.ClassDef):
                    found += [each for each in self.lineage(base.definition) if each not in found]
        return self._lineages[node]

    def name_of(self, node: ast.AST | None) -> str:
        """The full name of something from outside the project, or "". TensorFlow's start "tf."."""
        symbol = self.names.resolve(node)
        return canonical(symbol)[0] if isinstance(symbol, str) else ""

    def called(self, node: ast.AST | None) -> str:
        """The full name of what `node` calls, if it is a call of something from outside."""
        symbol = self.names.resolve(node.func) if type(node) is ast.Call else None
        return canonical(symbol)[0] if type(symbol) is str else ""

    def functions(self, node: ast.AST | None) -> list[Function]:
        """The project's functions that `node` may evaluate to."""
        values = [] if node is None or self.name_of(node) else self.flow.values(node)
        return [value for value in values if isinstance(value, Function)]

    def made(self, node: ast.AST | None) -> list[Made]:
        values = [] if node is None or self.name_of(node) else self.flow.values(node)
        return [value for value in values if isinstance(value, Made)]

    def is_made_by(self, node: ast.AST | None, *names: str) -> bool:
        """Whether `node` may be the result of one of these classes or factories."""
        return any(made.name in names for made in self.made(node))

    def callers(self, function: ast.AST) -> list[ast.Call]:
        """The calls that may run `function`, or that make a `functools.partial` of it."""
        return list(self.flow.callers.get(function, ()))

    def results(self, callee: ast.AST | None) -> list[ast.expr]:
        """What the project's functions return that `callee` may be."""
        return [value for each in self.functions(callee) for value in returns_of(each.node)]

    def sources(self, node: ast.AST) -> list[ast.AST]:
        """The expressions from which `node` takes its value directly."""
        return _nodes(self.before(Route(node)))

    def trail(self, node: ast.AST | None) -> list[ast.AST]:
        """`node`, and every expression that its value passes through unchanged."""
        return _nodes(self.routes(Route(node))) if node else []

    @cached
    def values_of(self, node: ast.AST | None) -> list[ast.AST]:
        """Where the value is made, or where it is lost from sight."""
        return _nodes(self.ends(Route(node))) if node else []

    @cached
    def before(self, route: Route) -> list[Route]:
        """As `sources`, for one caller. A part that cannot be found in its whole is left out."""
        found = reachable(
            self.earlier(route), lambda x: self.earlier(x) if x.steps else (), MOST_ROUTES
        )
        return [each for each in found if not each.steps]

    @cached
    def routes(self, start: Route) -> list[Route]:
        """As `trail`, for one caller."""
        return reachable([start], self.before, MOST_ROUTES)

    def ends(self, start: Route) -> list[Route]:
        """As `values_of`, for one caller."""
        return [each for each in self.routes(start) if not self.before(each)]

    def iterables_behind(self, node: ast.AST) -> list[ast.AST]:
        """What `node` is an item of, or a part of an item, by way of a loop or `next`."""
        found = reachable(
            [Route(node)], lambda x: () if x.is_loop_item else self.earlier(x), MOST_ROUTES
        )
        return _nodes(each for each in found if each.is_loop_item)

    @cached
    def earlier(self, route: Route) -> list[Route]:
        return [each for each in self._earlier(*route) if len(each.steps) <= _MOST_STEPS]

    def _earlier(self, node: ast.AST, calls: Calls, steps: tuple[Step, ...]) -> Iterator[Route]:
        match node:
            case ast.Name() | ast.Attribute():
                for binding in self.bindings(node):
                    yield from self._given_to(binding, calls, steps)
            case ast.Subscript(whole, index) if not isinstance(index, ast.Slice):
                yield Route(whole, calls, (index, *steps))
            case ast.IfExp(_, body, orelse):
                yield from (Route(body, calls, steps), Route(orelse, calls, steps))
            case ast.BoolOp(_, options):
                yield from (Route(option, calls, steps) for option in options)
            case ast.NamedExpr(_, value):
                yield Route(value, calls, steps)
            case ast.Call() if self.functions(node.func):
                yield from self._returned(node, calls, steps)
            case ast.Call() if last_name(node) != "dict":
                yield from _handed_on(node, calls, steps)
            case _ if steps:
                yield from (Route(item, calls, steps[1:]) for item in _items(node, steps[0]))

    @cached
    def bindings(self, node: ast.AST) -> list[ast.AST]:
        """The targets, parameters and definitions whose value a name or an attribute may have."""
        if isinstance(node, ast.Name):
            found = live_bindings(node)
            if found and not any(isinstance(each, ast.alias) for each in found):
                return found
        if isinstance(symbol := self.names.resolve(node), Variable):
            return without_refined([each for each in symbol.bindings if each is not node])
        return self._stores(node) if symbol is None and isinstance(node, ast.Attribute) else []

    def _stores(self, node: ast.Attribute) -> list[ast.AST]:
        """The assignments to this attribute of the same object, or else to that of its class."""
        if not (values := self.flow.values(node.value)):
            return []
        owners = set(values)
        classes = [x.node for x in values if isinstance(x, Class | Instance)]
        lineage = [each for known in classes for each in self.lineage(known)]
        stores: list[ast.AST] = [
            other
            for module in dict.fromkeys(map(module_of, (node, *lineage)))
            for other in module.attributes.get(node.attr, ())
            if isinstance(other.ctx, ast.Store)
            and other is not node
            and owners.intersection(self.flow.values(other.value))
        ]
        beside = [each for each in stores if function_of(each) is function_of(node)]
        above = (each for each in beside if position(each) < position(node))
        if earlier := [each for each in above if not contains(parent(each), node)]:
            return without_refined(earlier + [x for x in stores if x not in beside])
        fields = (module_of(each).scopes[each].bindings.get(node.attr, []) for each in lineage)
        return without_refined(stores) or next(filter(None, fields), [])

    def _given_to(self, binding: ast.AST, calls: Calls, steps: tuple[Step, ...]) -> Iterator[Route]:
        if isinstance(binding, ast.arg):
            yield from (Route(x, within, steps) for x, within in self._arguments(binding, calls))
        elif isinstance(binding, ast.FunctionDef):
            if is_decorated(binding, "property", "cached_property"):
                yield from (Route(value, calls, steps) for value in returns_of(binding))
        elif bound := bound_to(binding, steps):
            yield Route(bound.node, calls, bound.steps)
            if steps and isinstance(binding, ast.Name):
                yield from (Route(item, calls, steps[1:]) for item in _added(binding, steps[0]))

    def _arguments(self, parameter: ast.arg, calls: Calls) -> list[tuple[ast.expr, Calls]]:
        """Those of the call that the route came in by, or else those of all calls."""
        callers, default = self.callers(parent(parent(parameter))), default_of(parameter)
        passed = {taker_of(each): each for each in self.flow.passed.get(parameter, ())}
        if any(map(self.called, callers)) and passed:  # A partial may have filled it.
            default = None
        if calls and calls[-1] in passed:
            return [(passed[calls[-1]], calls[:-1])]
        if calls and calls[-1] in callers and default:
            return [(default, ())]
        given = [passed.get(call, default) for call in callers] or [default]
        return [(each, ()) for each in dict.fromkeys(given) if each]

    def _returned(self, call: ast.Call, calls: Calls, steps: tuple[Step, ...]) -> Iterator[Route]:
        within = calls if call in calls else (*calls, call)[-_DEEPEST_CALLS:]
        yield from (Route(value, within, steps) for value in self.results(call.func))
        for node in code_of(each.node for each in self.functions(call.func)) if steps else ():
            if isinstance(node, ast.Yield) and node.value:
                yield Route(node.value, within, steps[1:])

    def ingredients(self, node: ast.AST) -> Iterator[ast.AST]:
        """A wider step than `sources`, for questions such as "may this hold a tensor?".

        It tells no container from its items, and takes all attributes of one name for the same,
        but for those that two unrelated classes each keep on `self`.
        """
        if isinstance(node, ast.arg):
            yield from self.flow.passed.get(node, ())
            return
        if is_store(node):
            yield from self._put_in(node)
        symbol = self.names.resolve(node)
        if isinstance(symbol, Variable):
            near = reaching(node) if isinstance(node, ast.Name) else []
            imported = not near or any(isinstance(each, ast.alias) for each in near)
            for binding in symbol.bindings if imported else near:
                yield from [binding] if isinstance(binding, ast.arg) else self._put_in(binding)
        if (holder := self._holder(node)) and not isinstance(symbol, str):
            by_owner, own = self._contents.get(holder, {}), self._class_behind(node)
            keeps = own is not None and any(each in by_owner for each in self.lineage(own))
            for owner, values in by_owner.items():
                if not keeps or owner is None or owner in self._kin(own):
                    yield from values

    @functools.cached_property
    def _contents(self) -> dict[object, dict[ast.ClassDef | None, list[ast.AST]]]:
        """What is put in each attribute name, and into the container in each variable."""
        found: dict[object, dict[ast.ClassDef | None, list[ast.AST]]] = defaultdict(dict)

        def put(target: ast.AST | None, values: Iterable[ast.AST]) -> None:
            found[self._holder(target)].setdefault(self._class_behind(target), []).extend(values)

        for module in self.modules.values():
            for node in filter(is_store, [*module.all(ast.Attribute), *module.all(ast.Subscript)]):
                put(node, self._put_in(node))
            for call in module.all(ast.Call):
                if method_name(call) in ("append", "extend", "add", "update"):
                    put(receiver(call), call.args)
        return found

    def _class_behind(self, node: ast.AST | None) -> ast.ClassDef | None:
        """Whose `self` has the attribute that `node` is or indexes, if we see all its bases."""
        while isinstance(node, ast.Subscript):
            node = node.value
        if not isinstance(node, ast.Attribute) or getattr(node.value, "id", "") != "self":
            return None
        method = function_of(node)
        owner = parent(method) if isinstance(method, ast.FunctionDef) else None
        return owner if isinstance(owner, ast.ClassDef) and self._is_all_ours(owner) else None

    @cached
    def _is_all_ours(self, node: ast.ClassDef) -> bool:
        bases = [self.names.resolve(base) for each in self.lineage(node) for base in each.bases]
        return all(
            isinstance(base.definition, ast.ClassDef)
            if isinstance(base, Variable)
            else base == "builtins.object"
            for base in bases
        )

    @cached
    def _kin(self, node: ast.ClassDef | None) -> set[ast.ClassDef]:
        """The classes whose methods may run on one object with those of `node`."""
        every = (self.lineage(x) for each in self.modules.values() for x in each.all(ast.ClassDef))
        return {each for lineage in every if node in lineage for each in lineage}

    def _holder(self, node: ast.AST | None) -> object:
        while isinstance(node, ast.Subscript):
            node = node.value
        symbol = self.names.resolve(node)
        return symbol if isinstance(symbol, Variable) else getattr(node, "attr", None)

    def _put_in(self, target: ast.AST) -> list[ast.AST]:
        """The whole that `target` gets a part of. Of a function's several results, its own."""
        target = parent(target) if isinstance(parent(target), ast.Starred) else target
        if (bound := bound_to(target)) is None:
            return []
        whole, targets = bound.node, getattr(parent(target), "elts", [])
        if isinstance(whole, ast.Call) and len(bound.steps) == 1 and not has_starred(targets):
            parts = [getattr(x, "elts", []) for x in self.results(whole.func)] if targets else []
            if parts and all(len(x) == len(targets) and not has_starred(x) for x in parts):
                return [each[targets.index(target)] for each in parts]
        return [whole.value if isinstance(whole, ast.AugAssign) else whole]


def _nodes(routes: Iterable[Route]) -> list[ast.AST]:
    return list(dict.fromkeys(route.node for route in routes))


def key_of(step: Step) -> object:
    """None if it is not written out."""
    return step.value if isinstance(step, ast.Constant) else step if type(step) is int else None


def _items(container: ast.AST, step: Step) -> list[ast.expr]:
    """What `step` may take out of a container that is written out."""
    key = key_of(step)
    match container:
        case ast.Tuple(items) | ast.List(items):
            return items[key:][:1] if type(key) is int and not has_starred(items) else items
        case ast.Dict(keys, values) if step is not None:
            return [x for k, x in zip(keys, values, strict=True) if key in (None, key_of(k))]
        case ast.Call(keywords=entries) if step is not None:  # Of `dict`.
            return [each.value for each in entries if key in (None, each.arg)]
        case ast.ListComp(item) | ast.GeneratorExp(item):
            return [item]
        case ast.DictComp(name, item):
            return [name if step is None else item]
    return []


def _added(binding: ast.Name, step: Step) -> Iterator[ast.expr]:
    """What is put into a list or a dict after it is written out."""
    if not isinstance(assigned_value(binding), ast.List | ast.Dict):
        return
    for use in uses_of(binding, binding.id):
        above = parent(use)
        if method_name(parent(above)) == "append" and receiver(parent(above)) is use:
            yield from parent(above).args
        elif isinstance(above, ast.Subscript) and above.value is use:
            keys = {key_of(step), key_of(above.slice)} - {None}
            yield from filter(None, [assigned_value(above)] if len(keys) < 2 else [])


def _handed_on(call: ast.Call, calls: Calls, steps: tuple[Step, ...]) -> Iterator[Route]:
    """Through Python's own functions and methods."""
    name, first, owner = last_name(call), positional(call), receiver(call)
    if name in ("next", "__next__", "get_next") and (iterator := owner or first):
        yield Route(iterator, calls, (None, *steps))
    elif name in ("get", "pop") and owner and isinstance(first, ast.Constant):
        yield Route(owner, calls, (first, *steps))
    elif name in _SAME_ITEMS and first and steps:
        yield Route(first, calls, (None, *steps[1:]))
    elif name in ("zip", "enumerate") and steps[1:] and type(place := key_of(steps[1])) is int:
        lists = call.args if name == "zip" else [None, first]
        yield from (Route(x, calls, (None, *steps[2:])) for x in lists[place:][:1] if x)
