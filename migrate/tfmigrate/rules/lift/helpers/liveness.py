"""Which variables a run of statements reads before it sets them, and which it surely sets."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import bindings_of, function_of, parent, position, scope_of
from tfmigrate.analysis.node_forms import is_store


@dataclass
class Liveness:
    function: ast.AST
    read_first: dict[str, None] = field(default_factory=dict)  # In order.
    surely_set: set[str] = field(default_factory=set)

    def run(self, statements: Iterable[ast.stmt]) -> "Liveness":
        for statement in statements:
            match statement:
                case ast.With(items, body):
                    self._evaluate(*items)
                    self.run(body)
                case ast.If(test, body, orelse):
                    self._evaluate(test)
                    self.surely_set = self._maybe(body) & self._maybe(orelse)
                case ast.For(target, items, body, orelse):
                    self._evaluate(items)
                    self._maybe(body, {x.id for x in self._variables(target)})
                    self._maybe(orelse)
                case ast.While() | ast.Try() | ast.Match() | ast.Delete():
                    self._read(x for x in self._variables(statement) if not _only_sets(x))
                case _:
                    self._evaluate(statement)
        return self

    def _maybe(self, statements: list[ast.stmt], more: Iterable[str] = ()) -> set[str]:
        inner = Liveness(self.function, self.read_first, {*self.surely_set, *more})
        return inner.run(statements).surely_set

    def _evaluate(self, *nodes: ast.AST) -> None:
        for node in nodes:
            names = self._variables(node)
            self._read(x for x in names if not _only_sets(x))
            sure = (x for x in names if is_store(x) and not isinstance(parent(x), ast.NamedExpr))
            self.surely_set.update(each.id for each in sure)
            if isinstance(node, ast.FunctionDef):
                self.surely_set.add(node.name)

    def _read(self, names: Iterable[ast.Name]) -> None:
        self.read_first.update((x.id, None) for x in names if x.id not in self.surely_set)

    def _variables(self, node: ast.AST) -> list[ast.Name]:
        names = (x for x in ast.walk(node) if isinstance(x, ast.Name))
        return sorted((x for x in names if is_variable_of(self.function, x)), key=position)


def is_variable_of(function: ast.AST, name: ast.Name) -> bool:
    owner = scope_of(name).owner_of(name.id)
    return owner is not None and owner.node is function


def _only_sets(name: ast.Name) -> bool:
    return is_store(name) and not isinstance(parent(name), ast.AugAssign)


def is_from_around(function: ast.AST, name: ast.Name) -> bool:
    """Whether it is a variable of a function in which `function` is nested."""
    homes = [function_of(each) for each in bindings_of(name)[:1]]
    around = function_of(function)
    while homes and not isinstance(around, ast.Module):
        if homes[0] is around:
            return True
        around = function_of(around)
    return False
