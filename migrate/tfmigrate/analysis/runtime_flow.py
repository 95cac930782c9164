"""The flow of a converted project, which also follows values through keras_support and Keras."""

import ast
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tfmigrate.analysis.catalog import runtime
from tfmigrate.analysis.catalog.describing import FUNCTIONS
from tfmigrate.analysis.catalog.results import Holder, Object, declared, results
from tfmigrate.analysis.catalog.runtime import Found, Kind, Lineage
from tfmigrate.analysis.constraints import Constraints, cell_of
from tfmigrate.analysis.flow import Flow
from tfmigrate.analysis.modules import parameters, reaching
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import last_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.tracer import bound_to
from tfmigrate.analysis.values import Class, Container, Instance, Made

_ROOTS = (runtime.SUPPORT, "keras.", "tf.keras.", runtime.VARIABLE)
_DEEPEST = 8


@dataclass(frozen=True)
class Method:
    """One of the runtime's, bound to its object."""

    lineage: Lineage
    name: str


def meaning_of(name: str) -> runtime.Meaning:
    return runtime.look_up(name) if name.startswith(_ROOTS) else None


class RuntimeFlow(Flow):
    def __init__(self, project: Project) -> None:
        self.project = project
        # For each call, the runtime's classes, functions and methods that it may run.
        self.callees: dict[ast.Call, dict[Kind | Found | Method, None]] = defaultdict(dict)
        self._bases: dict[ast.ClassDef, Lineage] = {}
        super().__init__(project.names, project.modules.values(), project.lineage)

    def bases(self, node: ast.ClassDef) -> Lineage:
        """The runtime's classes that one of the project's extends."""
        if node not in self._bases:
            found = map(meaning_of, self.project.outside_bases(node))
            self._bases[node] = runtime.lineage_of(*(x for x in found if isinstance(x, Kind)))
        return self._bases[node]

    def knows_bases(self, node: ast.ClassDef) -> bool:
        def is_known(base: ast.expr) -> bool:
            symbol, name = self.names.resolve(base), self.project.name_of(base)
            own = isinstance(symbol, Variable) and isinstance(symbol.definition, ast.ClassDef)
            return own or name in ("builtins.object", "abc.ABC") or type(meaning_of(name)) is Kind

        return all(is_known(base) for each in self.lineage(node) for base in each.bases)

    def values_at(self, node: ast.AST, depth: int = _DEEPEST) -> tuple[list[Any], bool]:
        """The values of `node` where it stands, and whether it can have no other.

        Most values are not followed, so a list alone cannot show that an expression has no other.
        """
        values: list[Any] = self.values(node)
        if not values or not depth:
            return values, False
        if isinstance(node, ast.Name):
            bindings = reaching(node)
            bound = (each for each in map(bound_to, bindings) if each and not each.steps)
            sources = [each.node for each in bound if isinstance(each.node, ast.expr)]
            if sources and len(sources) == len(bindings):
                found = [self.values_at(each, depth - 1) for each in sources if not is_none(each)]
                narrowed = list(dict.fromkeys(value for each, _ in found for value in each))
                return narrowed, all(certain for _, certain in found)
            return values, len(bindings) == 1 and _is_self(bindings[0])
        if isinstance(node, ast.Call):
            called = self.project.name_of(node.func)
            classes = [each for each in self.values(node.func) if isinstance(each, Class)]
            return values, meaning_of(called) is not None or bool(classes)
        is_arithmetic = isinstance(node, ast.BinOp) and not self.elements(node)
        return [] if is_arithmetic else values, False

    def _solve(self, files: list[Constraints]) -> None:
        more: Any = Constraints(self.names)
        for name in self.project.called_names():
            if meaning_of(name) is not None:
                more.due += [(("_call", call), name) for call in self.project.calls_of(name)]
        for node in self.project.all(ast.ClassDef):
            more.seeds += self._given_to_overrides(node)
        super()._solve([*files, more])

    def _given_to_overrides(self, node: ast.ClassDef) -> list[tuple[Hashable, Any]]:
        """A method that the runtime calls is given what the base's own is declared to take."""
        seeds = []
        for method in (x for x in node.body if isinstance(x, ast.FunctionDef) and self.bases(node)):
            base = runtime.find(self.bases(node), method.name)
            if base and base.member.node and method.name != "__init__":
                for own, theirs in zip(
                    parameters(method), base.member.node.args.args, strict=False
                ):
                    values = declared(theirs.annotation, base.module) if theirs.annotation else ()
                    seeds += [(cell_of(self.names, own), value) for value in values]
        return seeds

    def _load(self, wanted: tuple[str, Hashable, int], owner: Any) -> None:
        super()._load(wanted, owner)
        name, target, skipped_classes = wanted
        lineage = owner.lineage if type(owner) is Object else ()
        if type(owner) is Instance and self.bases(owner.node) and self.knows_bases(owner.node):
            own = self._defining(owner.node, name, skipped_classes)
            lineage = () if own else self.bases(owner.node)
        if lineage and name == "__init__":
            self._give(target, Method(lineage, name))
        elif found := runtime.find(lineage, name):
            is_method = found.member.kind in FUNCTIONS
            self._give(target, *([Method(lineage, name)] if is_method else results(found)))

    def _unpack(self, into: tuple[Hashable, Any], value: Any) -> None:
        target, index = into
        if type(value) is Container and type(index) is str and (named := _by_key(value.node)):
            self._link(cell_of(self.names, named.get(index)), target)
            return self._link(("stored", value), target)
        super()._unpack(into, value)
        if type(value) is Holder:
            placed = value.is_tuple and isinstance(index, int)
            items = value.items[index:][:1] if placed else value.items
            self._give(target, *(each for item in items for each in item))

    def _store_element(self, source: Hashable, holder: Any) -> None:
        super()._store_element(source, holder)
        self._link(source, ("stored", holder))

    def _call(self, call: ast.Call, callee: Any) -> None:
        meaning = meaning_of(callee) if type(callee) is str else None
        if type(callee) is Object:
            self._load(("__call__", ("method", call), 0), callee)
            self._watch(("method", call), ("_call", call))
        elif type(callee) is Method:
            self.callees[call][callee] = None
            found = runtime.find(callee.lineage, callee.name)
            self._give(call, *(results(found) if found else ()))
        elif isinstance(meaning, Kind):
            self.callees[call][meaning] = None
            self._give(call, Object(runtime.lineage_of(meaning)))
        elif isinstance(meaning, Found) and meaning.member.kind in FUNCTIONS:
            self.callees[call][meaning] = None
            self._return(call, meaning)
        else:
            super()._call(call, callee)

    def _return(self, call: ast.Call, function: Found) -> None:
        node = function.member.node
        types = [node.args.args[0].annotation, node.returns] if node and node.args.args else []
        if call.args and list(map(last_name, types)) == ["T", "T"]:
            self._link(cell_of(self.names, call.args[0]), call)
        elif kinds := layer_made_by(self.project, call):
            self._give(call, Object(runtime.lineage_of(*kinds)))
        else:
            self._give(call, *results(function))

    def _replace(self, call: ast.Call, receiver: Any) -> None:
        if type(receiver) in (Made, Object):
            self._give(call, receiver)

    def _give(self, cell: Hashable, *values: Any) -> None:
        for value in values:
            self._add(cell, value)


def layer_made_by(project: Project, call: ast.Call) -> list[Kind]:
    """The two classes that `get_layer(kind, ...)` joins."""
    if not (call.args and project.called(call).endswith(".get_layer")):
        return []
    names = ("keras_support.v1.ScopedLayer", project.name_of(call.args[0]))
    kinds = [kind for kind in map(meaning_of, names) if isinstance(kind, Kind)]
    return kinds if len(kinds) == len(names) else []


def _by_key(made: ast.AST) -> dict[str | None, ast.expr]:
    """The items of a `dict(key=value)`, which is what a spec becomes."""
    named = {x.arg: x.value for x in made.keywords} if isinstance(made, ast.Call) else {}
    return {} if None in named else named


def _is_self(binding: ast.AST) -> bool:
    return isinstance(binding, ast.arg) and binding.arg == "self"
