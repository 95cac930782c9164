"""What an expression needs to be computed elsewhere, and small questions about its names."""

import ast
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    contains,
    function_of,
    module_of,
    reaching,
)
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.rules.lift.helpers.helper import Helper, Level, Parameter

Loop = ast.For | ast.comprehension


@dataclass
class Needs:
    level: Level = Level.FIXED
    movable: bool = True
    statements: set[ast.AST] = field(default_factory=set)  # With the branches and loops around.
    parameters: set[Parameter] = field(default_factory=set)
    shapes: set[Parameter] = field(default_factory=set)  # The inputs whose sizes it reads.
    names: set[str] = field(default_factory=set)
    may_fail: bool = False  # It looks up a key or a size, which need not be there.

    def stays(self, level: Level) -> None:
        self.level, self.movable = max(self.level, level), False

    def __ior__(self, other: "Needs") -> "Needs":
        self.level, self.movable = max(self.level, other.level), self.movable and other.movable
        self.statements |= other.statements
        self.parameters |= other.parameters
        self.shapes |= other.shapes
        self.names |= other.names
        self.may_fail |= other.may_fail
        return self


def sole_constant(name: ast.Name) -> ast.expr | None:
    """The text or number that a variable which is set several times has here."""
    found = reaching(name) if len(bindings_of(name)) > 1 and not is_store(name) else []
    value = assigned_value(found[0]) if len(found) == 1 else None
    return value if isinstance(value, ast.Constant) else None


def is_own_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"


def is_outside(helper: Helper, node: ast.AST) -> bool:
    """Whether it reads what a class at the top of the file could not."""
    if is_own_attribute(node):
        return not helper.is_network
    bindings = bindings_of(node) if isinstance(node, ast.Name) and node.id != "self" else []
    if not bindings or isinstance(function_of(bindings[0]), ast.Module):
        return False
    return bindings[0] is helper.function or not contains(helper.function, bindings[0])


def has_jumps(loop: ast.For) -> bool:
    return bool(loop.orelse) or any(isinstance(x, ast.Break | ast.Continue) for x in ast.walk(loop))


def is_plain_target(target: ast.expr) -> bool:
    return not any(isinstance(x, ast.Attribute | ast.Subscript) for x in ast.walk(target))


def first_owner(name: ast.Name) -> ast.AST:
    bindings = bindings_of(name)
    return function_of(bindings[0]) if bindings else module_of(name).tree


def loops_around(binding: ast.AST) -> bool:
    function = function_of(binding)
    inside = (x for x in ancestors(binding) if contains(function, x))
    return any(isinstance(x, ast.For | ast.While | ast.comprehension) for x in inside)
