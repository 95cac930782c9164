"""Which functions, classes and notable objects each expression of a project may evaluate to.

The analysis ignores the order of statements and merges all calls of a function, so it errs on
the side of too many values.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from tfmigrate.analysis.modules import (
    Comprehension,
    FunctionNode,
    Module,
    ancestors,
    default_of,
    module_of,
    parameters,
    parent,
    scope_of,
)
from tfmigrate.analysis.names import Names, Package, Symbol, Variable, canonical


@dataclass(frozen=True)
class Function:
    node: FunctionNode
    bound: int = 0  # Leading parameters that `self` or a partial has filled.
    partial: ast.Call | None = None  # The outermost `functools.partial` that made it.


@dataclass(frozen=True)
class Class:
    node: ast.ClassDef


@dataclass(frozen=True)
class Instance:
    node: ast.ClassDef


@dataclass(frozen=True)
class Made:
    """The result of calling a class or a factory from outside the project."""

    node: ast.Call
    name: str


@dataclass(frozen=True)
class Container:
    node: ast.expr


Value = Function | Class | Instance | Made | Container | Package | str

_MOST_VALUES = 200  # A cell this full has become a catch-all, and says nothing.
_FACTORY_ENDINGS = ("_fn", "_hook", "_head", "_estimator", "_metrics", "_column", "_features")
_SAME_VALUE = {"copy.copy", "copy.deepcopy"}
_SAME_ELEMENTS = {f"builtins.{x}" for x in ("list", "tuple", "sorted", "reversed", "dict", "iter")}


class Flow:
    def __init__(self, names: Names, modules: Iterable[Module]) -> None:
        self.names = names
        self.callers: dict[ast.AST, list[tuple[ast.Call, int]]] = defaultdict(list)
        self.passed: dict[ast.arg, list[ast.expr]] = defaultdict(list)  # Arguments by parameter.
        self._cells: dict[Hashable, dict[Value, None]] = defaultdict(dict)
        self._watchers: dict[Hashable, list[Callable[[Any], None]]] = defaultdict(list)
        self._edges: set[tuple[Hashable, Hashable]] = set()
        self._pending: list[tuple[Callable[[Any], None], Value]] = []
        self._lineages: dict[ast.ClassDef, list[ast.ClassDef]] = {}
        for module in modules:
            for node in module.nodes:
                if visit := getattr(self, f"_on_{type(node).__name__}", None):
                    visit(node)
        while self._pending:
            watcher, value = self._pending.pop()
            watcher(value)

    def values(self, node: ast.AST) -> list[Value]:
        return list(self._cells.get(self._key(node), ()))

    def elements(self, node: ast.AST) -> list[Value]:
        """The values inside the lists, tuples, sets and dicts that `node` may be."""
        found = [self._cells.get(("elements", value), ()) for value in self.values(node)]
        return list(dict.fromkeys(value for cell in found for value in cell))

    def lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """A class, then its ancestors within the project."""
        if node not in self._lineages:
            found = self._lineages[node] = [node]
            for base in map(self.names.resolve, node.bases):
                if isinstance(base, Variable) and isinstance(base.definition, ast.ClassDef):
                    found += [each for each in self.lineage(base.definition) if each not in found]
        return self._lineages[node]

    def _key(self, node: ast.AST) -> Hashable:
        """Names share their variable's cell, which spares most of the edges."""
        if isinstance(node, ast.arg):
            return Variable(scope_of(node), node.arg)
        if isinstance(node, ast.Name | ast.Attribute):
            return self._symbol_key(self.names.resolve(node)) or node
        return node

    def _symbol_key(self, symbol: Symbol | None) -> Hashable:
        if isinstance(symbol, Package):
            self._cells[symbol][symbol] = None
        elif isinstance(symbol, str) and symbol not in self._cells:
            name = canonical(symbol)[0]
            self._cells[symbol] = {name: None} if _is_notable(name) else {}
        return symbol

    def _add(self, key: Hashable, value: Value) -> None:
        cell = self._cells[key]
        if value not in cell and len(cell) < _MOST_VALUES and not isinstance(key, str | Package):
            cell[value] = None
            self._pending += [(watcher, value) for watcher in self._watchers.get(key, ())]

    def _watch(self, key: Hashable, watcher: Callable[[Any], None]) -> None:
        self._watchers[key].append(watcher)
        self._pending += [(watcher, value) for value in self._cells.get(key, ())]

    def _link(self, source: Hashable, target: Hashable) -> None:
        if not isinstance(source, _INERT) and (source, target) not in self._edges:
            self._edges.add((source, target))
            self._watch(source, functools.partial(self._add, target))

    def _link_elements(self, holder: Hashable, target: Hashable, index: Any = None) -> None:
        def unpack(value: Value) -> None:
            if isinstance(value, Container):
                items = value.node.elts if isinstance(value.node, ast.Tuple) else []
                exact = isinstance(index, int) and -len(items) <= index < len(items)
                self._link(self._key(items[index]) if exact else ("elements", value), target)

        self._watch(holder, unpack)

    def _store_element(self, holder: ast.expr, source: Hashable) -> None:
        self._watch(
            self._key(holder),
            lambda x: self._link(source, ("elements", x)) if isinstance(x, Container) else None,
        )

    def _assign(self, target: ast.expr, source: Hashable) -> None:
        if isinstance(source, _INERT):
            return
        if isinstance(target, ast.Tuple | ast.List):
            for index, item in enumerate(target.elts):
                self._link_elements(source, ("item", item), index)
                self._assign(item, ("item", item))
        elif isinstance(target, ast.Subscript):
            self._store_element(target.value, source)
        elif isinstance(target, ast.Attribute) and self._key(target) is target:
            self._watch(self._key(target.value), lambda x: self._link(source, (x, target.attr)))
        else:
            self._link(source, self._key(target))

    def _on_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, self._key(node.value))

    def _on_AnnAssign(self, node: ast.AnnAssign | ast.AugAssign | ast.NamedExpr) -> None:
        if node.value is not None:
            self._assign(node.target, self._key(node.value))

    _on_AugAssign = _on_NamedExpr = _on_AnnAssign

    def _on_For(self, node: ast.For | ast.comprehension) -> None:
        self._link_elements(self._key(node.iter), ("item", node))
        self._assign(node.target, ("item", node))

    _on_comprehension = _on_For

    def _on_withitem(self, node: ast.withitem) -> None:
        if node.optional_vars is not None:
            self._assign(node.optional_vars, self._key(node.context_expr))

    def _on_Lambda(self, node: FunctionNode) -> None:
        for parameter in [*parameters(node), *node.args.kwonlyargs]:
            if (default := default_of(parameter)) is not None:
                self._link(self._key(default), self._key(parameter))
        self._add(node, Function(node))
        if isinstance(node, ast.Lambda):
            self._link(self._key(node.body), ("result", node))

    def _on_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._on_Lambda(node)
        scope = scope_of(node)
        self._add(Variable(scope.owner_of(node.name) or scope, node.name), Function(node))
        if isinstance(scope.node, ast.ClassDef) and parameters(node):
            kind = Class if _decorated(node, "classmethod") else Instance
            if not _decorated(node, "staticmethod"):
                self._add(self._key(parameters(node)[0]), kind(scope.node))

    _on_AsyncFunctionDef = _on_FunctionDef

    def _on_ClassDef(self, node: ast.ClassDef) -> None:
        self._add(Variable(scope_of(node), node.name), Class(node))

    def _on_Return(self, node: ast.Return) -> None:
        if node.value is not None:
            self._link(self._key(node.value), ("result", scope_of(node).node))

    def _on_IfExp(self, node: ast.IfExp | ast.BoolOp | ast.BinOp) -> None:
        if isinstance(node, ast.BinOp):
            options = [node.left, node.right] if isinstance(node.op, ast.Add) else []
        else:
            options = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
        for option in options:
            self._link(self._key(option), node)

    _on_BoolOp = _on_BinOp = _on_IfExp

    def _on_List(self, node: Any) -> None:
        if isinstance(getattr(node, "ctx", None), ast.Store):
            return
        if isinstance(node, Comprehension):
            items = [node.value if isinstance(node, ast.DictComp) else node.elt]
        else:
            items = node.values if isinstance(node, ast.Dict) else node.elts
        keys = [key for key in map(self._key, items) if not isinstance(key, _INERT)]
        if keys or not items:
            self._add(node, Container(node))
        for key in keys:
            self._link(key, ("elements", Container(node)))

    _on_Tuple = _on_Set = _on_Dict = _on_ListComp = _on_DictComp = _on_GeneratorExp = _on_List

    def _on_Subscript(self, node: ast.Subscript) -> None:
        index = node.slice.value if isinstance(node.slice, ast.Constant) else None
        self._link_elements(self._key(node.value), node, index)

    def _on_Attribute(self, node: ast.Attribute) -> None:
        if self._key(node) is node and isinstance(node.ctx, ast.Load):
            self._watch(self._key(node.value), lambda owner: self._load(owner, node.attr, node))

    def _load(self, owner: Value, name: str, target: ast.AST, skip: int = 0) -> None:
        if isinstance(owner, Package):
            self._link(self._symbol_key(self.names.member(owner, name)), target)
        if not isinstance(owner, Class | Instance):
            return
        self._link((owner, name), target)
        scopes = [module_of(each).scopes[each] for each in self.lineage(owner.node)[skip:]]
        scope = next((scope for scope in scopes if name in scope.bindings), None)

        def bind(value: Value) -> None:
            if isinstance(value, Function) and not _decorated(value.node, "staticmethod"):
                on_class = _decorated(value.node, "classmethod")
                if (isinstance(owner, Instance) or on_class) and parameters(value.node):
                    first = Class(owner.node) if on_class else owner
                    self._add(self._key(parameters(value.node)[0]), first)
                    if _decorated(value.node, "property", "cached_property"):
                        self._link(("result", value.node), target)
                        return
                    value = Function(value.node, 1)
            self._add(target, value)

        if scope is not None:
            self._watch(Variable(scope, name), bind)

    def _on_Call(self, node: ast.Call) -> None:
        symbol = self.names.resolve(node.func)
        if isinstance(symbol, str) and self._on_library_call(node, symbol):
            return
        self._watch(self._key(node.func), lambda callee: self._call(node, callee))
        if isinstance(node.func, ast.Attribute) and symbol is None:
            self._on_method_call(node, node.func.value, node.func.attr)

    def _on_library_call(self, node: ast.Call, name: str) -> bool:
        first = self._key(node.args[0]) if node.args else None
        if name == "functools.partial" and first:
            self._watch(first, lambda callee: self._partial(node, callee))
        elif name in _SAME_VALUE | _SAME_ELEMENTS:
            self._link(first, node)
            if name == "builtins.dict":
                self._add(node, Container(node))
                for keyword in node.keywords:
                    self._link(self._key(keyword.value), ("elements", Container(node)))
        elif name == "builtins.getattr" and len(node.args) > 1:
            self._watch(first, lambda owner: self._get_attribute(node, owner))
        else:
            return False
        return True

    def _get_attribute(self, node: ast.Call, owner: Value) -> None:
        module = self.names.module_at(owner) if isinstance(owner, Package) else None
        if isinstance(node.args[1], ast.Constant):
            self._load(owner, str(node.args[1].value), node)
        elif module is not None:
            for name in list(module.scope.bindings):
                self._load(owner, name, node)

    def _on_method_call(self, node: ast.Call, receiver: ast.expr, method: str) -> None:
        if isinstance(receiver, ast.Call) and self.names.resolve(receiver.func) == "builtins.super":
            around = next((x for x in ancestors(node) if isinstance(x, ast.ClassDef)), None)
            function = scope_of(node).node
            if around is not None and isinstance(function, FunctionNode) and parameters(function):
                selves = self._key(parameters(function)[0])

                def from_bases(owner: Value) -> None:
                    if isinstance(owner, Instance) and around in self.lineage(owner.node):
                        skip = self.lineage(owner.node).index(around) + 1
                        self._load(owner, method, node.func, skip)

                self._watch(selves, from_bases)
        elif method in ("append", "add", "insert", "setdefault") and node.args:
            self._store_element(receiver, self._key(node.args[-1]))
        elif method in ("get", "pop"):
            self._link_elements(self._key(receiver), node)
        elif method in ("values", "copy", "train"):  # An Estimator's `train` returns it.
            self._link(self._key(receiver), node)
        elif method == "replace":
            self._watch(
                self._key(receiver),
                lambda x: self._add(node, Made(node, x.name)) if isinstance(x, Made) else None,
            )

    def _partial(self, node: ast.Call, callee: Value) -> None:
        if isinstance(callee, Function):
            self._pass(node, node.args[1:], callee)
            if callee.bound < len(parameters(callee.node)) + 1:
                self._add(node, Function(callee.node, callee.bound + len(node.args) - 1, node))
        else:
            self._add(node, callee)

    def _call(self, node: ast.Call, callee: Value) -> None:
        if isinstance(callee, Function):
            self._pass(node, node.args, callee)
            self._link(("result", callee.node), node)
        elif isinstance(callee, Class | Instance):
            made = Instance(callee.node)
            method = "__init__" if isinstance(callee, Class) else "__call__"
            self._load(made, method, ("method", node))  # type: ignore[arg-type]
            self._watch(("method", node), lambda function: self._call(node, function))
            if isinstance(callee, Class):
                self._add(node, made)
        elif isinstance(callee, str):
            self._add(node, Made(node, callee))
            if callee.endswith(("add_metrics", "forward_features")) and node.args:
                self._link(self._key(node.args[0]), node)

    def _pass(self, call: ast.Call, arguments: list[ast.expr], callee: Function) -> None:
        if (call, callee.bound) in self.callers[callee.node]:
            return
        self.callers[callee.node].append((call, callee.bound))
        open_parameters = parameters(callee.node)[callee.bound :]
        pairs = []
        for parameter, argument in zip(open_parameters, arguments, strict=False):
            if isinstance(argument, ast.Starred):
                break
            pairs.append((parameter, argument))
        named = {
            each.arg: each for each in [*parameters(callee.node), *callee.node.args.kwonlyargs]
        }
        pairs += [(named[each.arg], each.value) for each in call.keywords if each.arg in named]
        for parameter, argument in pairs:
            self.passed[parameter].append(argument)
            self._link(self._key(argument), self._key(parameter))


_INERT = (ast.Constant, ast.JoinedStr, ast.Compare, ast.UnaryOp, type(None))


def _is_notable(name: str) -> bool:
    """Classes and factories are followed. Ops are not, since their results are everywhere."""
    if name.startswith("tf.") and "initializer" in name and "variables" not in name:
        return True
    last = name.rpartition(".")[2]
    if not name.startswith(("tf.", "keras", "horovod")):
        return False
    return (last[:1].isupper() and not last.isupper()) or last.endswith(_FACTORY_ENDINGS)


def _decorated(node: ast.AST, *names: str) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(getattr(each, "id", getattr(each, "attr", "")) in names for each in decorators)


def is_method(node: ast.AST) -> bool:
    return isinstance(parent(node), ast.ClassDef) and not _decorated(node, "staticmethod")
