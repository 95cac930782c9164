"""How values move within one file. `flow` solves the constraints of all files together.

Values are kept in cells. A cell's key is an expression, a variable, or a tuple such as
("result", function). A name from outside the project, or a package, is a cell that never changes.
"""

import ast
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, Literal

from tfmigrate.analysis.computed_imports import IMPORTERS, chosen_modules
from tfmigrate.analysis.indexing import last_inside
from tfmigrate.analysis.modules import (
    Comprehension,
    FunctionNode,
    Module,
    Scope,
    is_decorated,
    parameters,
    scope_of,
)
from tfmigrate.analysis.names import Names, Package, Variable
from tfmigrate.analysis.values import Class, Container, Function, Instance, Value, outside_values

# What is done with each value that enters a cell: the method of `Flow` with this name.
Effect = Literal[
    "_add", "_unpack", "_store_element", "_store_attribute", "_load", "_load_by_name",
    "_load_from_bases", "_bind", "_call", "_partial", "_pass_first", "_replace",
]  # fmt: skip


Watcher = tuple[Effect, Any]  # With the method's first argument. The value is its second.

INERT = frozenset({ast.Constant, ast.JoinedStr, ast.Compare, ast.UnaryOp, type(None)})
FIXED = frozenset({str, Package})
_SAME_VALUE = {
    *("copy.copy", "copy.deepcopy"),
    *(f"builtins.{x}" for x in ("list", "tuple", "sorted", "reversed", "dict", "iter")),
}


def cell_of(names: Names, node: Any) -> Hashable:
    """Names share their variable's cell, which spares most of the edges."""
    kind = type(node)
    if kind is ast.Name or kind is ast.Attribute:
        return names.resolve(node) or node
    return Variable(scope_of(node), node.arg) if kind is ast.arg else node


def fixed_values(cell: Any) -> tuple[Value, ...]:
    return outside_values(cell) if type(cell) is str else (cell,)


def file_constraints(names: Names, module: Module) -> "Constraints":
    """Those of each function's body are kept apart, since most edits leave it as it is."""
    found, nodes, done = Constraints(names), module.nodes, 0
    for function in module.all(ast.FunctionDef):
        scope = module.scopes[function]
        if scope.outermost_function is scope:
            start = nodes.index(function.body[0], done)
            found.add(nodes[done:start])
            body = names.kept(_body_constraints, scope)
            if not body.visited:
                end = nodes.index(last_inside(function.body[-1]), start) + 1
                body.add(nodes[start:end])
            found.merge(body)
            done = start + body.visited
    found.add(nodes[done:])
    return found


def _body_constraints(names: Names, scope: Scope) -> "Constraints":
    return Constraints(names)  # The caller fills them, as it knows where the body's nodes are.


class Constraints:
    def __init__(self, names: Names) -> None:
        self._names = names
        self.seeds: list[tuple[Hashable, Value]] = []
        self.due: list[tuple[Watcher, Value]] = []  # From cells that never change.
        self.watchers: dict[Hashable, list[Watcher]] = defaultdict(list)
        # On the variables at the top of any file, which other files may watch too.
        self.shared_watchers: dict[Hashable, list[Watcher]] = defaultdict(list)
        self.visited = 0  # How many nodes these come from.

    def add(self, nodes: list[ast.AST]) -> None:
        self.visited += len(nodes)
        for node in nodes:
            if visit := _VISITORS.get(type(node)):
                visit(self, node)

    def merge(self, body: "Constraints") -> None:
        self.seeds += body.seeds
        self.due += body.due
        self.watchers.update(body.watchers)  # No code outside a function watches its cells.
        for cell, watchers in body.shared_watchers.items():
            self.shared_watchers[cell] += watchers

    def _cell(self, node: ast.AST) -> Hashable:
        return cell_of(self._names, node)

    def _watch(self, cell: Any, effect: Effect, argument: Any) -> None:
        kind = type(cell)
        if kind in FIXED:
            for value in fixed_values(cell):
                self.due.append(((effect, argument), value))
        elif kind is Variable and cell.scope.parent is None:
            self.shared_watchers[cell].append((effect, argument))
        elif kind not in INERT:
            self.watchers[cell].append((effect, argument))

    def _link(self, source: Hashable, target: Hashable) -> None:
        self._watch(source, "_add", target)

    def _link_elements(self, holder: Hashable, target: Hashable, index: Any = None) -> None:
        self._watch(holder, "_unpack", (target, index))

    def _assign(self, target: ast.expr, source: Hashable) -> None:
        if type(source) in INERT:
            return
        if isinstance(target, ast.Name):
            self._link(source, self._cell(target))
        elif isinstance(target, ast.Tuple | ast.List):
            for index, item in enumerate(target.elts):
                self._link_elements(source, ("item", item), index)
                self._assign(item, ("item", item))
        elif isinstance(target, ast.Subscript):
            self._watch(self._cell(target.value), "_store_element", source)
        elif isinstance(target, ast.Attribute) and self._cell(target) is target:
            self._watch(self._cell(target.value), "_store_attribute", (source, target.attr))
        else:
            self._link(source, self._cell(target))

    def _on_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, self._cell(node.value))

    def _on_AnnAssign(self, node: ast.AnnAssign | ast.AugAssign | ast.NamedExpr) -> None:
        if node.value is not None:
            self._assign(node.target, self._cell(node.value))

    _on_AugAssign = _on_NamedExpr = _on_AnnAssign

    def _on_For(self, node: ast.For | ast.comprehension) -> None:
        self._link_elements(self._cell(node.iter), ("item", node))
        self._assign(node.target, ("item", node))

    _on_comprehension = _on_For

    def _on_withitem(self, node: ast.withitem) -> None:
        if node.optional_vars is not None:
            self._assign(node.optional_vars, self._cell(node.context_expr))

    def _on_Lambda(self, node: FunctionNode) -> None:
        arguments, positional = node.args, parameters(node)
        optional = positional[len(positional) - len(arguments.defaults) :] + arguments.kwonlyargs
        defaults = [*arguments.defaults, *arguments.kw_defaults]
        for parameter, default in zip(optional, defaults, strict=True):
            if default is not None:
                self._link(self._cell(default), self._cell(parameter))
        self.seeds.append((node, Function(node)))
        if isinstance(node, ast.Lambda):
            self._link(self._cell(node.body), ("result", node))

    def _on_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._on_Lambda(node)
        scope = scope_of(node)
        self.seeds.append((Variable(scope.owner_of(node.name) or scope, node.name), Function(node)))
        if isinstance(scope.node, ast.ClassDef) and parameters(node):
            kind = Class if is_decorated(node, "classmethod") else Instance
            if not is_decorated(node, "staticmethod"):
                self.seeds.append((self._cell(parameters(node)[0]), kind(scope.node)))

    _on_AsyncFunctionDef = _on_FunctionDef

    def _on_ClassDef(self, node: ast.ClassDef) -> None:
        self.seeds.append((Variable(scope_of(node), node.name), Class(node)))

    def _on_Return(self, node: ast.Return) -> None:
        if node.value is not None:
            self._link(self._cell(node.value), ("result", scope_of(node).node))

    def _on_IfExp(self, node: ast.IfExp | ast.BoolOp | ast.BinOp) -> None:
        if isinstance(node, ast.BinOp):
            options = [node.left, node.right] if isinstance(node.op, ast.Add) else []
        else:
            options = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
        for option in options:
            self._link(self._cell(option), node)

    _on_BoolOp = _on_BinOp = _on_IfExp

    def _on_List(self, node: Any) -> None:
        if isinstance(getattr(node, "ctx", None), ast.Store):
            return
        if isinstance(node, Comprehension):
            items = [node.value if isinstance(node, ast.DictComp) else node.elt]
        else:
            items = node.values if isinstance(node, ast.Dict) else node.elts
        cells = [self._cell(item) for item in items if type(item) not in INERT]
        container = Container(node)
        if cells or not items:
            self.seeds.append((node, container))
        for cell in cells:
            self._link(cell, ("elements", container))

    _on_Tuple = _on_Set = _on_Dict = _on_ListComp = _on_DictComp = _on_GeneratorExp = _on_List

    def _on_Subscript(self, node: ast.Subscript) -> None:
        index = node.slice.value if isinstance(node.slice, ast.Constant) else None
        self._link_elements(self._cell(node.value), node, index)

    def _on_Attribute(self, node: ast.Attribute) -> None:
        if self._names.resolve(node) is None and isinstance(node.ctx, ast.Load):
            self._watch(self._cell(node.value), "_load", (node.attr, node, 0))

    def _on_Call(self, node: ast.Call) -> None:
        symbol = self._names.resolve(node.func)
        if isinstance(symbol, str) and self._library_call(node, symbol):
            return
        self._watch(symbol or node.func, "_call", node)
        if symbol is None and isinstance(node.func, ast.Attribute):
            self._method_call(node, node.func.value, node.func.attr)

    def _library_call(self, node: ast.Call, name: str) -> bool:
        if name == "functools.partial" and node.args:
            self._watch(self._cell(node.args[0]), "_partial", node)
        elif name in _SAME_VALUE:
            self._link(self._cell(node.args[0]) if node.args else None, node)
            if name == "builtins.dict":
                self.seeds.append((node, Container(node)))
                for keyword in node.keywords:
                    self._link(self._cell(keyword.value), ("elements", Container(node)))
        elif name in IMPORTERS:
            self.seeds += [(node, each) for each in chosen_modules(self._names, node)]
        elif name == "builtins.getattr" and len(node.args) > 1:
            self._watch(self._cell(node.args[0]), "_load_by_name", node)
        else:
            return False
        return True

    def _method_call(self, node: ast.Call, receiver: ast.expr, method: str) -> None:
        if isinstance(receiver, ast.Call) and self._cell(receiver.func) == "builtins.super":
            function = scope_of(node).node
            if isinstance(function, FunctionNode) and parameters(function):
                selves = self._cell(parameters(function)[0])
                self._watch(selves, "_load_from_bases", node.func)
        elif method in ("append", "add", "insert", "setdefault") and node.args:
            self._watch(self._cell(receiver), "_store_element", self._cell(node.args[-1]))
        elif method in ("get", "pop"):
            key = getattr(node.args[0], "value", None) if node.args else None
            self._link_elements(self._cell(receiver), node, key if type(key) is str else None)
        elif method in ("values", "copy", "train"):  # An Estimator's `train` returns it.
            self._link(self._cell(receiver), node)
        elif method == "replace":
            self._watch(self._cell(receiver), "_replace", node)


_VISITORS = {
    getattr(ast, name.removeprefix("_on_")): visit
    for name, visit in vars(Constraints).items()
    if name.startswith("_on_")
}
