"""The one walk over a new tree: it gives each node its parent and its scope."""

import ast
import functools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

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
_WITHOUT_POSITION = frozenset({ast.arguments, ast.comprehension, ast.withitem, ast.match_case})
_BLOCK_FIELDS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: "Scope | None"
    module: Any  # The `Module` that it is in now.
    # A binding is the Name that is assigned, or the alias, parameter or definition.
    bindings: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    outer_names: dict[str, "Scope"] = field(default_factory=dict)  # From `global` and `nonlocal`.
    resolved: list[Any] = field(default_factory=list)  # The nodes on which `Names` hung a symbol.

    @property
    def outermost_function(self) -> "Scope | None":
        """Of this scope and those around it, the last that is not a class's or the file's."""
        found, scope = None, self
        while scope.parent is not None:
            if type(scope.node) is not ast.ClassDef:
                found = scope
            scope = scope.parent
        return found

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


class Kept(NamedTuple):
    """A statement that a tree has taken over from the file's last one."""

    nodes: list[Any]  # It, and all inside it.
    scope: Scope  # The one that it stood in.
    shift: int  # How many lines further down it is now.


class Index:
    def __init__(
        self,
        top: Scope,
        kept: Iterable[Kept] = (),
        kept_scopes: Mapping[ast.AST, Scope] | None = None,
    ) -> None:
        self._kept, self._kept_scopes = {each.nodes[0]: each for each in kept}, kept_scopes or {}
        self.scope = top
        self.scopes: dict[ast.AST, Scope] = {top.node: top}
        self.nodes: list[ast.AST] = []  # Each node comes after its parent.
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        self.undisturbed: set[Scope] = set()  # Kept, and in no function that was parsed again.
        self._walk()

    def _walk(self) -> None:
        """This runs for each node after each pass that changes the file, so it avoids calls."""
        node: Any = self.scope.node
        node.tfm_parent, node.tfm_scope = None, self.scope
        pending, nodes, by_type, kept = [node], self.nodes, self.by_type, self._kept
        while pending:
            node = pending.pop()
            if node in kept:
                self._adopt(kept[node])
                continue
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
                self.scopes[node] = Scope(node, scope, scope.module)
            mixed = kind in _OPENING_SCOPES or kind is ast.arguments
            for name in _LAST_FIELD_FIRST[kind]:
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

    def _adopt(self, kept: Kept) -> None:
        """What a kept statement's nodes know of each other still holds."""
        (nodes, old_scope, shift), by_type = kept, self.by_type
        scope, nodes[0].tfm_scope = nodes[0].tfm_scope, old_scope
        self.nodes += nodes
        for node in nodes:
            kind, fields = type(node), node.__dict__  # Faster than its attributes.
            by_type[kind].append(node)
            if shift and kind not in _WITHOUT_POSITION:
                fields["lineno"] += shift
                fields["end_lineno"] += shift
            if fields["tfm_scope"] is old_scope:
                fields["tfm_scope"] = scope
                if kind in _DECLARING:
                    self._declare(node)
                elif kind is ast.Name and type(node.ctx) is ast.Store:
                    self._bind(node, node.id)
            if kind in _OPENING_SCOPES:
                inner = self.scopes[node] = self._kept_scopes[node]
                inner.parent, inner.module = node.tfm_scope, scope.module
                if not (scope.outermost_function or old_scope.outermost_function):
                    self.undisturbed.add(inner)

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


def _child_fields(kind: Any) -> tuple[str, ...]:
    """The fields that may hold nodes."""
    if kind in (ast.Constant, ast.alias, ast.Global, ast.Nonlocal, ast.MatchSingleton):
        return ()
    skipped = _LEAF_FIELDS if kind.__name__ == "TypeAlias" else _LEAF_FIELDS | {"name"}
    return tuple(name for name in kind._fields if name not in skipped)


_FIELDS = {
    kind: _child_fields(kind)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
_LAST_FIELD_FIRST = {kind: names[::-1] for kind, names in _FIELDS.items()}


def walk(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, less the operators and contexts, and several times as fast."""
    found = [root]
    for node in found:
        if _FIELDS[type(node)]:
            found += children(node)
    return found


def depth_first(root: ast.AST, closed: Container[type] = ()) -> Iterator[ast.AST]:
    """`root` and all inside it, in the order of the index. It enters no node of a `closed` kind."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        kind = type(node)
        for name in () if kind in closed else _LAST_FIELD_FIRST[kind]:
            value = getattr(node, name)
            if type(value) is list:
                pending += filter(None, value[::-1])
            elif value is not None:
                pending.append(value)


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, less the operators and contexts."""
    found: list[ast.AST] = []
    for name in _FIELDS[type(node)]:
        value = getattr(node, name)
        if type(value) is list:
            found += filter(None, value)
        elif value is not None:
            found.append(value)
    return found


def last_inside(node: Any) -> Any:
    """The last of `node` and all inside it, in the order of the index."""
    for name in _LAST_FIELD_FIRST[type(node)]:
        if value := getattr(node, name):
            if type(value) is not list:
                return last_inside(value)
            if last := value[-1] or next(filter(None, reversed(value)), None):
                return last_inside(last)
    return node


@functools.cache
def _block_fields(kind: Any) -> tuple[str, ...]:
    return tuple(name for name in _BLOCK_FIELDS if name in kind._fields)


def blocks(node: Any) -> list[list[Any]]:
    """The lists of statements, handlers and cases right inside one of these, or a module."""
    return [getattr(node, name) for name in _block_fields(node.__class__)]


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement under `node`, without the cost of visiting expressions."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        for block in blocks(node):
            pending += block
