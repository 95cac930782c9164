"""An optimizer that depends only on settings and the step is given to `compile`."""

import ast
from dataclasses import dataclass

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
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.context import Call
from tfmigrate.editing import text as texts
from tfmigrate.restructure.lifting.model_class import ModelClass

_OPTIMIZERS = "keras_support.optimizers."
_SIGNATURE = "learning_rate=None, *rest, **options"
_ADAM = "learning_rate=None, beta1=None, beta2=None, epsilon=None"


@dataclass
class _Schedule:
    applied: ast.Call  # `Schedule(...)(step)`
    variable: ast.Name | None


def lift_statistics(model: ModelClass) -> bool:
    """Drop `with control_dependencies(update_statistics())`, which the model can do by itself.

    Returns whether it did.
    """
    method, calls = model.methods.get("minimize"), model.calls("updates.update_statistics")
    if method is None or len(calls) != 1 or calls[0].args or calls[0].keywords:
        return False
    for block in method.body:
        items = block.items if isinstance(block, ast.With) else []
        guard = items[0].context_expr if len(items) == 1 else None
        if (
            model.project.called(guard or block) != "tf.control_dependencies"
            or len(guard.args) != 1
        ):  # type: ignore[union-attr]
            continue
        given = guard.args[0]  # type: ignore[union-attr]
        if followed(given) is not calls[0] or function_of(calls[0]) is not method:
            continue
        if isinstance(given, ast.Name):
            if uses_of(bindings_of(given)[0], given.id) != [given]:
                continue
            model.editor.remove(statement_of(calls[0]))
        assert isinstance(block, ast.With)
        model.editor.replace_statement(block, model.editor.block(block.body))
        return True
    return False


class OptimizerLifter:
    def __init__(self, model: ModelClass) -> None:
        self.model, self.project, self.editor = model, model.project, model.editor

    def lift(self) -> None:
        method = self.model.methods.get("minimize")
        made = [x for x in self.model.code if self.project.called(x).startswith(_OPTIMIZERS)]
        if method is None or not made or any(function_of(each) is not method for each in made):
            return
        self.method = method
        chain = self._choice(made)  # type: ignore[arg-type]
        found = [self._needs(each) for each in made]  # type: ignore[arg-type]
        if chain is None or None in found:
            return
        tests = [x.test for x in ast.walk(chain) if isinstance(x, ast.If)] if len(made) > 1 else []
        raised = (
            [x.exc for x in ast.walk(chain) if isinstance(x, ast.Raise) and x.exc] if tests else []
        )
        settings = self.model.settings_for([*tests, *raised])
        if settings is None:
            return
        schedules = {x.applied: x for pair in found if pair for x in pair[1]}
        settings += [statement for pair in found if pair for statement in pair[0]]
        self._write(made, chain, set(settings), list(schedules.values()))  # type: ignore[arg-type]

    def _choice(self, made: list[ast.Call]) -> ast.stmt | None:
        """The statement that makes the optimizer: a plain one, or an `if` that only chooses one."""
        tops = {next(x for x in ancestors(call) if parent(x) is self.method) for call in made}
        top = tops.pop()
        if tops or not isinstance(top, ast.Assign | ast.Expr | ast.If):
            return None
        if not isinstance(top, ast.If):
            direct = parent(made[0]) is top or getattr(parent(made[0]), "attr", "") == "minimize"
            return top if len(made) == 1 and direct else None
        inner = [
            x
            for x in ast.walk(top)
            if isinstance(x, ast.stmt) and not isinstance(x, ast.If | ast.Raise)
        ]
        plain = all(isinstance(x, ast.Assign) and x.value in made for x in inner)
        targets = {ast.unparse(x.targets[0]) for x in inner if isinstance(x, ast.Assign)}
        return (
            top
            if plain and len(made) > 1 and len(targets) == 1 and targets.pop().isidentifier()
            else None
        )

    def _needs(self, call: ast.Call) -> tuple[list[ast.stmt], list[_Schedule]] | None:
        try:
            given = bind(call, _SIGNATURE)
        except Unbindable:
            return None
        rate, schedules = given.get("learning_rate"), []
        roots: list[ast.AST] = list(given.values())
        applied = followed(rate) if rate is not None else None
        if isinstance(applied, ast.Call) and self._is_schedule(applied):
            variable = bindings_of(rate)[0] if isinstance(rate, ast.Name) else None
            if variable and (
                parent(variable) is not parent(applied)
                or parent(parent(applied)) is not self.method
            ):
                return None
            schedules.append(_Schedule(applied, variable))  # type: ignore[arg-type]
            roots = [applied.func, *(each for each in roots if each is not rate)]
        settings = self.model.settings_for(roots)
        return None if settings is None else (settings, schedules)

    def _is_schedule(self, call: ast.Call) -> bool:
        kind = self.project.called(call.func)
        return (
            kind.startswith("keras.optimizers.schedules.")
            and len(call.args) == 1
            and self._is_step(call.args[0])
        )

    def _is_step(self, node: ast.expr) -> bool:
        return self.project.called(followed(node)) == "keras_support.step.get_global_step"

    def _plain_update(self, holder: ast.expr | None) -> ast.Call | None:
        """The `.minimize(loss, global_step)` of the method's last statement."""
        last = self.method.body[-1]
        call = getattr(last, "value", None) if isinstance(last, ast.Expr | ast.Assign) else None
        if not isinstance(call, ast.Call) or getattr(call.func, "attr", "") != "minimize":
            return None
        try:
            given = bind(call, "loss, global_step, var_list=None")
        except Unbindable:
            return None
        loss = given.get("loss")
        is_loss = isinstance(loss, ast.Name) and bindings_of(loss) == [self.method.args.args[1]]
        counted = "global_step" in given and self._is_step(given["global_step"])
        own = call.func.value is holder  # type: ignore[attr-defined]
        return call if is_loss and counted and own and is_none(given.get("var_list")) else None

    def _write(
        self,
        made: list[ast.Call],
        chain: ast.stmt,
        settings: set[ast.stmt],
        schedules: list[_Schedule],
    ) -> None:
        editor, model = self.editor, self.model
        target = getattr(parent(made[0]), "targets", [None])[0]
        if target is not None and (
            not isinstance(target, ast.Name) or len(bindings_of(target)) > len(made)
        ):
            return
        holders: list[ast.expr] = [*uses_of(target, target.id)] if target else [made[0]]
        update = self._plain_update(holders[0]) if len(holders) == 1 else None
        moved: list[ast.AST] = [chain if target else made[0]]
        for schedule in schedules:
            editor.replace(schedule.applied, editor.text(schedule.applied.func))
            moved += [statement_of(schedule.applied)] if schedule.variable else []
        for call in made if update else ():
            self._use_stock(call)
        statements = {*settings, *(each for each in moved[1:] if isinstance(each, ast.stmt))}
        lines = [
            editor.block([x]) if x in moved else editor.code(x)
            for x in sorted(statements, key=position)
        ]
        if len(made) > 1:
            lines += [editor.block([chain]), f"return {target.id}"]  # type: ignore[union-attr]
        else:
            comments = editor.block([chain]).removesuffix(editor.code(chain)) if target else ""
            lines.append(f"{comments}return {editor.code(made[0])}")
        inline = editor.code(made[0]) if len(lines) == 1 and lines[0].startswith("return") else None

        for schedule in schedules:
            for use in (
                uses_of(schedule.variable, schedule.variable.id) if schedule.variable else ()
            ):
                if not any(contains(each, use) for each in moved):
                    editor.replace(use, "self.optimizer.learning_rate")
        if update:
            moved.append(statement_of(update))
        else:
            for holder in holders:
                editor.replace(holder, "self.optimizer")
        for statement in moved:
            if isinstance(statement, ast.stmt) and (
                not update or statement is not statement_of(update)
            ):
                editor.remove(statement, with_comments=True)
        steps = {
            x for x in self.method.body if isinstance(x, ast.Assign) and self._is_step(x.value)
        }
        model.remove_unused(settings | steps, moved)
        inlined = self._compile_with(inline)
        factory = "" if inlined else model.method("make_optimizer(self)", lines)
        if update and editor.removed.issuperset(self.method.body[:-1]):
            self._replace_method(factory)
            return
        if update:
            passed = ", ".join(parameter.arg for parameter in self.method.args.args[1:])
            editor.replace_statement(statement_of(update), f"super().minimize({passed})")
        if factory:
            editor.insert_before(self.method, f"{factory}\n")

    def _replace_method(self, factory: str) -> None:
        if factory:
            self.editor.replace_statement(self.method, factory)
        else:
            self.editor.remove(self.method)

    def _use_stock(self, node: ast.Call) -> None:
        """Keras's own SGD and Adam compute the same when the model runs them."""
        kind = self.project.called(node).removeprefix(_OPTIMIZERS)
        try:
            given = bind(node, {"SGD": "learning_rate", "Adam": _ADAM}[kind])
        except (KeyError, Unbindable):
            return
        call = Call(self.model.context, node, "", given)
        add = {"epsilon": "1e-8"} if kind == "Adam" and "epsilon" not in given else {}
        rename = {"beta1": "beta_1", "beta2": "beta_2"}
        stock = call.spell(f"keras.optimizers.{kind}")
        self.editor.replace(node, call.rewrite(stock, rename=rename, by_position=1, add=add))

    def _compile_with(self, inline: str | None) -> bool:
        """Pass the optimizer wherever the model is compiled. Returns whether it is written there."""
        own = Instance(self.model.node)
        sites = [
            (call, method)
            for call, method in self.project.method_calls("compile")
            if own in self.project.flow.values(method.value)
        ]
        names = {x.id for x in ast.walk(ast.parse(f"({inline})")) if isinstance(x, ast.Name)}
        inlined = (
            inline is not None
            and "self" not in names
            and all(
                module_of(call) is self.model.module
                and self.project.flow.values(method.value) == [own]
                and all(_same_meaning(name, call, self.model.node) for name in names)
                for call, method in sites
            )
        )
        for call, method in sites:
            editor = self.model.context.editor(call)
            if "optimizer=" not in editor.text(call):
                prefix = editor.indentation(statement_of(call))
                optimizer = (
                    texts.indent_rest(inline, prefix)
                    if inline and inlined
                    else f"{editor.text(method.value)}.make_optimizer()"
                )
                at = module_of(call).span(method)[1]
                editor.replace_between(
                    at, at + 1, f"(optimizer={optimizer}{', ' if call.keywords else ''}"
                )
        return inlined


def _same_meaning(name: str, here: ast.AST, there: ast.AST) -> bool:
    return scope_of(here).owner_of(name) is scope_of(there).owner_of(name)
