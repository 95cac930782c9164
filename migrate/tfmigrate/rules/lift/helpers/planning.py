"""Decides, callees first, which helpers become layers and what their constructors take."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    scope_of,
    statement_of,
)
from tfmigrate.analysis.node_forms import end_position, identifier, is_store
from tfmigrate.analysis.recursion import cached
from tfmigrate.analysis.signatures import is_none
from tfmigrate.rules.lift.helpers.closures import Closure, closure
from tfmigrate.rules.lift.helpers.helper import Argument, Helper, Level, Parameter
from tfmigrate.rules.lift.helpers.leaves import SCOPE, Kind, Site, leaf
from tfmigrate.rules.lift.helpers.models import fits_constructor, is_constructing
from tfmigrate.rules.lift.helpers.naming import ClassNames
from tfmigrate.rules.lift.helpers.needs import is_outside
from tfmigrate.rules.lift.helpers.own_scope import own_scope
from tfmigrate.rules.lift.helpers.placing import Placed, Placer, share_objects
from tfmigrate.rules.lift.helpers.remains import Remains
from tfmigrate.rules.lift.helpers.settings import Settings

_MOST_FROM_OUTSIDE = 6  # With more, a class would read worse than the function did.


@dataclass(eq=False)
class Plan:
    """For a helper that becomes a layer, or a method of a model."""

    function: ast.FunctionDef
    helper: Helper | None
    placed: list[Placed]
    remains: Remains
    closures: list[Closure]


class Planner:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.project, self.found = settings, settings.project, settings.found
        self.plans: dict[ast.AST, Plan] = {}
        self._sites: dict[ast.Call, Site] = {}
        self._open: set[ast.AST] = set()
        self._tried: set[ast.AST] = set()
        self._objects: dict[ast.ClassDef, dict[object, Placed]] = {}
        self._names = ClassNames(self.project)

    def site_of(self, call: ast.Call) -> Site | None:
        """For a call of a helper that becomes a layer."""
        helper = self.found.called.get(call)
        if helper is None or not helper.class_name or call not in helper.calls:
            return None
        if call not in self._sites:
            self._sites[call] = split(helper, call, helper.calls[call])
        return self._sites[call]

    def plan(self, function: ast.FunctionDef) -> None:
        if function in self._tried:
            return
        self._tried.add(function)
        self._open.add(function)
        inside = walk(function)
        calls = [node for node in inside if isinstance(node, ast.Call)]
        for inner in (x for x in inside if x in self.found.helpers):
            self.plan(self.found.helpers[inner].function)
        for call in calls:
            if (callee := self.found.called.get(call)) is not None:
                if callee.function in self._open:  # A constructor that made itself would not end.
                    callee.is_needed_as_function = True
                    callee.calls.pop(call, None)
                self.plan(callee.function)
        own = [x for x in calls if _definition_around(x) is function]
        found = (self.site_of(call) or leaf(self.project, call) for call in own)
        passing = [site for each in self._closures(function) for site in each.calls]
        sites = sorted([*filter(None, found), *passing], key=lambda site: end_position(site.node))
        refusal = self._decide(function, sites)
        if refusal and function in self.found.helpers:
            self.found.refusals[function] = refusal
        self._open.remove(function)

    @cached
    def _closures(self, function: ast.FunctionDef) -> list[Closure]:
        inner = filter(None, map(self.found.helpers.get, function.body))
        found = (closure(self.project, each) for each in inner if not each.class_name)
        return [each for each in found if each is not None]

    def _decide(self, function: ast.FunctionDef, sites: list[Site]) -> str:
        helper = self.found.helpers.get(function)
        if helper is not None:
            if helper.is_network and helper.is_needed_as_function:
                return "it makes an object of its own class"
            has_docstring = ast.get_docstring(function) is not None
            is_short = isinstance(function.body[has_docstring - len(function.body)], ast.Return)
            if is_short and not helper.calls and len(sites) == 1:
                return "it is one call, and its callers could not use a class"
            helper.scope = own_scope(self.settings, helper)
        inner = {x: self.plans[x.helper.function] for x in sites if x.helper}
        early = [x for x in sites if x.helper is None or self._is_defined_early(x.helper)]
        failing = {x for x, plan in inner.items() if any(y.needs.may_fail for y in plan.placed)}
        placed = Placer(self.settings, function).place(early, failing)
        if helper is None:
            placed = [x for x in placed if fits_constructor(function, x.needs.names)]
        moved = {each.site for each in placed}
        closures = [x for x in self._closures(function) if moved.issuperset(x.calls)]
        whole = {site for each in closures for site in each.calls}
        placed = [x for x in placed if x.site.kind is not Kind.PASSED or x.site in whole]
        if all(each.site.kind is Kind.WEIGHTLESS for each in placed):
            return "no layer or weight of it is made from values that a constructor could know"
        remains = Remains(
            self.settings, function, placed, self.site_of, [x.inner for x in closures]
        )
        if helper is not None:
            if refusal := self._bring_in(helper, remains) or self._divide(helper, placed, remains):
                return refusal
            helper.class_name = self._names.choose(helper)
        unshared = {x for x in inner if self._is_unshared(inner[x])}
        share_objects(self.settings, placed, unshared, self._first_objects(function))
        self.plans[function] = Plan(function, helper, placed, remains, closures)
        for each in closures:
            del self.found.refusals[each.function]
        return ""

    def _first_objects(self, function: ast.FunctionDef) -> dict[object, Placed]:
        """A model's methods share theirs, unless one may run in a scope that another opened."""
        owner = parent(function)
        if function in self.found.helpers or is_constructing(function):
            return {}
        has_scopes = any(contains(owner, each) for each in self.project.calls_of(SCOPE))
        return {} if has_scopes else self._objects.setdefault(owner, {})

    def _is_defined_early(self, helper: Helper) -> bool:
        outermost = [helper.function, *ancestors(helper.function)][-2]
        return position(outermost) < self.settings.changes.first_run(module_of(outermost))

    def _is_unshared(self, plan: Plan) -> bool:
        """Whether a second call would have made weights of its own, or asked if it is one."""
        reached = self.project.reach([plan.function])
        asks = any(function_of(x) in reached for x in self.project.attributes("reuse"))
        inner = (self.plans.get(function) for function in reached)
        kinds = {each.site.kind for one in [plan, *filter(None, inner)] for each in one.placed}
        return asks or Kind.VARIABLE in kinds

    def _bring_in(self, helper: Helper, remains: Remains) -> str:
        """Make parameters of what it reads from the function or the object around it."""
        if helper.is_top_level or helper.is_network:
            return ""
        function = helper.function
        reads = [x for x in remains.all_reads() if is_outside(helper, x)]
        outside = list(dict.fromkeys(map(helper.outside, reads)))
        helper.parameters = {k: x for k, x in helper.parameters.items() if x.node or x in outside}
        if len(outside) > _MOST_FROM_OUTSIDE:
            return (
                f"it reads {len(outside)} values from around it, which it would have to be passed"
            )
        names = [each.name for each in helper.parameters.values()]
        local = module_of(function).scopes[function].bindings
        for each in outside:
            assert each.outside is not None
            repeats = [assigned_value(x) for x in local.get(each.name, [])]
            hidden = any(x is None or ast.unparse(x) != ast.unparse(each.outside) for x in repeats)
            used = each.name in module_of(function).scope.bindings and helper.takes_self
            if hidden or used or names.count(each.name) > 1:
                return f"`{each.name}` would mean two things in it"
            if not self._is_at_hand(helper, each.outside):
                return f"`{ast.unparse(each.outside)}` may not be set where it is called"
        in_head = [x for x in reads if contains(function.args, x)]
        misplaced = any(module_of(x).source(x) != ast.unparse(x) for x in reads)
        return "a default or a text in it reads from around it" if in_head or misplaced else ""

    def _is_at_hand(self, helper: Helper, read: ast.expr) -> bool:
        """Whether each call can read it beforehand, and get what the helper would have."""
        if isinstance(read, ast.Name):
            owner = scope_of(read).owner_of(read.id)
            first = min(map(position, helper.calls), default=position(helper.function))
            return all(scope_of(x).owner_of(read.id) is owner for x in helper.calls) and any(
                isinstance(x, ast.arg)
                or (position(x) < first and contains(parent(statement_of(x)), helper.function))
                for x in bindings_of(read)
                if x is not helper.function
            )
        name, lineage = identifier(read), self.project.lineage(parent(helper.function))
        members = [
            x for each in lineage for x in module_of(each).scopes[each].bindings.get(name, [])
        ]
        if members:
            inside = (x for each in members for x in walk(each))
            changes = any(isinstance(x, ast.Attribute) and is_store(x) for x in inside)
            return not changes and not any(getattr(x, "decorator_list", None) for x in members)
        stores = (statement_of(x) for x in self.project.attributes(name) if is_store(x))
        homes = (next(x for x in ancestors(each) if not isinstance(x, ast.With)) for each in stores)
        return any(getattr(x, "name", "") == "__init__" and parent(x) in lineage for x in homes)

    def _divide(self, helper: Helper, placed: list[Placed], remains: Remains) -> str:
        """Give each parameter to the constructor, to `call`, or to both."""
        needed = {x for each in placed for x in each.needs.parameters}
        sized = {x for each in placed for x in each.needs.shapes}
        scope, read = helper.scope, remains.parameters_read(helper)
        if scope is not None:
            values = [scope.name, *(each.value for each in scope.options)]
            bare = scope.naming and isinstance(scope.name, ast.Name)
            computed = [x for x in values[bool(bare) :] if x is not None]
            needed |= self.settings.needs(computed, helper.function).parameters
        for each in helper.parameters.values():
            if scope is not None and each in (scope.naming, scope.reusing):
                continue
            is_fresh = self.settings.is_fresh(each)
            is_setting = self.settings.level(helper, each) is Level.FIXED and not is_fresh
            each.in_constructor = each in needed or (
                is_setting and each not in sized and not _differs_in_reuse(helper, each)
            )
            each.in_call = not each.in_constructor or each in sized or (is_fresh and each in read)
            twice = [x[each.name].value for x in helper.calls.values() if each.name in x]
            calls = (x for value in twice for x in walk(value) if isinstance(x, ast.Call))
            if each.in_constructor and each.in_call and any(calls):
                return f"`{each.name}` would be computed twice"
        if not any(each.in_call for each in helper.parameters.values() if each.node):
            return "it takes no tensor"
        return ""


def _differs_in_reuse(helper: Helper, parameter: Parameter) -> bool:
    """Calls that share weights can be one object's only if they make it alike."""
    given = [x.get(parameter.name) for x in helper.calls.values()]
    texts = {ast.unparse(each.value) if each else "" for each in given}
    return len(texts) > 1 and any("reuse" in name for name in helper.parameters)


def _definition_around(node: ast.AST) -> ast.AST | None:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return next((each for each in ancestors(node) if isinstance(each, kinds)), None)


def split(helper: Helper, call: ast.Call, given: dict[str, Argument]) -> Site:
    """The arguments of a call, divided between the constructor and the layer's `call`."""
    scope = helper.scope
    site = Site(call, Kind.HELPER, "", helper.name, [], [], scope.name if scope else None, helper)
    last: list[Argument] = []
    if scope is not None and scope.naming is not None:
        named = given.get(scope.naming.name)
        site.name = named.value if named else scope.naming.default
        if named and not (is_none(named.value) and is_none(scope.naming.default)):
            last.append(Argument("name", named.value))
        if is_none(site.name) and isinstance(scope.name, ast.BoolOp):
            site.name = scope.name
    for name, each in given.items():
        parameter = helper.parameters.get(name)
        if parameter is None or parameter.in_call:
            site.passed.append(each)
        if parameter is not None and parameter.in_constructor:
            site.made.append(each)
    for parameter in helper.parameters.values():
        if parameter.outside is not None:
            outside = Argument(parameter.name, parameter.outside)
            site.made += [outside] if parameter.in_constructor else []
            site.passed += [outside] if parameter.in_call else []
    if scope is not None and scope.reusing is not None and scope.reusing.name in given:
        value = given[scope.reusing.name].value
        is_default = constant(value) in (None, False) and constant(scope.reusing.default) in (
            None,
            False,
        )
        site.passed += [] if is_default else [Argument("reuse", value)]
    site.made += last
    return site
