"""Takes apart a helper that works out a rate, makes an optimizer and updates the weights."""

import ast
from collections.abc import Iterable

from tfmigrate.analysis.effects import Effect, effect_of_name
from tfmigrate.analysis.modules import ancestors, contains, module_of, parameters, parent
from tfmigrate.analysis.node_forms import (
    all_arguments,
    assigned_name,
    identifier,
    is_store,
    last_name,
    method_name,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.statements import always_assigned, is_changed_in_place
from tfmigrate.engine.context import Unsupported
from tfmigrate.rules.lift.optimizer_code import OptimizerCode

STEP = "keras_support.get_global_step"
_UPDATES = ("apply_gradients", "assign", "minimize", "optimize_loss", "train_on")
_NEEDS_NO_STEP = ("keras_support.python2.", "keras_support.v1.ops.", "keras_support.v1.LinearCos")
_VARYING = ("random", "_function", "tf.print", "builtins.open", "builtins.next", "os.")
_TIED = ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal | ast.Delete | ast.NamedExpr


def may_count_step(project: Project, roots: Iterable[ast.AST]) -> bool:
    calls = (x for x in project.code_reached(roots) if isinstance(x, ast.Call))
    return any(last_name(call).startswith(_UPDATES) for call in calls)


class UpdateParts:
    """Raises `Unsupported`. A statement may be in several parts, each of which then runs it."""

    def __init__(self, code: OptimizerCode, helper: ast.FunctionDef, made: list[ast.Call]) -> None:
        self.code, self.project, self.helper, self.made = code, code.project, helper, made
        self.scope = module_of(helper).scopes[helper]
        self.parameters = [x.arg for x in (*parameters(helper), *helper.args.kwonlyargs)]
        body = helper.body[ast.get_docstring(helper) is not None :]
        self.making = next(x for x in body if contains(x, made[0]))
        self.before, self.after = body[: body.index(self.making)], body[body.index(self.making) :]
        self.variable = self._variable()
        self.after = self.after[bool(self.variable) :]
        self._check_form()
        steps = (x for x in self.before if self._is_step(x) and len(self._bindings(x)) == 1)
        self.counting = next(steps, None)  # `global_step = get_global_step()`
        self.rates = [x for call in made for x in all_arguments(call) if not self._is_steady(x)]
        self.attribute = self._rate_attribute()
        self.schedule, self.schedule_reads = self._behind(self.rates[:1])
        self._check_schedule()
        given = [x for call in made for x in (call.func, *all_arguments(call))]
        fixed = [*(x for x in given if x not in self.rates), *self._beside_optimizers(self.making)]
        self.settings, self.setting_reads = self._behind(fixed)
        if not code.is_steady([*self.settings, *fixed]):
            raise Unsupported("its arguments depend on more than settings and the step")
        if not all(map(code.can_be_made_once, made)):
            raise Unsupported("its class does more than keep its settings")
        self.rate_read: ast.stmt | None = None  # In its place, the update asks for the rate.
        self.kept, self.update_reads = self._remains()

    def _variable(self) -> str:
        """The one that holds the optimizer, or "" if that is used where it is made."""
        is_used = method_name(parent(parent(self.made[0]))) == "minimize"
        is_simple = isinstance(self.making, ast.Assign | ast.Expr | ast.Return)
        if len(self.made) == 1 and is_used and is_simple:
            return ""
        targets = [assigned_name(parent(call)) for call in self.made]
        names = {target.id if target else "" for target in targets}
        stores = {*filter(is_store, ast.walk(self.making))}
        around = (x for call in self.made for x in ancestors(parent(call)))
        is_choice = all(isinstance(x, ast.If) for x in around if contains(self.making, x))
        if stores != {*targets} or not is_choice or names != always_assigned([self.making]):
            raise Unsupported("there are several, or one is wrapped or passed on")
        if len(names) > 1 or is_changed_in_place(self.making, *names):
            raise Unsupported("there are several, or one is changed")
        return names.pop()

    def _beside_optimizers(self, statement: ast.stmt) -> list[ast.AST]:
        """The tests, logs and errors of an `if` that chooses one."""
        if isinstance(statement, ast.If):
            inner = map(self._beside_optimizers, [*statement.body, *statement.orelse])
            return [statement.test, *(x for found in inner for x in found)]
        return [] if any(contains(statement, call) for call in self.made) else [statement]

    def _check_form(self) -> None:
        helper, inside = self.helper, list(ast.walk(self.helper))
        early = (x for each in self.before for x in ast.walk(each))
        is_tied = any(isinstance(x, _TIED) or identifier(x) in ("locals", "vars") for x in inside)
        is_unusual = helper.decorator_list or helper.args.vararg or helper.args.kwarg or is_tied
        if is_unusual or any(isinstance(x, ast.Return | ast.FunctionDef) for x in early):
            raise Unsupported(f"`{helper.name}` makes it, and cannot be taken apart")
        if may_count_step(self.project, self.before):
            raise Unsupported(f"`{helper.name}` makes it after another update")

    def _is_step(self, statement: ast.stmt) -> bool:
        value = getattr(statement, "value", None)
        return assigned_name(statement) is not None and self.project.called(value) == STEP

    def _bindings(self, statement: ast.stmt) -> list[ast.AST]:
        return [x for name in self.writes(statement) for x in self.scope.bindings[name]]

    def writes(self, statement: ast.AST) -> set[str]:
        inside = set(ast.walk(statement))
        return {name for name, found in self.scope.bindings.items() if inside.intersection(found)}

    def _reads(self, roots: Iterable[ast.AST]) -> set[str]:
        names = (x for root in roots for x in ast.walk(root) if isinstance(x, ast.Name))
        read = (x for x in names if not is_store(x) or isinstance(parent(x), ast.AugAssign))
        return {x.id for x in read if x.id in self.scope.bindings}

    def _behind(self, roots: Iterable[ast.AST]) -> tuple[list[ast.stmt], set[str]]:
        """The earlier statements that `roots` need, and the parameters that all of these read."""
        found, needed = list[ast.stmt](), self._reads(roots)
        if any(is_changed_in_place(self.making, name) for name in needed):
            raise Unsupported("what it is given is changed in place")
        for statement in reversed(self.before):
            if self.writes(statement) & needed:
                found.insert(0, statement)
                needed = needed - always_assigned([statement]) | self._reads([statement])
                if any(is_changed_in_place(statement, name) for name in needed):
                    raise Unsupported("what it is given is changed in place")
        return found, needed & {*self.parameters}

    def _is_steady(self, argument: ast.expr) -> bool:
        return self.code.is_steady([argument, *self._behind([argument])[0]])

    def _rate_attribute(self) -> str:
        """The one in which any of the optimizers shows its rate, if there is such."""
        calls = (next(x for x in self.made if contains(x, rate)) for rate in self.rates)
        found = set(map(self.code.rate_attribute, calls, self.rates))
        if None in found or len(set(map(ast.unparse, self.rates))) > 1:
            raise Unsupported("its arguments depend on more than settings and the step")
        is_alike = len(found) == 1 and len(self.rates) == len(self.made)
        return str(found.pop()) if is_alike else ""

    def _check_schedule(self) -> None:
        """It must be a function of the step and its arguments, and work outside a model too."""
        for node in self.project.code_reached([*self.schedule, *self.rates[:1]]):
            if self.code.reads_changed_key(node) or (
                isinstance(node, ast.Call) and not self._computes_only(node)
            ):
                raise Unsupported("its rate depends on more than settings and the step")

    def _computes_only(self, call: ast.Call) -> bool:
        name = self.project.called(call) or self.project.called(call.func)
        if name == STEP:
            return contains(self.helper, call)
        if name.startswith("keras_support."):
            return name.startswith(_NEEDS_NO_STEP)
        if not name:
            is_data = method_name(call) in {*dir(dict), *dir(list), *dir(str)}
            return is_data or bool(self.project.functions(call.func)) or self.code.is_log(call)
        return effect_of_name(name) < Effect.STATE and not any(x in name for x in _VARYING)

    def _remains(self) -> tuple[list[ast.stmt], set[str]]:
        """The earlier statements that the update keeps, and the parameters that it reads."""
        gone = set() if self.variable else {*ast.walk(self.made[0])}
        later = (x for each in self.after for x in ast.walk(each) if isinstance(x, ast.Name))
        needed = self._reads(x for x in later if x not in gone) - {self.variable}
        rate = self.rates[0].id if self.rates and isinstance(self.rates[0], ast.Name) else None
        kept, moved = list[ast.stmt](), {*self.schedule, *self.settings}
        for statement in reversed(self.before):
            wanted = self.writes(statement) & needed
            is_whole = self.attribute and [statement] == self.schedule[-1:]
            if wanted == {rate} and is_whole:
                self.rate_read, needed = statement, needed - wanted
            elif wanted or statement not in moved:
                is_rate = statement in self.schedule and statement is not self.counting
                if is_rate and not self.code.is_steady([statement]):
                    raise Unsupported("the update reads a part of its rate")
                kept.insert(0, statement)
                needed = needed - always_assigned([statement]) | self._reads([statement])
        if self.variable in needed or any(self.variable in self.writes(x) for x in kept):
            raise Unsupported(f"`{self.variable}` means something else before it is made")
        return kept, needed & {*self.parameters}
