"""Which functions, classes and notable objects each expression of a project may evaluate to.

The analysis ignores the order of statements and merges all calls of a function, so it errs on
the side of too many values.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Any, get_args

from tfmigrate.analysis.constraints import (
    FIXED,
    INERT,
    Constraints,
    Effect,
    Watcher,
    cell_of,
    file_constraints,
    fixed_values,
)
from tfmigrate.analysis.modules import (
    FunctionNode,
    Module,
    Scope,
    ancestors,
    is_decorated,
    module_of,
    parameters,
    parent,
    scope_of,
)
from tfmigrate.analysis.names import Names, Package, Variable
from tfmigrate.analysis.values import Class, Container, Function, Instance, Made, Value

__all__ = ["Class", "Container", "Flow", "Function", "Instance", "Made", "Value", "is_method"]

Lineage = Callable[[ast.ClassDef], list[ast.ClassDef]]
_MOST_VALUES = 200  # A cell this full has become a catch-all, and says nothing.


class Flow:
    def __init__(self, names: Names, modules: Iterable[Module], lineage: Lineage) -> None:
        self.names, self.lineage = names, lineage
        self.callers: dict[ast.AST, dict[ast.Call, None]] = defaultdict(dict)
        self.passed: dict[ast.arg, list[ast.expr]] = defaultdict(list)  # Arguments by parameter.
        self.constructions: dict[ast.ClassDef, list[ast.Call]] = defaultdict(list)
        self.cells: dict[Hashable, dict[Value, None]] = {}  # Of those that may change.
        self._watchers: dict[Hashable, list[Watcher]] = {}  # The files' lists: never changed.
        self._later_watchers: dict[Hashable, dict[Watcher, None]] = {}
        self._pending: list[tuple[Watcher, Value]] = []
        self._calls: set[tuple[ast.AST, ast.Call, int]] = set()
        self._as_method = functools.cache(_as_method)
        self._members: dict[tuple[ast.ClassDef, int], dict[str, Scope]] = {}
        self._solve([names.kept(file_constraints, module) for module in modules])

    def values(self, node: ast.AST) -> list[Value]:
        return list(self.held_in(cell_of(self.names, node)))

    def held_in(self, cell: Hashable) -> Collection[Value]:
        return fixed_values(cell) if type(cell) in FIXED else self.cells.get(cell, ())

    def elements(self, node: ast.AST) -> list[Value]:
        """The values inside the lists, tuples, sets and dicts that `node` may be."""
        found = [self.cells.get(("elements", value), ()) for value in self.values(node)]
        return list(dict.fromkeys(value for cell in found for value in cell))

    def _solve(self, files: list[Constraints]) -> None:
        shared: dict[Hashable, list[Watcher]] = defaultdict(list)
        for file in files:
            self._watchers.update(file.watchers)
            for cell, watchers in file.shared_watchers.items():
                shared[cell] += watchers
        self._watchers.update(shared)
        pending, add = self._pending, self._add
        for file in files:
            pending += file.due
            for cell, value in file.seeds:
                add(cell, value)
        effects = {name: getattr(self, name) for name in get_args(Effect)}
        while pending:
            (effect, argument), value = pending.pop()
            effects[effect](argument, value)
        self._watchers, self._later_watchers, self._calls = {}, {}, set()

    def _watch(self, cell: Hashable, watcher: Watcher) -> None:
        watchers = self._later_watchers.get(cell)
        if watchers is None:
            self._later_watchers[cell] = {watcher: None}
        elif watcher in watchers:
            return
        else:
            watchers[watcher] = None
        for value in fixed_values(cell) if type(cell) in FIXED else self.cells.get(cell, ()):
            self._pending.append((watcher, value))

    def _link(self, source: Hashable, target: Hashable) -> None:
        if type(source) not in INERT:
            self._watch(source, ("_add", target))

    def _add(self, cell: Hashable, value: Value) -> None:
        values = self.cells.get(cell)
        if values is None:
            if type(cell) in FIXED:
                return
            self.cells[cell] = {value: None}
        elif value in values or len(values) >= _MOST_VALUES:
            return
        else:
            values[value] = None
        for watcher in self._watchers.get(cell, ()):
            self._pending.append((watcher, value))
        for watcher in self._later_watchers.get(cell, ()):
            self._pending.append((watcher, value))

    def _unpack(self, into: tuple[Hashable, Any], value: Value) -> None:
        if type(value) is Container:
            target, index = into
            items = value.node.elts if isinstance(value.node, ast.Tuple) else []
            exact = isinstance(index, int) and -len(items) <= index < len(items)
            self._link(cell_of(self.names, items[index]) if exact else ("elements", value), target)

    def _store_element(self, source: Hashable, holder: Value) -> None:
        if type(holder) is Container:
            self._link(source, ("elements", holder))

    def _store_attribute(self, stored: tuple[Hashable, str], owner: Value) -> None:
        source, name = stored
        self._link(source, (owner, name))

    def _load(self, wanted: tuple[str, Hashable, int], owner: Value) -> None:
        name, target, skipped_classes = wanted
        if type(owner) is Instance or type(owner) is Class:
            self._watch((owner, name), ("_add", target))
            if scope := self._defining(owner.node, name, skipped_classes):
                self._watch(Variable(scope, name), ("_bind", (owner, target)))
        elif type(owner) is Package:
            self._link(self.names.member(owner, name), target)

    def _defining(self, node: ast.ClassDef, name: str, skipped_classes: int) -> Scope | None:
        members = self._members.get((node, skipped_classes))
        if members is None:
            scopes = (module_of(x).scopes[x] for x in self.lineage(node)[skipped_classes:][::-1])
            members = {member: scope for scope in scopes for member in scope.bindings}
            self._members[node, skipped_classes] = members
        return members.get(name)

    def _load_by_name(self, call: ast.Call, owner: Value) -> None:
        """`getattr`. A computed name may be any member of a module."""
        module = self.names.module_at(owner) if isinstance(owner, Package) else None
        if isinstance(call.args[1], ast.Constant):
            self._load((str(call.args[1].value), call, 0), owner)
        elif module is not None:
            for name in list(module.scope.bindings):
                self._load((name, call, 0), owner)

    def _load_from_bases(self, method: ast.Attribute, owner: Value) -> None:
        """`super().name`"""
        around = next((x for x in ancestors(method) if isinstance(x, ast.ClassDef)), None)
        if type(owner) is Instance and around in self.lineage(owner.node):
            self._load((method.attr, method, self.lineage(owner.node).index(around) + 1), owner)

    def _bind(self, access: tuple[Class | Instance, Hashable], member: Value) -> None:
        """A member of a class, as it is seen through the class or an instance."""
        owner, target = access
        if type(member) is Function:
            first, on_class, is_property = self._as_method(member.node)
            if first and (type(owner) is Instance or on_class):
                self._add(first, Class(owner.node) if on_class else owner)
                if is_property:
                    self._link(("result", member.node), target)
                    return
                member = Function(member.node, 1)
        self._add(target, member)

    def _replace(self, call: ast.Call, receiver: Value) -> None:
        if type(receiver) is Made:
            self._add(call, Made(call, receiver.name))

    def _partial(self, call: ast.Call, callee: Value) -> None:
        if type(callee) is Function:
            self._pass(call, call.args[1:], callee)
            if callee.bound < len(parameters(callee.node)) + 1:
                self._add(call, Function(callee.node, callee.bound + len(call.args) - 1, call))
        else:
            self._add(call, callee)
            if type(callee) is Class:
                self._load(("__init__", ("method", call), 0), Instance(callee.node))
                self._watch(("method", call), ("_pass_first", call))

    def _pass_first(self, partial: ast.Call, constructor: Value) -> None:
        if type(constructor) is Function:
            self._pass(partial, partial.args[1:], constructor)

    def _call(self, call: ast.Call, callee: Value) -> None:
        if type(callee) is Function:
            self._pass(call, call.args, callee)
            self._watch(("result", callee.node), ("_add", call))
        elif type(callee) is Class or type(callee) is Instance:
            made = Instance(callee.node)
            method = "__init__" if type(callee) is Class else "__call__"
            if method == "__call__" and self._is_scoped_layer(callee.node):
                method = "call"
            self._load((method, ("method", call), 0), made)
            self._watch(("method", call), ("_call", call))
            if type(callee) is Class:
                self._add(call, made)
                self.constructions[callee.node].append(call)
        elif type(callee) is str:
            self._add(call, Made(call, callee))
            if callee.endswith(("add_metrics", "forward_features")) and call.args:
                self._link(cell_of(self.names, call.args[0]), call)

    def _is_scoped_layer(self, node: ast.ClassDef) -> bool:
        bases = (self.names.resolve(x) for each in self.lineage(node) for x in each.bases)
        return any(type(x) is str and x.startswith("keras_support.v1.scoped.") for x in bases)

    def _pass(self, call: ast.Call, arguments: list[ast.expr], callee: Function) -> None:
        key = callee.node, call, callee.bound
        if key in self._calls:
            return
        self._calls.add(key)
        self.callers[callee.node][call] = None
        # A function that is edited is another node, so only the caller's names can go stale.
        known = self.names.kept(_passings, scope_of(call))
        if key not in known:
            known[key] = list(_passed(self.names, call, arguments, callee))
        for parameter, argument, source, watcher in known[key]:
            self.passed[parameter].append(argument)
            if source is not None:
                self._watch(source, watcher)


Passing = tuple[ast.arg, ast.expr, Hashable, Watcher]  # With the argument's cell, and its link.


def _passings(names: Names, scope: Scope) -> dict[Hashable, list[Passing]]:
    return {}  # `Flow` fills it.


def _passed(
    names: Names, call: ast.Call, arguments: list[ast.expr], callee: Function
) -> Iterator[Passing]:
    positional, pairs = parameters(callee.node), []
    for parameter, argument in zip(positional[callee.bound :], arguments, strict=False):
        if isinstance(argument, ast.Starred):
            break
        pairs.append((parameter, argument))
    if call.keywords:
        named = {each.arg: each for each in [*positional, *callee.node.args.kwonlyargs]}
        pairs += [(named[each.arg], each.value) for each in call.keywords if each.arg in named]
    for parameter, argument in pairs:
        source = None if type(argument) in INERT else cell_of(names, argument)
        yield parameter, argument, source, ("_add", cell_of(names, parameter))


def _as_method(function: FunctionNode) -> tuple[Variable | None, bool, bool]:
    """The cell of its `self` if it has one, and whether it is a class's method, and a property."""
    taken = () if is_decorated(function, "staticmethod") else parameters(function)
    first = Variable(scope_of(taken[0]), taken[0].arg) if taken else None
    is_property = is_decorated(function, "property", "cached_property")
    return first, is_decorated(function, "classmethod"), is_property


def is_method(node: ast.AST) -> bool:
    return isinstance(parent(node), ast.ClassDef) and not is_decorated(node, "staticmethod")
