"""Decides which marked blocks can become the constructor of a model class, and what they share."""

import ast
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tfmigrate.analysis.catalog import runtime
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    Definition,
    Scope,
    ancestors,
    block_of,
    contains,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    reaching,
    scope_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import assigned_name, identifier, method_name
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of

_IMMOVABLE = (ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.Delete, ast.Global, ast.Nonlocal)
_FIXED = ("self", "super", "locals", "globals", "vars", "eval", "exec")


def reads_in(roots: Iterable[ast.AST]) -> list[ast.Name]:
    names = [node for root in roots for node in walk(root) if isinstance(node, ast.Name)]
    reads = [
        x for x in names if isinstance(x.ctx, ast.Load) or isinstance(parent(x), ast.AugAssign)
    ]
    return sorted(reads, key=position)


def owner_of(name: ast.Name) -> Scope | None:
    return scope_of(name).owner_of(name.id)


def is_imported(project: Project, scope: Scope, name: str) -> bool:
    references = project.references(Variable(scope, name)) if scope.parent is None else []
    return any(module_of(each) is not module_of(scope.node) for each in references)


def is_in_text(node: ast.AST) -> bool:
    return any(isinstance(around, ast.JoinedStr) for around in ancestors(node))


@functools.cache
def _is_member(name: str) -> bool:
    kind = runtime.look_up(tf1_names.STEP_MODEL)
    assert isinstance(kind, runtime.Kind)
    return runtime.find(runtime.lineage_of(kind), name) is not None


def is_reserved(project: Project, name: str) -> bool:
    """Whether a model needs this attribute for itself. Callbacks read its step as a number."""
    if name == "global_step":
        return bool(project.calls_of("keras_support.v1.Monitor"))
    return name.startswith("__") or (_is_member(name) and name not in ("loss", "optimizer"))


@dataclass(eq=False)
class Assembly:
    """A model that is made in a function or a module, and the first block there that builds it."""

    project: Project
    construction: ast.Assign
    block: ast.With

    @property
    def name(self) -> str:
        return identifier(self.construction.targets[0])

    @property
    def scope(self) -> Scope:
        return scope_of(self.construction)

    @property
    def is_local(self) -> bool:
        """Whether its class stays inside the function, which is a method."""
        return is_method(self.scope.node)

    def holds(self, node: ast.AST) -> bool:
        return contains(self.block, node)

    def is_part(self, name: ast.Name) -> bool:
        """Whether `name` can only mean something that the block made."""
        return owner_of(name) is self.scope and all(map(self.holds, _live(name)))

    def is_made(self, read: ast.Name) -> bool:
        return owner_of(read) is self.scope and any(map(self.holds, _live(read)))

    def is_in_sight(self, node: ast.AST) -> bool:
        """Whether the model's name means this model at `node`, which is outside the block."""
        if scope_of(node).owner_of(self.name) is not self.scope:
            return False
        others = [x for x in self.scope.bindings[self.name] if parent(x) is not self.construction]
        if all(map(_is_watched, others)):
            return True
        if function_of(node) is not self.scope.node:
            return False
        start, end = position(self.construction), position(node)
        loops = [x for x in ancestors(node) if isinstance(x, ast.For | ast.While)]
        return start < end and not any(
            start < position(x) < end
            or any(contains(y, x) and not contains(y, self.construction) for y in loops)
            for x in others
        )

    @functools.cached_property
    def bound(self) -> list[str]:
        bound = [
            (min(position(x) for x in bindings if self.holds(x)), name)
            for name, bindings in self.scope.bindings.items()
            if any(map(self.holds, bindings))
        ]
        return [name for _, name in sorted(bound)]

    def uses(self, name: str) -> list[ast.Name]:
        return module_of(self.block).uses_by_owner(name).get(self.scope, [])

    def later_reads(self, name: str) -> list[ast.Name]:
        """The reads elsewhere in the file of what the block gives `name`."""
        return [x for x in self.uses(name) if not self.holds(x) and self.is_made(x)]

    @functools.cached_property
    def attributes(self) -> dict[str, str]:
        """The attribute for each name that the block binds and other code reads."""
        found: dict[str, str] = {}
        for name in self.bound:
            if self.later_reads(name) or is_imported(self.project, self.scope, name):
                attribute = name.lstrip("_") if name.startswith("__") else name
                while is_reserved(self.project, attribute) or attribute in found.values():
                    attribute += "_"
                found[name] = attribute
        return found

    @functools.cached_property
    def needs(self) -> list[ast.Name]:
        """The reads in the block of values from outside it, which its method would not see."""
        found = []
        for read in reads_in(self.block.body):
            owner = owner_of(read)
            if owner is None or self.holds(owner.node) or read.id == self.name:
                continue
            earlier = [each for each in _live(read) if not self.holds(each)]
            in_sight = (owner.parent is None or self.is_local) and read.id not in self.bound
            if earlier and (not in_sight or self._varies(read, earlier)):
                found.append(read)
        return found

    def _varies(self, read: ast.Name, bindings: list[ast.AST]) -> bool:
        """Whether a loop sets it, in which the class of a method's model is defined."""
        loops = [x for x in ancestors(self.block) if self.is_local and isinstance(x, ast.For)]
        is_set = any(contains(loop, each) for loop in loops for each in bindings)
        return is_set and function_of(read) is self.scope.node and self._is_bound_before(read)

    @functools.cached_property
    def test_reads(self) -> list[ast.Name]:
        """The `self` of a test whose methods build or check its graph. It is passed as `test`."""
        reads = list(filter(self.holds, self.uses("self")))
        is_test = self.is_local and getattr(self.scope.node, "name", "").startswith("test")
        called = (x for x in reads if function_of(x) is self.scope.node and is_called(parent(x)))
        checks = reads == [x for x in called if getattr(parent(x), "attr", "__")[:2] != "__"]
        is_free = "test" not in map(identifier, walk(self.scope.node))
        return reads if is_test and checks and is_free else []

    @functools.cached_property
    def builds_at_once(self) -> bool:
        """Whether the model can be made where the block stands, with that as its constructor."""
        made, block = parent(self.construction), block_of(self.block)
        if made not in block or made.body != [self.construction]:
            return False
        between = block[block.index(made) + 1 : block.index(self.block)]
        if between and self.construction.value.keywords:  # type: ignore[attr-defined]
            return False  # Models that number their variables together do so as they are made.
        running = self.project.reach([*between, *self.block.body])
        return not any(
            function_of(use) in running
            if function_of(use) is not self.scope.node
            else any(contains(each, use) for each in between)
            for use in self.uses(self.name)
            if not self.holds(use)
        )

    @functools.cached_property
    def obstacle(self) -> str:
        """Why the block cannot become a method, or ""."""
        block = self.block
        code = [node for statement in block.body for node in own_nodes(statement)]
        if any(isinstance(x, _IMMOVABLE) or _leaves_loop(x, block) for x in code):
            return "it returns, deletes or leaves a loop"
        reads = [x for x in reads_in(block.body) if x.id in _FIXED]
        reads = [x for x in reads if x not in self.test_reads]
        if any((owner := owner_of(x)) is None or not self.holds(owner.node) for x in reads):
            return f"it reads `{reads[0].id}`"
        if tf1_names.MODEL in map(self.project.called, code):
            return "it makes another model"
        if self._concerns_estimator():
            return "an Estimator uses it too"
        declared = [x for y, x in module_of(block).outer_variables if y is self.scope]
        if {"*", *declared} & {*self.bound, *(x.id for x in self.needs), self.name} or any(
            self.scope.outer_names.get(identifier(x)) for x in code
        ):
            return "a `global` or a `*` shares its names"
        passed = {read.id for read in self.needs}
        unsure = [x for x in self.attributes if x not in passed and not binds(block.body, x)]
        unsure += [x.id for x in self.needs if not self._is_bound_before(x)]
        if unsure:
            return f"`{unsure[0]}` has a value only in some cases"
        if self._is_read_meanwhile() or self._is_seen_late():
            return "a function shares its variables"
        return ""

    def _concerns_estimator(self) -> bool:
        """The passes that convert Estimators would not follow a value into the model."""
        found = estimators(self.project)
        given = program_of(self.project).values.estimator_side.given
        functions = set(found.model_functions)
        if functions and self.project.reach(self.block.body) & functions:
            return True
        return any(x in given for name in self.attributes for x in self.later_reads(name))

    def _is_bound_before(self, read: ast.Name) -> bool:
        if owner_of(read) is not self.scope or any(isinstance(x, ast.arg) for x in reaching(read)):
            return True
        for around in [self.block, *ancestors(self.block)]:
            if around is self.scope.node:
                break
            if isinstance(around, ast.stmt):
                earlier = block_of(around)[: block_of(around).index(around)]
                header = [getattr(around, "target", None), *getattr(around, "items", [])]
                if binds(earlier, read.id) or any(_stores(x, read.id) for x in header if x):
                    return True
        return False

    def _is_read_meanwhile(self) -> bool:
        """Whether a function from elsewhere reads the block's variables while the block runs."""
        running = self.project.reach(self.block.body)
        reads = [read for name in self.bound for read in self.later_reads(name)]
        return not running.isdisjoint(set(map(function_of, reads)) - {self.scope.node})

    def _is_seen_late(self) -> bool:
        """Whether a function of the block reads a variable that may change after the block."""
        closed = [x for x in reads_in(self.block.body) if function_of(x) is not self.scope.node]
        kept = (x for name in self.attributes for x in self.scope.bindings[name])
        called_later = any(isinstance(x, Definition) for x in kept)
        return any(
            position(binding) > position(self.block) and not self.holds(binding)
            for read in closed
            if called_later and owner_of(read) is self.scope
            if read in self.needs or read.id in self.bound
            for binding in self.scope.bindings[read.id]
        )


def _is_watched(binding: ast.AST) -> bool:
    """A monitor gives back the model that it was made with."""
    return method_name(getattr(parent(binding), "context_expr", None)) == "watching"


def _live(read: ast.Name) -> list[ast.AST]:
    """`reaching`, less what a `with` block on the way has replaced."""
    found = reaching(read)
    if len(found) < 2 or any(scope_of(each) is not scope_of(read) for each in found):
        return found
    around = {parent(each): each for each in ancestors(read)}
    blocks = (x for each in found for x in ancestors(each) if isinstance(x, ast.With))
    passed = [
        x
        for x in blocks
        if parent(x) in around and around[parent(x)] in block_of(x)[block_of(x).index(x) + 1 :]
        if binds(x.body, read.id)
    ]
    start = max(map(position, passed), default=(0, 0))
    return [each for each in found if position(each) > start]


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


def assemblies(project: Project) -> list[Assembly]:
    """Each model that has a name and a block of its own, be there an `obstacle` or not."""
    made = filter(None, map(assigned_name, map(parent, project.calls_of(tf1_names.MODEL))))
    blocks: dict[ast.AST, list[ast.With]] = {name: [] for name in made}
    shared: set[ast.AST] = set()
    for call, method in project.method_calls(TRACING):
        block, model = parent(parent(call)), method.value
        if isinstance(parent(call), ast.withitem) and isinstance(model, ast.Name):
            owners = [each for each in _live(model) if each in blocks]
            shared.update(owners if len(_live(model)) > 1 or len(block.items) > 1 else [])
            if len(owners) == 1 and scope_of(block) is scope_of(owners[0]):
                blocks[owners[0]].append(block)
    return [
        Assembly(project, parent(name), min(found, key=position))
        for name, found in blocks.items()
        if found and name not in shared and not isinstance(scope_of(name).node, ast.ClassDef)
    ]
