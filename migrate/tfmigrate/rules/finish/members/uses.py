"""Each `x.member` whose `x` may be one of the runtime's objects, classes or modules."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.catalog import past_classes, runtime
from tfmigrate.analysis.catalog.describing import FUNCTIONS, READ_ONLY
from tfmigrate.analysis.catalog.results import Object
from tfmigrate.analysis.catalog.runtime import VARIABLE, Lineage, Missing
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    Module,
    ancestors,
    assigned_value,
    function_of,
    is_called,
    module_of,
    reaching,
)
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.analysis.recursion import cached
from tfmigrate.analysis.runtime_flow import RuntimeFlow, meaning_of
from tfmigrate.analysis.values import Class, Instance, Made
from tfmigrate.engine.codes import OTHER_MEANING
from tfmigrate.rules.finish.members import meanings
from tfmigrate.rules.finish.members.codes import NO_MEMBER, Fault

_NAMES_A_VARIABLE = re.compile(r"v|w|(\w+_)?(var|variable|weight|param)")


class Uses:
    def __init__(self, flow: RuntimeFlow, added_to_support: frozenset[str]) -> None:
        self._flow, self._project, self._added = flow, flow.project, added_to_support

    def faults(self, module: Module) -> Iterator[Fault]:
        for node in module.all(ast.Attribute):
            name = self._project.name_of(node)
            fault = self._of_name(node, name) if name else self._of_use(node, node.value, node.attr)
            if fault and not self._is_tested(module, node.attr):
                yield fault
        for call in (x for x in module.all(ast.Call) if len(x.args) == 2):
            if self._project.called(call) == "builtins.getattr":
                member = constant(call.args[1])
                if isinstance(member, str) and (fault := self._of_use(call, call.args[0], member)):
                    yield fault
        for alias in module.all(ast.alias):
            if fault := self._of_name(alias, self._project.name_of(alias)):
                yield fault

    @cached
    def members_of(self, node: ast.ClassDef) -> set[str]:
        """What the project gives a class's objects: in it, above it, or in what extends it."""
        family = {x for each in self._descendants[node] for x in self._flow.lineage(each)}
        return {name for each in family for name in _defined_in(each)}

    def could_be_another(self, member: str) -> bool:
        """Whether a value that is not followed might be the one that has this member."""
        return member in runtime.plain_members() or member not in past_classes.every_member()

    def _of_name(self, node: ast.AST, name: str) -> Fault | None:
        found = meaning_of(name)
        if not isinstance(found, Missing) or f"{found.owner}.{found.member}" in self._added:
            return None
        if is_store(node) or found.member in self._set_from_outside:
            return None
        return Fault(NO_MEMBER, node, f"{found.owner} has no `{found.member}`")

    def _of_use(self, node: ast.expr, owner: ast.expr, member: str) -> Fault | None:
        if member.startswith("__"):
            return None
        if self._project.called(owner) == "builtins.super":
            return self._through_super(node, member)
        values, certain = self._flow.values_at(owner)
        if not values and member == "op" and _may_be_a_variable(owner):
            return Fault(OTHER_MEANING, node, *meanings.OP_OF_A_POSSIBLE_VARIABLE)
        asked = [x for x in values if isinstance(x, Object | Instance | Class | Made)]
        faults = [self._of_value(node, value, member) for value in asked]
        # Where one of several objects would do, the program may know which it has.
        if not faults or None in faults:
            return None
        assert faults[0] is not None
        if faults[0].code is NO_MEMBER and self._is_told_apart(owner):
            return None
        if faults[0].code is not NO_MEMBER or certain:
            return faults[0]
        # Other libraries extend tf.Variable.
        is_variable = any(isinstance(x, Object) and x.lineage[0].name == VARIABLE for x in asked)
        extended = is_variable and not member.startswith("_")
        doubtful = extended or self.could_be_another(member)
        return None if doubtful else faults[0]

    def _is_told_apart(self, owner: ast.expr) -> bool:
        """Whether the function tests this value for a class that is none of the runtime's."""
        code, written = module_of(owner).code_in[function_of(owner)], ast.unparse(owner)
        tests = (x for x in code if self._project.called(x) == "builtins.isinstance")
        pairs = (x.args for x in tests if isinstance(x, ast.Call) and len(x.args) == 2)
        kinds = (
            self._project.name_of(kind) for value, kind in pairs if ast.unparse(value) == written
        )
        return None in map(meaning_of, kinds)

    def _of_value(self, node: ast.expr, value: Any, member: str) -> Fault | None:
        if isinstance(value, Object):
            fault = self._of_lineage(node, value.lineage, member)
            if fault is None or value.exact:
                return fault
            # Only now, since it reads every source of keras_support.
            others = [self._of_lineage(node, x, member) for x in self._extending(value.lineage)]
            return fault if others and None not in others else None
        if isinstance(value, Made) or not self._flow.knows_bases(value.node):
            return None
        lineage = self._flow.bases(value.node)
        if not lineage:
            return None
        if is_store(node):
            defined = (module_of(x).scopes[x].bindings for x in self._flow.lineage(value.node))
            return None if any(member in x for x in defined) else _of_store(node, lineage, member)
        own = self.members_of(value.node)
        return None if member in own or "*" in own else self._of_lineage(node, lineage, member)

    def _through_super(self, node: ast.expr, member: str) -> Fault | None:
        around = next((x for x in ancestors(node) if isinstance(x, ast.ClassDef)), None)
        if around is None or not self._flow.bases(around):
            return None
        family = {x for each in self._descendants[around] for x in self._flow.lineage(each)}
        others = [x for x in family if around not in self._flow.lineage(x)]
        if any(member in _defined_in(x) for x in others) or not self._flow.knows_bases(around):
            return None
        return self._of_lineage(node, self._flow.bases(around), member)

    def _of_lineage(self, node: ast.expr, lineage: Lineage, member: str) -> Fault | None:
        if is_store(node):
            return _of_store(node, lineage, member)
        found, shown = runtime.find(lineage, member), lineage[0].name
        if found is None:
            was_a_method = member in past_classes.methods(lineage)
            if runtime.takes_any_name(lineage) and not was_a_method:
                return None
            if member in self._set_from_outside or not past_classes.may_have_had(lineage, member):
                return None
            return Fault(NO_MEMBER, node, f"{shown} has no `{member}`")
        is_property = found.member.kind == READ_ONLY
        if is_called(node) and is_property and member in past_classes.methods(lineage):
            return Fault(NO_MEMBER, node, f"`{member}` of {shown} is no longer a method")
        change = meanings.change_in(lineage, found, member)
        return Fault(OTHER_MEANING, node, *change) if change else None

    def _extending(self, lineage: Lineage) -> list[Lineage]:
        """All that an object may be whose class was only declared. Empty if that is too much."""
        kind = lineage[0]
        own = (self._flow.bases(node) for node in self._descendants)
        if not kind.is_ours or any(kind in each for each in own):
            return []
        return [lineage, *map(runtime.lineage_of, runtime.descendants(kind))]

    def _is_tested(self, module: Module, member: str) -> bool:
        calls = self._project.calls_of("builtins.hasattr")
        return any(module_of(x) is module and constant(x.args[-1]) == member for x in calls)

    @functools.cached_property
    def _descendants(self) -> dict[ast.ClassDef, list[ast.ClassDef]]:
        """Each class is among its own."""
        found = defaultdict(list)
        for node in self._project.all(ast.ClassDef):
            for above in self._flow.lineage(node):
                found[above].append(node)
        return found

    @functools.cached_property
    def _set_from_outside(self) -> set[object]:
        """The members that the program hangs on some object."""
        stores = filter(is_store, self._project.all(ast.Attribute))
        calls = (x for x in self._project.calls_of("builtins.setattr") if len(x.args) == 3)
        named = {x.attr for x in stores if getattr(x.value, "id", "") != "self"}
        return {*named, *(x.args[1].value for x in calls if isinstance(x.args[1], ast.Constant))}


def _may_be_a_variable(node: ast.expr) -> bool:
    """A parameter or a loop's target whose values cannot be followed, judged by its name."""
    if not isinstance(node, ast.Name) or any(map(assigned_value, reaching(node))):
        return False
    return bool(_NAMES_A_VARIABLE.fullmatch(node.id))


def _of_store(node: ast.expr, lineage: Lineage, member: str) -> Fault | None:
    found, shown = runtime.find(lineage, member), lineage[0].name
    if found and found.member.kind == READ_ONLY:
        return Fault(NO_MEMBER, node, f"`{member}` of {shown} cannot be set", "Rename it.")
    if found and found.member.kind in FUNCTIONS and member not in past_classes.methods(lineage):
        message = f"this would hide the method `{member}` of {shown}"
        return Fault(OTHER_MEANING, node, message, "Rename it.")
    return None


def _defined_in(node: ast.ClassDef) -> set[str]:
    """With "*" if it makes up names as it runs."""
    found = set(module_of(node).scopes[node].bindings)
    for each in walk(node):
        match each:
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                found.add(name)
            case (
                ast.Attribute(ast.Name("self"), "__dict__" | "__setattr__")
                | ast.Call(ast.Name("setattr" | "vars"), [ast.Name("self"), *_])
                | ast.FunctionDef("__getattr__")
            ):
                found.add("*")
    return found
