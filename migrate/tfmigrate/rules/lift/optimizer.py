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
    module_of,
    parent,
    position,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, end_position, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.rules.lift.model_class import ModelClass

OWN_OPTIMIZER = Code(
    "TFM407",
    Severity.NOTE,
    "A model's own code makes its optimizer",
    "It could not be made before the first step with certainty, for the reason given. So "
    "`minimize` keeps the program's update as it was, and the model needs no `compile`.",
    "Nothing is needed. To choose the optimizer in `compile`, delete `minimize`, and run "
    "`tfmigrate verify`.",
)

_OPTIMIZERS = "keras_support.optimizers."
# Keras's own compute the same when the model runs them, if they are given no more than this.
_STOCK = {
    "SGD": "learning_rate",
    "Adam": "learning_rate=None, beta1=None, beta2=None, epsilon=None",
}


@dataclass
class _Choice:
    """The code in `minimize` that makes the optimizer."""

    made: list[ast.Call]
    statement: ast.stmt  # A plain statement, or an `if` that only chooses among `made`.
    variable: ast.Name | None
    settings: set[ast.stmt] = field(default_factory=set)
    # Each `Schedule(...)(step)` that is a rate, and the variable that holds it.
    schedules: dict[ast.Call, ast.Name | None] = field(default_factory=dict)


class OptimizerLifter:
    def __init__(self, model: ModelClass, method: ast.FunctionDef) -> None:
        self.model, self.project, self.editor = model, model.project, model.editor
        self.method = method

    def lift(self) -> None:
        calls = [node for node in self.model.code if isinstance(node, ast.Call)]
        made = [call for call in calls if self.project.called(call).startswith(_OPTIMIZERS)]
        elsewhere = [function_of(call) for call in made if function_of(call) is not self.method]
        if not made:
            reason = "it is none of the standard ones, or comes from outside the model's code"
        elif elsewhere:
            reason = f"`{getattr(elsewhere[0], 'name', 'lambda')}` makes it"
        elif (choice := self._choice(made)) is None:
            reason = "there are several, or one is wrapped or passed on"
        elif not all(self._add_needs(choice, call) for call in made):
            reason = "its arguments depend on more than settings and the step"
        else:
            self._write(choice)
            return
        message = f"the optimizer of {self.model.node.name} is not given to compile, since {reason}"
        self.model.context.report(OWN_OPTIMIZER, self.method, message)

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
        rate = given.get("learning_rate")
        applied = followed(rate) if rate else None
        if isinstance(applied, ast.Call) and self._is_schedule(applied):
            variable = assigned_name(parent(applied))
            direct = variable and isinstance(rate, ast.Name) and rate.id == variable.id
            if applied is not rate and not (direct and parent(parent(applied)) is self.method):
                return False
            choice.schedules[applied], given["learning_rate"] = variable, applied.func
        settings = self.model.settings_for(list(given.values()))
        choice.settings.update(settings or ())
        return settings is not None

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
        kind = self.project.called(node).removeprefix(_OPTIMIZERS)
        if kind not in _STOCK or not (call := self.model.context.try_call(node, _STOCK[kind])):
            return
        add = {"epsilon": "1e-8"} if kind == "Adam" and "epsilon" not in call.arguments else {}
        rename = {"beta1": "beta_1", "beta2": "beta_2"}
        stock = call.spell(f"keras.optimizers.{kind}")
        self.editor.replace(node, call.rewrite(stock, rename=rename, by_position=1, add=add))

    def _compile_with(self, expression: str | None, comments: list[str]) -> bool:
        """Pass the optimizer wherever the model is compiled. True if `expression` stands there."""
        own, values = Instance(self.model.node), self.project.flow.values
        sites = _compile_calls(self.project).get(own, {})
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
