"""One parsed file: its nodes, their parents and positions, and the names that each scope binds."""

import ast
import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, TypeVar, get_args

from tfmigrate.analysis.indexing import Comprehension as Comprehension
from tfmigrate.analysis.indexing import Definition as Definition
from tfmigrate.analysis.indexing import FunctionNode as FunctionNode
from tfmigrate.analysis.indexing import Index
from tfmigrate.analysis.indexing import Scope as Scope
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.analysis.recursion import cached, grouped
from tfmigrate.analysis.reparsing import reparse

N = TypeVar("N", bound=ast.AST)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.NamedExpr)
_CERTAIN_BINDERS = (ast.Assign, ast.AugAssign, ast.AnnAssign, *get_args(Definition))
_RUNNING_CODE = (*get_args(FunctionNode), ast.Module)


# The index hangs these two on each node: a dict would cost a lookup on the hottest path.
def parent(node: ast.AST) -> Any:
    return node.tfm_parent  # type: ignore[attr-defined]


def scope_of(node: ast.AST) -> Scope:
    """The scope in which `node` is evaluated."""
    return node.tfm_scope  # type: ignore[attr-defined,no-any-return]


def module_of(node: ast.AST) -> "Module":
    return node.tfm_scope.module  # type: ignore[attr-defined,no-any-return]


def ancestors(node: Any) -> Iterator[ast.AST]:
    while (node := node.tfm_parent) is not None:
        yield node


def statement_of(node: ast.AST) -> ast.stmt:
    """The innermost statement that is or holds `node`."""
    while not isinstance(node, ast.stmt):
        node = parent(node)
    return node


def function_of(node: ast.AST) -> FunctionNode | ast.Module:
    """The function that runs `node`, or else its module."""
    scope = scope_of(node)
    while not isinstance(scope.node, _RUNNING_CODE):
        assert scope.parent is not None
        scope = scope.parent
    return scope.node


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that `statement` stands in."""
    owner = parent(statement)
    blocks: list[list[ast.stmt]] = [getattr(owner, x, []) for x in ("body", "orelse", "finalbody")]
    return next(block for block in blocks if statement in block)


def contains(outer: ast.AST, node: Any) -> bool:
    while node is not outer and node is not None:
        node = node.tfm_parent
    return node is not None


def taker_of(argument: ast.AST) -> Any:
    """The call that `argument` is passed to, by position or by keyword; else its parent."""
    above = parent(argument)
    return parent(above) if isinstance(above, ast.keyword) else above


def is_called(node: ast.AST) -> bool:
    return getattr(parent(node), "func", None) is node


def is_elif(node: ast.AST) -> bool:
    module = module_of(node)
    return isinstance(node, ast.If) and module.text.startswith("elif", module.span(node)[0])


def position(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


class Module:
    def __init__(
        self,
        path: PurePosixPath,
        text: str,
        origins: list[int] | None = None,
        before: "Module | None" = None,  # The file's last text. Afterwards it is only to discard.
        tree: ast.Module | None = None,  # That of `text`, if it has been parsed and not indexed.
    ) -> None:
        self.path, self.text = path, text
        self.lines = text.split("\n")
        # For each line, the line that it came from in the file as the user wrote it.
        self.origins = origins or list(range(1, len(self.lines) + 1))
        self.rebound: set[str] = set()  # What only this text or only the last binds at the top.
        if before is None:
            self.tree = tree or ast.parse(text)
            index = Index(Scope(self.tree, None, self))
        else:
            self.tree, kept, before.nodes = reparse(before, self.lines, self.origins)
            # With the same scope, the file's variables stay equal to those that others know.
            top, bound = before.scope, set(before.scope.bindings)
            top.node, top.module, top.bindings = self.tree, self, defaultdict(list)
            index = Index(top, kept, before.scopes)
            self.rebound = bound.symmetric_difference(top.bindings)
        self.undisturbed = index.undisturbed
        self.scope: Scope = index.scope
        self.scopes: dict[ast.AST, Scope] = index.scopes
        self.timelines: dict[ast.AST, _Timeline] = {}  # For `reaching`, by first binding.
        self.nodes: list[ast.AST] = index.nodes
        self._by_type = index.by_type

    def all(self, kind: type[N]) -> list[N]:
        return self._by_type.get(kind, [])

    def discard(self) -> None:
        """Free the tree now. It is full of cycles, which the collector is slow to find."""
        for node in self.__dict__.get("nodes", ()):
            node.__dict__.clear()
        self.__dict__.clear()

    def origin(self, node: ast.AST) -> int:
        while not hasattr(node, "lineno") and parent(node) is not None:
            node = parent(node)
        return self.origins[getattr(node, "lineno", 1) - 1]

    @functools.cached_property
    def line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def row(self, offset: int) -> int:
        """The line that holds a character, counted from 0."""
        return bisect.bisect_right(self.line_starts, offset) - 1

    def offset(self, line: int, byte_column: int) -> int:
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode())
        return self.line_starts[line - 1] + column

    def span(self, node: Any) -> tuple[int, int]:
        start = self.offset(node.lineno, node.col_offset)
        if getattr(node, "decorator_list", None):
            start = self.text.rindex("@", 0, self.span(node.decorator_list[0])[0])
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    @cached
    def matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))

    @functools.cached_property
    def code_in(self) -> dict[ast.AST, list[ast.AST]]:
        """The nodes that each function, or the module, runs itself."""
        found: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        lists: dict[Scope, list[ast.AST]] = {}
        for opening, scope in self.scopes.items():
            runs = scope.parent is None or isinstance(opening, _RUNNING_CODE)
            lists[scope] = found[opening] if runs else lists[scope_of(opening)]
        node: Any
        for node in self.nodes[1:]:
            lists[node.tfm_scope].append(node)
        return found

    @functools.cached_property
    def leaves_first(self) -> list[ast.AST]:
        """Nodes in source order, each after those inside it."""
        found: list[ast.AST] = []
        open_nodes: list[ast.AST] = [self.tree]
        node: Any
        for node in self.nodes[1:]:
            while open_nodes[-1] is not node.tfm_parent:
                found.append(open_nodes.pop())
            open_nodes.append(node)
        return found + open_nodes[::-1]

    @functools.cached_property
    def uses(self) -> dict[str, list[ast.Name]]:
        """Every read of a plain name."""
        found = defaultdict(list)
        for node in self.all(ast.Name):
            if type(node.ctx) is not ast.Store or type(parent(node)) is ast.AugAssign:
                found[node.id].append(node)
        return found

    @cached
    def uses_by_owner(self, name: str) -> dict[Scope | None, list[ast.Name]]:
        return grouped(self.uses.get(name, ()), lambda use: scope_of(use).owner_of(name))

    @functools.cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        """Every `x.name`, by that name."""
        return grouped(self.all(ast.Attribute), attrgetter("attr"))

    @functools.cached_property
    def keywords(self) -> dict[str | None, list[ast.keyword]]:
        """Every `name=value` of a call or a class, by that name."""
        return grouped(self.all(ast.keyword), attrgetter("arg"))

    @functools.cached_property
    def outer_variables(self) -> set[tuple[Scope, str]]:
        """Those that a `global` or a `nonlocal` names, each with the scope that owns it."""
        return {
            (owner, name) for x in self.scopes.values() for name, owner in x.outer_names.items()
        }

    @functools.cached_property
    def identifiers(self) -> set[str]:
        return {*self.uses, *(name for scope in self.scopes.values() for name in scope.bindings)}

    @functools.cached_property
    def indent_unit(self) -> str:
        match = re.search(
            r"^(?:def|class|if|for|with)\b.*:\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)[^\s#]", self.text, re.M
        )
        return match[1] if match else "    "

    @functools.cached_property
    def is_converted(self) -> bool:
        """Whether it shows traces of a conversion. Ask its `Original`: any pass may add them."""
        # A port from Python 2 comes first, and is no conversion yet.
        imports = self.text.count("from keras_support") - self.text.count("keras_support.python2 ")
        return imports > 0 or "TODO(tfmigrate " in self.text

    @functools.cached_property
    def quote(self) -> str:
        doubles = self.text.count('"') - 3 * self.text.count('"""')
        return '"' if doubles >= self.text.count("'") else "'"


def bindings_of(name: ast.Name) -> list[ast.AST]:
    """Everything in its file that binds the variable that `name` means."""
    owner = scope_of(name).owner_of(name.id)
    return owner.bindings.get(name.id, []) if owner else []


def uses_of(binding: ast.AST, name: str) -> list[ast.Name]:
    """The reads, in its file, of the variable `name` that `binding` binds."""
    owner = scope_of(binding).owner_of(name)
    return list(module_of(binding).uses_by_owner(name).get(owner, ()))


def assigned_value(binding: ast.AST) -> ast.expr | None:
    """What a plain assignment gives `binding`."""
    above = parent(binding)
    if isinstance(above, _ASSIGNMENTS) and above.value is not binding:
        value: ast.expr | None = above.value
        return value
    outer = parent(above) if isinstance(above, ast.Tuple | ast.List) else None
    if isinstance(outer, ast.Assign) and isinstance(outer.value, ast.Tuple | ast.List):
        starred = any(isinstance(each, ast.Starred) for each in [*above.elts, *outer.value.elts])
        if len(above.elts) == len(outer.value.elts) and not starred and outer.value is not above:
            values: list[ast.expr] = outer.value.elts
            index: int = above.elts.index(binding)
            return values[index]
    return None


def followed(node: ast.expr) -> ast.expr:
    """`node`, or the value of the variable that it names if that is assigned only once."""
    seen = set()
    while isinstance(node, ast.Name) and node not in seen:
        seen.add(node)
        bindings = bindings_of(node)
        value = assigned_value(bindings[0]) if len(bindings) == 1 else None
        if value is None:
            break
        node = value
    return node


class _Timeline:
    """The bindings of one variable, in the order in which they are written."""

    def __init__(self, bindings: list[ast.AST]) -> None:
        self.functions = set(map(function_of, bindings))
        self._bindings = sorted(bindings, key=position)
        # A handler's name is bound by its `try`, so statements need not start in that order.
        starts = [
            (0, 0) if isinstance(each, ast.arg) else position(statement_of(each))
            for each in reversed(self._bindings)
        ]
        self._earliest_from = list(itertools.accumulate(starts, min))[::-1]

    def back_from(self, statement: ast.stmt) -> Iterator[ast.AST]:
        """From the last binding whose statement starts before this one, to the first."""
        end = bisect.bisect_left(self._earliest_from, position(statement))
        return (self._bindings[index] for index in reversed(range(end)))


def reaching(name: ast.Name) -> list[ast.AST]:
    """The bindings whose value `name` may have where it is read."""
    bindings = bindings_of(name)
    if len(bindings) < 2:
        return bindings
    timelines = module_of(name).timelines
    if bindings[0] not in timelines:
        timelines[bindings[0]] = _Timeline(bindings)
    timeline = timelines[bindings[0]]
    if timeline.functions != {function_of(name)}:
        return bindings
    here = statement_of(name)
    loops = [each for each in ancestors(name) if isinstance(each, (ast.For, ast.While))]
    around = {parent(each): each for each in (here, *ancestors(here))}
    found: list[ast.AST] = []
    for binding in timeline.back_from(here):
        there = statement_of(binding)
        if isinstance(binding, ast.arg):
            found.append(binding)
        elif there is not here and position(there) < position(here):
            found.append(binding)
            certain = isinstance(there, _CERTAIN_BINDERS) and parent(there) in around
            if certain and around[parent(there)] in block_of(there):
                loops = [loop for loop in loops if not contains(loop, there)]
                break
    again = (b for b in bindings if b not in found and any(contains(loop, b) for loop in loops))
    return [*found, *(again if loops else ())] or bindings


def parameters(function: FunctionNode) -> list[ast.arg]:
    """Those that can be passed by position."""
    return [*function.args.posonlyargs, *function.args.args]


def is_decorated(node: ast.AST, *names: str) -> bool:
    decorators = getattr(node, "decorator_list", None)
    return any(identifier(each) in names for each in decorators) if decorators else False


def default_of(parameter: ast.arg) -> ast.expr | None:
    arguments: ast.arguments = parent(parameter)
    if parameter in arguments.kwonlyargs:
        return arguments.kw_defaults[arguments.kwonlyargs.index(parameter)]
    positional = reversed([*arguments.posonlyargs, *arguments.args])
    return dict(zip(positional, reversed(arguments.defaults), strict=False)).get(parameter)


def returns_of(function: FunctionNode) -> list[ast.expr]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    code = module_of(function).code_in[function]
    return [node.value for node in code if isinstance(node, ast.Return) and node.value is not None]


def code_of(functions: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that these functions or modules run themselves."""
    for function in functions:
        yield from module_of(function).code_in[function]
