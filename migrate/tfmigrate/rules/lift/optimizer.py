"""An optimizer that depends only on settings and the step is given to `compile`."""

import ast
import functools
from dataclasses import dataclass, field

from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    followed,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import (
    assigned_name,
    end_position,
    is_store,
    method_name,
    receiver,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.rules.lift.model_class import ModelClass
from tfmigrate.rules.lift.optimizer_code import STOCK, OptimizerCode
from tfmigrate.rules.lift.references import References
from tfmigrate.rules.lift.update_helpers import UpdateHelper
from tfmigrate.rules.lift.update_parts import UpdateParts

OWN_OPTIMIZER = Code(
    "TFM407",
    Severity.NOTE,
    "A model's own code makes its optimizer",
    "It could not be made before the first step with certainty, for the reason given. So "
    "`minimize` keeps the program's update as it was, and the model needs no `compile`.",
    "Nothing is needed. To choose the optimizer in `compile`, delete `minimize`, and run "
    "`tfmigrate verify`.",
)

# Keras's own compute the same when the model runs them, if they are given no more than this.
_SAME_IN_KERAS = {
    "SGD": "learning_rate",
    "Adam": "learning_rate=None, beta1=None, beta2=None, epsilon=None",
}

_WITHOUT_TRAINING = {"attach", "batch_sizes", "compile", "evaluate", "params_for", "predict"}


@dataclass
class _Choice:
    """The code in `minimize` that makes the optimizer."""

    made: list[ast.Call]
    statement: ast.stmt  # A plain statement, or an `if` that only chooses among `made`.
    variable: ast.Name | None
    settings: set[ast.stmt] = field(default_factory=set)
    # Each `Schedule(...)(step)` that is a rate, and the variable that holds it.
    schedules: dict[ast.Call, ast.Name | None] = field(default_factory=dict)


def lift_optimizers(context: Context, models: list[ModelClass]) -> None:
    code = OptimizerCode(context.project, [x for each in models for x in each.methods.values()])
    references, names = References(context), set[str]()
    helpers: dict[ast.AST, UpdateHelper] = {}
    for model in (x for x in models if "minimize" in x.methods):
        lifter = _Lifter(model, code)
        made = [x for x in model.code if isinstance(x, ast.Call) and code.makes_optimizer(x)]
        try:
            if not made:
                raise Unsupported(
                    "it is none of the standard ones, or comes from outside the model's code"
                )
            if {*map(function_of, made)} == {lifter.method}:
                lifter.lift(made)
                continue
            helper, call = lifter.maker_of(made, references)
            if all(x in made for x in context.project.values_of(call) or [call]):
                lifter.lift([call])
                continue
            if helper not in helpers:
                helpers[helper] = UpdateHelper(references, UpdateParts(code, helper, made), names)
            helpers[helper].take(model, call)
        except Unsupported as refusal:
            message = f"the optimizer of {model.node.name} is not given to compile"
            context.report(OWN_OPTIMIZER, lifter.method, f"{message}, since {refusal.cause}")
    for each in (x for x in helpers.values() if x.callers):
        for model, lines in each.write().items():
            _Lifter(model, code).add_factory(lines)


class _Lifter:
    def __init__(self, model: ModelClass, code: OptimizerCode) -> None:
        self.model, self.project, self.editor = model, model.project, model.editor
        self.method, self.code = model.methods["minimize"], code

    def maker_of(
        self, made: list[ast.Call], references: References
    ) -> tuple[ast.FunctionDef, ast.Call]:
        """The function of a file's top level that makes them all, and the one call of it."""
        helper, *others = dict.fromkeys(x for x in map(function_of, made) if x is not self.method)
        name = getattr(helper, "name", "lambda")
        is_alone = not others and all(function_of(x) is helper for x in made)
        scope = module_of(helper).scope
        if (
            isinstance(helper, ast.FunctionDef)
            and is_alone
            and scope.bindings.get(name) == [helper]
        ):
            code = set(self.model.code)
            uses = [x for x in self.project.references(Variable(scope, name)) if x in code]
            if len(uses) == 1 and is_called(uses[0]) and function_of(uses[0]) is self.method:
                is_laid_out = all(map(references.context.editor(helper).starts_line, helper.body))
                if is_laid_out and references.is_open(helper):
                    return helper, parent(uses[0])
        raise Unsupported(f"`{name}` makes it")

    def lift(self, made: list[ast.Call]) -> None:
        if (choice := self._choice(made)) is None:
            raise Unsupported("there are several, or one is wrapped or passed on")
        if not all(self._add_needs(choice, call) for call in made):
            raise Unsupported("its arguments depend on more than settings and the step")
        self._write(choice)

    def add_factory(self, lines: list[str]) -> None:
        self._compile_with(None, [])
        factory = self.editor.nested("def make_optimizer(self)", *lines)
        self.editor.insert_before(self.method, f"{factory}\n")

    def _choice(self, made: list[ast.Call]) -> _Choice | None:
        tops = {next(x for x in ancestors(call) if parent(x) is self.method) for call in made}
        top, variable = tops.pop(), assigned_name(parent(made[0]))
        if tops or not isinstance(top, ast.Assign | ast.Expr | ast.If):
            return None
        if variable and len(bindings_of(variable)) > len(made):
            return None
        if not isinstance(top, ast.If):
            direct = variable or getattr(parent(made[0]), "attr", "") == "minimize"
            return _Choice(made, top, variable) if len(made) == 1 and direct else None
        inner = [node for node in ast.walk(top) if isinstance(node, ast.stmt)]
        assignments = [node for node in inner if not isinstance(node, ast.If | ast.Raise)]
        if not variable or len(made) == 1:
            return None
        targets = {getattr(assigned_name(each), "id", "") for each in assignments}
        if targets != {variable.id} or any(getattr(x, "value", 0) not in made for x in assignments):
            return None
        tests = [node.test for node in inner if isinstance(node, ast.If)]
        refusals = [node for node in inner if isinstance(node, ast.Raise)]
        settings = self.model.settings_for([*tests, *refusals])
        return None if settings is None else _Choice(made, top, variable, set(settings))

    def _add_needs(self, choice: _Choice, call: ast.Call) -> bool:
        """Note what one optimizer's arguments need. False if that is more than settings."""
        if (given := try_bind(call, "learning_rate=None, *rest, **options")) is None:
            return False
        is_stock = self.project.called(call).startswith(STOCK)
        rate = given.get("learning_rate") if is_stock else None
        applied = followed(rate) if rate else None
        if isinstance(applied, ast.Call) and self._is_schedule(applied):
            variable = assigned_name(parent(applied))
            direct = variable and isinstance(rate, ast.Name) and rate.id == variable.id
            if applied is not rate and not (direct and parent(parent(applied)) is self.method):
                return False
            choice.schedules[applied], given["learning_rate"] = variable, applied.func
        settings = self.model.settings_for(list(given.values()))
        choice.settings.update(settings or ())
        if settings is None:
            return False
        return is_stock or self.code.are_fixed(self.model.node, [call, *settings])

    def _is_schedule(self, call: ast.Call) -> bool:
        stock = self.project.called(call.func).startswith("keras.optimizers.schedules.")
        return stock and len(call.args) == 1 and self._is_step(call.args[0])

    def _is_step(self, node: ast.expr) -> bool:
        return self.project.called(followed(node)) == "keras_support.get_global_step"

    def _plain_update(self, holders: list[ast.expr]) -> ast.stmt | None:
        """The statement that is the optimizer's one use, if that is the usual one."""
        last = statement_of(holders[0]) if holders else self.method
        call = last.value if isinstance(last, ast.Expr | ast.Assign) else None
        if parent(last) is not self.method or not isinstance(call, ast.Call):
            return None
        result = assigned_name(last)
        reads = uses_of(result, result.id) if result else []
        if method_name(call) != "minimize" or any(position(x) > end_position(last) for x in reads):
            return None
        given = try_bind(call, "loss, global_step, var_list=None") or {}
        loss = given.get("loss")
        is_loss = isinstance(loss, ast.Name) and bindings_of(loss) == [self.method.args.args[1]]
        counted = "global_step" in given and self._is_step(given["global_step"])
        everything = is_none(given.get("var_list"))
        return last if is_loss and counted and everything and holders == [receiver(call)] else None

    def _write(self, choice: _Choice) -> None:
        editor, variable = self.editor, choice.variable
        holders: list[ast.expr] = [*uses_of(variable, variable.id)] if variable else [*choice.made]
        update = self._plain_update(holders)
        for applied in choice.schedules:
            editor.replace(applied, editor.text(applied.func))
        for call in choice.made if update else ():
            self._use_stock(call)
        rates = {statement_of(name) for name in choice.schedules.values() if name}
        lines = self._factory_lines(choice, rates)

        moved: list[ast.AST] = [choice.statement if variable else choice.made[0], *rates]
        first_use = min((end_position(statement_of(x)) for x in holders), default=(0, 0))
        for name in filter(None, choice.schedules.values()):
            uses = [x for x in uses_of(name, name.id) if not any(contains(y, x) for y in moved)]
            if any(position(use) > first_use for use in uses):
                # After an update, the optimizer would give the next step's rate.
                editor.insert_after(statement_of(name), f"{name.id} = self.optimizer.learning_rate")
                continue
            for use in uses:
                editor.replace(use, "self.optimizer.learning_rate")
        for holder in () if update else holders:
            editor.replace(holder, "self.optimizer")
        for statement in [*rates, *([choice.statement] if variable else [])]:
            editor.remove(statement, with_comments=True)
        steps = {
            x for x in self.method.body if isinstance(x, ast.Assign) and self._is_step(x.value)
        }
        self.model.remove_unused(choice.settings | steps, [*moved, *filter(None, [update])])

        above, _, result = f"\n{lines[0]}".partition("\nreturn ")
        is_alone = result and all(x.startswith("#") for x in above.split("\n") if x)
        alone = result if is_alone else None
        is_emptied = update is not None and editor.removed.issuperset(
            x for x in self.method.body if x is not update
        )
        notes = self._comments_left(lines) if is_emptied else []
        factory = (
            ""
            if self._compile_with(alone, [*notes, *filter(None, above.split("\n"))])
            else editor.nested("def make_optimizer(self)", *notes, *lines)
        )
        if is_emptied:
            if factory:
                editor.replace_statement(self.method, factory)
            else:
                editor.remove(self.method)
            return
        if update:
            passed = ", ".join(parameter.arg for parameter in self.method.args.args[1:])
            editor.replace_statement(update, f"super().minimize({passed})")
        if factory:
            editor.insert_before(self.method, f"{factory}\n")

    def _comments_left(self, lines: list[str]) -> list[str]:
        """Those of the method that `lines` lack. They follow the optimizer when the method goes."""
        kept = {comment for _, comment in texts.comments("\n".join(lines))}
        written = texts.comments(self.model.module.source(self.method))
        return [comment for _, comment in written if comment not in kept]

    def _factory_lines(self, choice: _Choice, rates: set[ast.stmt]) -> list[str]:
        """The body of `make_optimizer`. Comments move with their statements."""
        editor = self.editor
        needed = sorted(choice.settings | rates, key=position)
        lines = [editor.block([each]) if each in rates else editor.code(each) for each in needed]
        if choice.variable is None:
            return [*lines, f"return {editor.code(choice.made[0])}"]
        whole = editor.block([choice.statement])
        if len(choice.made) > 1:
            return [*lines, whole, f"return {choice.variable.id}"]
        comments = whole.removesuffix(editor.code(choice.statement))
        return [*lines, f"{comments}return {editor.code(choice.made[0])}"]

    def _use_stock(self, node: ast.Call) -> None:
        kind = self.project.called(node).removeprefix(STOCK)
        if kind not in _SAME_IN_KERAS or not (
            call := self.model.context.try_call(node, _SAME_IN_KERAS[kind])
        ):
            return
        add = {"epsilon": "1e-8"} if kind == "Adam" and "epsilon" not in call.arguments else {}
        rename = {"beta1": "beta_1", "beta2": "beta_2"}
        stock = call.spell(f"keras.optimizers.{kind}")
        self.editor.replace(node, call.rewrite(stock, rename=rename, by_position=1, add=add))

    def _compile_with(self, expression: str | None, comments: list[str]) -> bool:
        """Pass the optimizer wherever the model is compiled. True if `expression` stands there."""
        own, values = Instance(self.model.node), self.project.flow.values
        every = _compile_calls(self.project).get(own, {})
        sites = {call: x for call, x in every.items() if not _never_trains(self.project, x.value)}
        parsed = ast.walk(ast.parse(f"({expression})"))
        names = {node.id for node in parsed if isinstance(node, ast.Name)}
        here = scope_of(self.model.node)
        fits = "self" not in names and all(
            module_of(call) is self.model.module
            and values(method.value) == [own]
            and all(scope_of(call).owner_of(name) is here.owner_of(name) for name in names)
            for call, method in sites.items()
        )
        for call, method in sites.items():
            editor = self.model.context.editor(call)
            optimizer = f"{editor.text(method.value)}.make_optimizer()"
            if expression and fits:
                optimizer = texts.indent_rest(expression, editor.indentation(statement_of(call)))
                if comments and call is next(iter(sites)):
                    editor.insert_before(statement_of(call), "\n".join(comments))
            if "optimizer=" not in editor.text(call):  # Another class may share the place.
                at, comma = module_of(call).span(method)[1], ", " if call.keywords else ""
                editor.replace_between(at, at + 1, f"(optimizer={optimizer}{comma}")
        return bool(expression and fits)


@functools.lru_cache(maxsize=1)
def _compile_calls(project: Project) -> dict[object, dict[ast.Call, ast.Attribute]]:
    """By each value that they may be called on."""
    found: dict[object, dict[ast.Call, ast.Attribute]] = {}
    for call, method in project.method_calls("compile"):
        for value in project.flow.values(method.value):
            found.setdefault(value, {})[call] = method
    return found


def _never_trains(project: Project, model: ast.expr) -> bool:
    """A script that only predicts may lack the settings that an optimizer needs."""
    if not isinstance(model, ast.Name):
        return False
    owner = scope_of(model).owner_of(model.id)
    is_global = owner is not None and owner.parent is None
    uses = project.references(Variable(module_of(model).scope, model.id)) if is_global else []
    reads = [x for x in uses or uses_of(model, model.id) if not is_store(x)]
    members = {getattr(parent(use), "attr", "") for use in reads}
    return members <= _WITHOUT_TRAINING and not members.isdisjoint({"evaluate", "predict"})
