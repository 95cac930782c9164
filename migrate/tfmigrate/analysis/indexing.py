"""The one walk over a new tree: it gives each node its parent, its scope and its module."""

import ast
import functools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, get_args

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# Fields that hold no node, or one that the parser shares between places.
_LEAF_FIELDS = frozenset(
    """ctx op ops id attr arg asname module level kind type_comment conversion is_async simple
    kwd_attrs rest tag lineno str""".split()
)
_OPENING_SCOPES = frozenset({*get_args(FunctionNode), *get_args(Comprehension), ast.ClassDef})
_BINDING_BY_NAME = frozenset({*get_args(Definition), ast.ExceptHandler, ast.MatchAs, ast.MatchStar})
_DECLARING = frozenset({ast.arg, ast.alias, ast.Global, ast.Nonlocal, *_BINDING_BY_NAME})


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: "Scope | None"
    # A binding is the Name that is assigned, or the alias, parameter or definition.
    bindings: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    outer_names: dict[str, "Scope"] = field(default_factory=dict)  # From `global` and `nonlocal`.

    def owner_of(self, name: str) -> "Scope | None":
        """The scope whose variable `name` means here."""
        scope: Scope | None = self
        while scope is not None:
            if name in scope.outer_names:
                return scope.outer_names[name]
            if name in scope.bindings and (
                scope is self or not isinstance(scope.node, ast.ClassDef)
            ):
                return scope
            scope = scope.parent
        return None


class Index:
    def __init__(self, top: Scope, module: object) -> None:
        self.scope = top
        self.scopes: dict[ast.AST, Scope] = {top.node: top}
        self.nodes: list[ast.AST] = []  # Each node comes after its parent.
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        self._walk(module)

    def _walk(self, module: object) -> None:
        """This runs for each node after each pass that changes the file, so it avoids calls."""
        node: Any = self.scope.node
        node.tfm_parent, node.tfm_scope = None, self.scope
        pending, nodes, by_type = [node], self.nodes, self.by_type
        while pending:
            node = pending.pop()
            node.tfm_module = module
            kind: Any = type(node)
            nodes.append(node)
            by_type[kind].append(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Store:
                    self._bind(node, node.id)
                continue
            if kind is ast.Constant:
                continue
            if kind in _DECLARING:
                self._declare(node)
            scope = node.tfm_scope
            if kind in _OPENING_SCOPES:
                self.scopes[node] = Scope(node, scope)
            mixed = kind in _OPENING_SCOPES or kind is ast.arguments
            for name in _child_fields(kind):
                value = getattr(node, name)
                if not value:
                    continue
                if mixed:
                    scope = self._scope_of_field(node, name)
                if type(value) is not list:
                    value.tfm_parent, value.tfm_scope = node, scope
                    pending.append(value)
                    continue
                for child in value[::-1]:
                    if child is not None:
                        child.tfm_parent, child.tfm_scope = node, scope
                        pending.append(child)

    def _scope_of_field(self, node: Any, name: str) -> Scope:
        around: Scope = node.tfm_scope
        above = node.tfm_parent
        if isinstance(node, ast.arguments):
            return around if "defaults" in name else self.scopes[above]
        inside = name == "body" or isinstance(node, Comprehension)
        return self.scopes[node] if inside else around

    def _declare(self, node: Any) -> None:
        scope = node.tfm_scope
        if type(node) is ast.arg:
            self._bind(node, node.arg)
        elif type(node) is ast.alias:
            self._bind(node, node.asname or node.name.partition(".")[0])
        elif type(node) in _BINDING_BY_NAME:
            if node.name is not None:
                self._bind(node, node.name)
        elif scope.parent is not None:
            for outer in node.names:
                owner = self.scope if isinstance(node, ast.Global) else scope.parent.owner_of(outer)
                scope.outer_names[outer] = owner or scope.parent

    def _bind(self, node: Any, name: str) -> None:
        scope = node.tfm_scope
        while type(node.tfm_parent) is ast.NamedExpr and isinstance(scope.node, Comprehension):
            scope = scope.parent
        scope.outer_names.get(name, scope).bindings[name].append(node)


@functools.cache
def _child_fields(kind: Any) -> tuple[str, ...]:
    """The fields that may hold nodes, last first."""
    if kind in (ast.Constant, ast.alias, ast.Global, ast.Nonlocal, ast.MatchSingleton):
        return ()
    skipped = _LEAF_FIELDS if kind.__name__ == "TypeAlias" else _LEAF_FIELDS | {"name"}
    return tuple(name for name in reversed(kind._fields) if name not in skipped)


def children_last_first(node: Any) -> list[ast.AST]:
    found: list[ast.AST] = []
    for name in _child_fields(node.__class__):
        value = getattr(node, name)
        if type(value) is list:
            found += filter(None, value[::-1])
        elif value is not None:
            found.append(value)
    return found
