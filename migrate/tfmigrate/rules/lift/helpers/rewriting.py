"""Carries the plans out, from the inside of each file outwards."""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable

from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import Module, ancestors, is_called, module_of, parent
from tfmigrate.analysis.node_forms import identifier, is_store
from tfmigrate.engine.context import Context
from tfmigrate.rules.lift.helpers.classes import ClassWriter, dissolve_scope
from tfmigrate.rules.lift.helpers.constructors import Making
from tfmigrate.rules.lift.helpers.discovery import members_of
from tfmigrate.rules.lift.helpers.helper import Argument, Helper
from tfmigrate.rules.lift.helpers.leaves import Kind, Site
from tfmigrate.rules.lift.helpers.loops import Loops
from tfmigrate.rules.lift.helpers.members import layer_members, model_members
from tfmigrate.rules.lift.helpers.models import add_to_model
from tfmigrate.rules.lift.helpers.naming import name_attributes
from tfmigrate.rules.lift.helpers.needs import is_own_attribute
from tfmigrate.rules.lift.helpers.placing import Placed
from tfmigrate.rules.lift.helpers.planning import Plan, Planner
from tfmigrate.rules.lift.helpers.spelled_arguments import listed
from tfmigrate.rules.lift.helpers.spelling import Spelling, class_of


class Rewriter:
    def __init__(self, context: Context, planner: Planner) -> None:
        self.context, self.planner, self.settings = context, planner, planner.settings
        self._edits: dict[ast.AST, list[Callable[[], None]]] = defaultdict(list)
        self._spellings: dict[ast.AST, Spelling] = {}
        self._for_models: dict[ast.ClassDef, dict[ast.FunctionDef, list[str]]] = defaultdict(dict)
        self._attributes: dict[ast.AST, set[str]] = defaultdict(set)

    def rewrite(self) -> None:
        plans = list(self.planner.plans.values())
        for plan in plans:
            self._prepare(plan)
        placed = {each.site for plan in plans for each in plan.placed}
        for helper in filter(None, (plan.helper for plan in plans)):
            self._import(helper)
            for site in filter(None, map(self.planner.site_of, helper.calls)):
                if site not in placed:
                    self._at(site.node, self._make_in_place, site)
        for owner, making in self._for_models.items():
            self._at(owner, add_to_model, self.context, owner, making)
        modules: dict[Module, None] = dict.fromkeys(map(module_of, self._edits))
        for node in (node for module in modules for node in module.leaves_first):
            for edit in self._edits.get(node, ()):
                edit()

    def _at(self, node: ast.AST, edit: Callable[..., None], *arguments: object) -> None:
        self._edits[node].append(functools.partial(edit, *arguments))

    def _prepare(self, plan: Plan) -> None:
        context, function, helper = self.context, plan.function, plan.helper
        spelling = self._spellings[function] = Spelling(context, self.settings, plan)
        editor, loops = spelling.editor, Loops(plan)
        self._name(plan, spelling, loops)
        making = [Making(context, self.settings, spelling, loops, x) for x in (False, True)]
        making[1].commented = making[0].commented
        constructor, build = (each.statements() for each in making)
        inside = set(walk(function))
        for read in plan.remains.reads():
            is_here = read in inside and self._plan_around(read) is plan and not is_store(read)
            text = spelling.in_call(read) if is_here else None
            if text is not None and text != ast.unparse(read):
                self._at(read, editor.replace, read, text)
        for each in plan.placed:
            self._at(each.site.node, self._call_attribute, each, loops.reference(each))
        for closure in plan.closures:
            self._at(closure.inner.node, closure.rewrite, editor)
        for loop in loops.rounds:
            self._at(loop, loops.rewrite, editor, loop)
        for statement in [*plan.remains.removed, *spelling.kept, *self._repetitions(plan)]:
            if isinstance(statement, ast.stmt):
                self._at(statement, editor.remove, statement, statement in making[0].commented)
        if helper is None:
            self._for_models[parent(function)][function] = constructor
            return
        if helper.scope is not None:
            self._at(helper.scope.block, dissolve_scope, context, helper)
        self._at(function, self._write_class, spelling, constructor, build)

    def _repetitions(self, plan: Plan) -> list[ast.AST]:
        """`size = self.size` says nothing once `size` is a parameter of `call`."""
        given = plan.helper.parameters.items() if plan.helper else ()
        idle = {f"{x.name} = {text}" for text, x in given if x.outside and x.in_call}
        statements = (x for x in plan.function.body if isinstance(x, ast.Assign) and idle)
        return [each for each in statements if ast.unparse(each) in idle]

    def _name(self, plan: Plan, spelling: Spelling, loops: Loops) -> None:
        helper, owner, project = plan.helper, parent(plan.function), self.context.project
        is_in_class = helper is None or helper.is_network
        members = members_of(owner) if is_in_class else set()
        taken = self._attributes[owner if is_in_class else plan.function]
        taken |= members | (layer_members() if helper else model_members())
        for statement, each in plan.remains.weights.items():
            target = statement.targets[0]  # type: ignore[attr-defined]
            each.attribute = identifier(target) if is_own_attribute(target) else ""
        settings = (
            {x.name for x in helper.parameters.values() if x.in_constructor} if helper else ()
        )

        def is_taken(name: str) -> bool:
            from_outside = is_in_class and any(map(is_store, project.attributes(name)))
            return name in taken or name in settings or from_outside

        own_block = helper.scope.block if helper and helper.scope else None
        name_attributes(project, plan.placed, is_taken, own_block)
        taken.update(each.attribute for each in plan.placed)
        loops.go_over_layers({*taken, *settings})
        taken.update(each.attribute for each in plan.placed)
        if helper is not None:
            spelling.name_settings(members)

    def _plan_around(self, node: ast.AST) -> Plan | None:
        return next(filter(None, map(self.planner.plans.get, ancestors(node))), None)

    def _spelled_at(self, place: ast.AST, read: ast.expr) -> str:
        """What a helper read from around it, as the code at `place` writes it."""
        plan = self._plan_around(place)
        return (plan and self._spellings[plan.function].in_call(read)) or ast.unparse(read)

    def _arguments(self, site: Site, arguments: list[Argument]) -> str:
        outside = [x.outside for x in site.helper.parameters.values()] if site.helper else []

        def text(value: ast.expr) -> str:
            return (
                self._spelled_at(site.node, value) if value in outside else self.context.text(value)
            )

        return listed((each.keyword, text(each.value)) for each in arguments)

    def _call_attribute(self, placed: Placed, reference: str) -> None:
        site = placed.site
        passed = self._arguments(site, site.passed)
        if site.kind is Kind.PASSED:
            reference = (
                f"{identifier(site.node.func)}({', '.join(filter(None, [reference, passed]))})"
            )
        elif placed.prefix is None and site.kind is not Kind.CELL:
            reference += f"({passed})"
        self.context.editor(site.node).replace(site.node, reference)

    def _make_in_place(self, site: Site) -> None:
        made, passed = (self._arguments(site, each) for each in (site.made, site.passed))
        text = f"{class_of(self.context, site)}({made})({passed})"
        self.context.editor(site.node).replace(site.node, text)

    def _write_class(self, spelling: Spelling, constructor: list[str], build: list[str]) -> None:
        assert spelling.helper is not None
        function, given = spelling.helper.function, spelling.helper.parameters.values()
        outside = {x: self._spelled_at(function, x.outside) for x in given if x.outside}
        ClassWriter(self.context, spelling).write(constructor, build, outside)

    def _import(self, helper: Helper) -> None:
        for alias in helper.imports if helper.class_name != helper.name else ():
            module, names = module_of(alias), [helper.class_name]
            uses = module.uses.get(helper.name, [])
            rewritten = [parent(use) in helper.calls and is_called(use) for use in uses]
            if helper.is_needed_as_function and not any(rewritten):
                continue
            if helper.is_needed_as_function and (
                not all(rewritten) or self._is_passed_on(helper, module)
            ):
                names.append(helper.name)
            self._at(alias, self.context.editor(alias).replace, alias, ", ".join(names))

    def _is_passed_on(self, helper: Helper, module: Module) -> bool:
        """Whether another file may take the function from this one."""
        others = (x for x in self.context.project.mentioning(helper.name) if x is not module)
        home = module_of(helper.function)
        return any(module in self.context.project.near(x) for x in others if x is not home)
