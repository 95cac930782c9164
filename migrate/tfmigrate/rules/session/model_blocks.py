"""Decides which marked blocks can become the methods of a model class, and what they share."""

import ast
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    Definition,
    Scope,
    ancestors,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    reaching,
    scope_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of

_IMMOVABLE = (ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.Delete, ast.Global, ast.Nonlocal)


def reads_in(roots: Iterable[ast.AST]) -> list[ast.Name]:
    names = [node for root in roots for node in ast.walk(root) if isinstance(node, ast.Name)]
    reads = [
        x for x in names if isinstance(x.ctx, ast.Load) or isinstance(parent(x), ast.AugAssign)
    ]
    return sorted(reads, key=position)


def owner_of(name: ast.Name) -> Scope | None:
    return scope_of(name).owner_of(name.id)


@dataclass(eq=False)
class Assembly:
    """A model that is made in a function or a module, and the blocks there that build it."""

    project: Project
    construction: ast.Assign
    blocks: list[ast.With]

    @property
    def name(self) -> str:
        return identifier(self.construction.targets[0])

    @property
    def scope(self) -> Scope:
        return scope_of(self.construction)

    def holds(self, node: ast.AST) -> bool:
        return any(contains(block, node) for block in self.blocks)

    def is_part(self, name: ast.Name) -> bool:
        """Whether `name` can only mean something that the blocks made."""
        return owner_of(name) is self.scope and all(map(self.holds, reaching(name)))

    def bound_in(self, block: ast.With) -> list[str]:
        bound = [
            (min(position(x) for x in bindings if contains(block, x)), name)
            for name, bindings in self.scope.bindings.items()
            if any(contains(block, each) for each in bindings)
        ]
        return [name for _, name in sorted(bound)]

    def later_reads(self, block: ast.With, name: str) -> list[ast.Name]:
        """The reads elsewhere in the file of what `block` gives `name`."""
        reads = module_of(block).uses_by_owner(name).get(self.scope, [])
        outside = [read for read in reads if not contains(block, read)]
        return [x for x in outside if any(contains(block, each) for each in reaching(x))]

    def is_imported(self, name: str) -> bool:
        here = module_of(self.construction)
        if self.scope is not here.scope:
            return False
        references = self.project.references(Variable(self.scope, name))
        return any(module_of(each) is not here for each in references)

    def kept(self, block: ast.With) -> list[str]:
        """The names that `block` binds and other code reads."""
        bound = self.bound_in(block)
        return [name for name in bound if self.later_reads(block, name) or self.is_imported(name)]

    def needs(self, block: ast.With) -> list[ast.Name]:
        """The reads in `block` of values from outside it, which its method would not see."""
        bound, found = self.bound_in(block), []
        for read in reads_in(block.body):
            owner = owner_of(read)
            if owner is None or contains(block, owner.node) or read.id == self.name:
                continue
            earlier = [each for each in reaching(read) if not contains(block, each)]
            in_sight = owner.parent is None and read.id not in bound and not self.is_made(read)
            if earlier and not in_sight:
                found.append(read)
        return found

    def is_made(self, read: ast.Name) -> bool:
        return owner_of(read) is self.scope and any(map(self.holds, reaching(read)))

    @functools.cached_property
    def can_move(self) -> bool:
        owner = self.scope.node
        if isinstance(owner, ast.ClassDef) or is_method(owner):
            return False
        rebound = any(scope is self.scope for scope, _ in module_of(owner).outer_variables)
        return bool(self.blocks) and not rebound and all(map(self._can_move, self.blocks))

    def _can_move(self, block: ast.With) -> bool:
        code = [node for statement in block.body for node in own_nodes(statement)]
        if any(isinstance(x, _IMMOVABLE) or _leaves_loop(x, block) for x in code):
            return False
        names = {read.id for read in reads_in(block.body)}
        inner = {node.arg for node in ast.walk(block) if isinstance(node, ast.arg)}
        if names & {"self", "locals", "globals", "eval", "exec"} - inner:
            return False
        if self._concerns_estimator(block):
            return False
        bound, needs = self.bound_in(block), self.needs(block)
        if "*" in bound or any(self.scope.outer_names.get(identifier(x)) for x in code):
            return False
        passed = {read.id for read in needs}
        if not all(name in passed or binds(block.body, name) for name in self.kept(block)):
            return False
        if not all(self._is_bound_before(block, read) for read in needs):
            return False
        return not self._is_read_meanwhile(block, bound) and not self._is_seen_late(block, needs)

    def _concerns_estimator(self, block: ast.With) -> bool:
        """The passes that convert Estimators would not follow a value through `parts`."""
        found = estimators(self.project)
        given = program_of(self.project).values.estimator_side.given
        if found.model_functions and self.project.reach(block.body) & set(found.model_functions):
            return True
        return any(x in given for name in self.kept(block) for x in self.later_reads(block, name))

    def _is_bound_before(self, block: ast.With, read: ast.Name) -> bool:
        if owner_of(read) is not self.scope or any(isinstance(x, ast.arg) for x in reaching(read)):
            return True
        for around in [block, *ancestors(block)]:
            if around is self.scope.node:
                break
            if isinstance(around, ast.stmt):
                earlier = block_of(around)[: block_of(around).index(around)]
                header = [getattr(around, "target", None), *getattr(around, "items", [])]
                if binds(earlier, read.id) or any(_stores(x, read.id) for x in header if x):
                    return True
        return False

    def _is_read_meanwhile(self, block: ast.With, bound: list[str]) -> bool:
        """Whether a function from elsewhere reads the block's variables while the block runs."""
        running = self.project.reach(block.body)
        reads = [read for name in bound for read in self.later_reads(block, name)]
        return not running.isdisjoint(set(map(function_of, reads)) - {self.scope.node})

    def _is_seen_late(self, block: ast.With, needs: list[ast.Name]) -> bool:
        """Whether a function of the block reads a variable that may change after the block."""
        closed = [read for read in reads_in(block.body) if function_of(read) is not self.scope.node]
        called_later = any(
            isinstance(x, Definition)
            for name in self.kept(block)
            for x in self.scope.bindings[name]
        )
        return any(
            position(binding) > position(block) and not contains(block, binding)
            for read in closed
            if called_later and owner_of(read) is self.scope
            if read in needs or read.id in self.bound_in(block)
            for binding in self.scope.bindings[read.id]
        )


def _leaves_loop(node: ast.AST, block: ast.With) -> bool:
    if not isinstance(node, ast.Break | ast.Continue):
        return False
    loop = next(each for each in ancestors(node) if isinstance(each, ast.For | ast.While))
    return not contains(block, loop)


def _stores(root: ast.AST, name: str) -> bool:
    return any(
        (isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store) and x.id == name)
        or (isinstance(x, ast.alias) and (x.asname or x.name.partition(".")[0]) == name)
        for x in own_nodes(root)
    )


def binds(block: list[ast.stmt], name: str) -> bool:
    """Whether every way through `block` binds `name`."""
    return any(_binds(statement, name) for statement in block)


def _binds(statement: Any, name: str) -> bool:
    if isinstance(statement, Definition):
        return statement.name == name
    if isinstance(statement, ast.If):
        return binds(statement.body, name) and binds(statement.orelse, name)
    if isinstance(statement, ast.With):
        return binds(statement.body, name) or any(_stores(x, name) for x in statement.items)
    simple = not hasattr(statement, "body")
    return isinstance(statement, ast.Raise) or (simple and _stores(statement, name))


def _takes_steps(assembly: Assembly, block: ast.With) -> bool:
    return any(assembly.project.called(x) == tf1_names.COMPILED_STEP for x in ast.walk(block))


def assemblies(project: Project) -> list[Assembly]:
    """Those whose blocks can move into a class."""
    made = [parent(call) for call in project.calls_of(tf1_names.MODEL)]
    found = {
        each.targets[0]: Assembly(project, each, [])
        for each in made
        if isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name)
    }
    shared: set[ast.AST] = set()
    for call, method in project.method_calls(TRACING):
        block, model = parent(parent(call)), method.value
        if isinstance(parent(call), ast.withitem) and isinstance(model, ast.Name):
            owners = [each for each in reaching(model) if each in found]
            shared.update(owners if len(reaching(model)) > 1 or len(block.items) > 1 else [])
            if len(owners) == 1 and scope_of(block) is found[owners[0]].scope:
                found[owners[0]].blocks.append(block)
    for each in found.values():
        # A later block that only looks at the model, say to count its weights, reads best in place.
        each.blocks[1:] = [x for x in each.blocks[1:] if each.kept(x) and not _takes_steps(each, x)]
    return [each for target, each in found.items() if target not in shared and each.can_move]
