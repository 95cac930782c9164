"""A helper that makes and applies an optimizer is divided, so that `compile` can be given that."""

import ast
import itertools

from tfmigrate.analysis.modules import (
    bindings_of,
    default_of,
    is_called,
    module_of,
    parameters,
    parent,
    position,
    statement_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Unsupported
from tfmigrate.rules.lift.model_class import ModelClass
from tfmigrate.rules.lift.references import References
from tfmigrate.rules.lift.update_parts import STEP, UpdateParts, may_count_step


class UpdateHelper:
    """Its callers are taken one by one, and then it is written."""

    def __init__(self, references: References, parts: UpdateParts, taken: set[str]) -> None:
        """`taken` are the names that other helpers have chosen."""
        self.references, self.parts, self.taken = references, parts, taken
        self.context, self.project, self.helper = references.context, parts.project, parts.helper
        self.editor = self.context.editor(self.helper)
        reads = parts.schedule_reads | parts.setting_reads
        self.for_optimizer = [x for x in parts.parameters if x in reads]
        self.for_update = [x for x in parts.parameters if x in parts.update_reads]
        self.callers: dict[ModelClass, tuple[ast.Call, list[ast.stmt]]] = {}
        self.variable = parts.variable or free_name(parts.making, "optimizer")

    def take(self, model: ModelClass, call: ast.Call) -> None:
        """Raises `Unsupported` unless the model can make the optimizer of this call in advance."""
        statement, method = statement_of(call), model.methods["minimize"]
        is_certain = statement in method.body and getattr(statement, "value", None) is call
        given = self._arguments(call)
        if not given or not is_certain or not self.references.is_direct(call.func, self.helper):
            raise Unsupported(f"`{self.helper.name}` makes it")
        earlier = [*method.body[: method.body.index(statement)], *given.values()]
        if may_count_step(self.project, earlier):
            raise Unsupported(f"`{self.helper.name}` makes it after another update")
        wanted: list[ast.AST] = [given[x] for x in self.for_optimizer]
        dropped = (given[x] for x in given if x not in (*self.for_optimizer, *self.for_update))
        settings = model.settings_for(wanted)
        if (
            settings is None
            or any(map(_has_call, dropped))
            or not self.parts.code.are_fixed(model.node, [*wanted, *settings])
        ):
            raise Unsupported("its arguments depend on more than settings and the step")
        self.callers[model] = call, sorted(settings, key=position)

    def _arguments(self, call: ast.Call) -> dict[str, ast.expr] | None:
        given = try_bind(call, ast.unparse(self.helper.args))
        for each in [*parameters(self.helper), *self.helper.args.kwonlyargs]:
            if given is not None and each.arg not in given:
                if (default := default_of(each)) is None or not _is_literal(default):
                    return None
                given[each.arg] = default
        return given

    def write(self) -> dict[ModelClass, list[str]]:
        """Returns the body of `make_optimizer` for each model."""
        helper, module = self.helper, module_of(self.helper)
        variable = Variable(module.scope, helper.name)
        uses, calls = self.project.references(variable), [x for x, _ in self.callers.values()]
        stays = self.references.is_found_by_text(variable, uses) or not all(
            self._is_import_for(x, calls) or (is_called(x) and parent(x) in calls) for x in uses
        )
        is_apt = not stays and "optimizer" not in helper.name.lower()
        update = helper.name if is_apt else self._name("update_weights", "update")
        factory = self._name("build_optimizer", "optimizer")
        definitions, body = self._factory()
        is_short = len(body) == 1 and "#" not in body[0] and not self.parts.rates
        inlined = is_short and not stays and [*map(module_of, calls)] == [module]
        bodies = {}
        for model, (call, settings) in self.callers.items():
            given, editor = self._arguments(call) or {}, model.editor
            passed = {x: self.context.editor(value).code(value) for x, value in given.items()}
            made = self._inlined(passed) if inlined else None
            inlined = made is not None
            prefix = (
                f"{editor.text(call.func.value)}." if isinstance(call.func, ast.Attribute) else ""
            )
            made = made or _call(prefix + factory, [passed[x] for x in self.for_optimizer])
            bodies[model] = [*map(editor.code, settings), f"return {made}"]
            code = _call(prefix + update, ["self.optimizer", *(passed[x] for x in self.for_update)])
            editor.replace(call, texts.indent_rest(code, editor.indentation(statement_of(call))))
        for alias in (x for x in uses if self._is_import_for(x, calls)):
            names = dict.fromkeys([*([helper.name] if stays else []), factory, update])
            self.context.editor(alias).replace(alias, ", ".join(names))
        if not inlined:
            definitions.append(
                self.editor.nested(f"def {_call(factory, self.for_optimizer)}", *body)
            )
        self._write_update(definitions, factory, update, stays)
        return bodies

    def _is_import_for(self, use: ast.AST, calls: list[ast.Call]) -> bool:
        names = (x.func for x in calls if isinstance(x.func, ast.Name))
        is_offered = module_of(use).path.stem == "__init__"
        return (
            isinstance(use, ast.alias)
            and any(use in bindings_of(x) for x in names)
            and not is_offered
        )

    def _name(self, wanted: str, part: str) -> str:
        own = f"{self.helper.name}_{part}"
        for name in itertools.chain([wanted, own], (f"{own}{n}" for n in itertools.count(2))):
            modules = self.project.mentioning(name)
            if name not in self.taken and not any(name in x.identifiers for x in modules):
                break
        self.taken.add(name)
        return name

    def _lines(self, statements: list[ast.stmt], others: list[ast.stmt]) -> list[str]:
        """With their comments and blank lines, unless `others` have those."""
        found, lines = list[str](), self.editor.module.lines
        for each in statements:
            above = self.editor.module.row(self.editor.comments_start(each)) - 1
            code = self.editor.code(each) if each in others else self.editor.block([each], True)
            found.append(code if lines[above].strip() or not found else f"\n{code}")
        return found

    def _factory(self) -> tuple[list[str], list[str]]:
        """The function for the rate if there is one, and the body of the optimizer's."""
        parts, editor, definitions, body = self.parts, self.editor, [], []
        if parts.rates:
            name, rate = self._name("learning_rate_at", "rate"), parts.rates[0]
            given = [x for x in parts.parameters if x in parts.schedule_reads]
            definitions.append(self._schedule(name, given))
            busy = parts.setting_reads.union(*map(parts.writes, parts.settings))
            is_free = isinstance(rate, ast.Name) and rate.id not in busy
            holder = identifier(rate) if is_free else free_name(rate, "schedule")
            for each in parts.rates:
                editor.replace(each, holder)
            kind = self.context.support(rate, "optimizers.Schedule")
            body.append(f"{holder} = {_call(kind, [name, *given])}")
        body += self._lines(parts.settings, [*parts.kept, *parts.schedule])
        if isinstance(parts.making, ast.If):
            return definitions, [*body, *self._lines([parts.making], []), f"return {self.variable}"]
        (made,) = parts.made
        if not parts.variable:
            return definitions, [*body, f"return {editor.code(made)}"]
        above, _, rest = editor.block([parts.making], True).partition(editor.code(parts.making))
        return definitions, [
            *body,
            f"{above}return {texts.parenthesized(editor.code(made), 0)}{rest}",
        ]

    def _schedule(self, name: str, given: list[str]) -> str:
        parts, editor = self.parts, self.editor
        statements = [x for x in parts.schedule if x is not parts.counting]
        if parts.counting:
            (step,) = parts.writes(parts.counting)
        else:
            step = free_name(parts.making, "global_step")
        for node in (x for each in [*statements, parts.rates[0]] for x in ast.walk(each)):
            if self.project.called(node) == STEP:
                editor.replace(node, step)
        result = f"return {texts.parenthesized(editor.code(parts.rates[0]), 0)}"
        lines = self._lines(statements, parts.kept)
        return editor.nested(f"def {_call(name, [step, *given])}", *lines, result)

    def _inlined(self, passed: dict[str, str]) -> str | None:
        """The call that makes the optimizer, with the caller's arguments for the parameters."""
        (made,), editor = self.parts.made, self.editor
        if any(
            isinstance(x, ast.Lambda | ast.comprehension | ast.JoinedStr) for x in ast.walk(made)
        ):
            return None
        (model,) = self.callers
        own = model.module.scopes[model.methods["minimize"]].bindings
        names = [x for x in ast.walk(made) if isinstance(x, ast.Name)]
        if any(x.id in own and x.id not in passed for x in names):
            return None
        for name in (x for x in names if x.id in passed):
            editor.replace(name, passed[name.id])
        return editor.code(made)

    def _write_update(self, definitions: list[str], factory: str, update: str, stays: bool) -> None:
        parts, editor, helper = self.parts, self.editor, self.helper
        if not parts.variable:
            editor.replace(parts.made[0], self.variable)
        for statement in [*parts.before, *([parts.making] if parts.variable else [])]:
            if statement not in parts.kept:
                editor.remove(statement, with_comments=True)
        if parts.rate_read:
            asked = f"{identifier(parts.rates[0])} = {self.variable}.{parts.attribute}"
            editor.insert_before(parts.rate_read, asked)
        start, end = editor.module.span(helper)[0], editor.module.span(helper.body[0])[0]
        old = editor.source[start : editor.source.rindex("\n", start, end)]
        header = _without_comments_below(old)
        notes = "".join(f"  {comment}" for _, comment in texts.comments(header))
        new = f"def {_call(update, [self.variable, *self.for_update])}:"
        if stays:
            made = _call(factory, self.for_optimizer)
            code = f"return {_call(update, [made, *self.for_update])}"
            definitions.append(f"{header}\n{editor.module.indent_unit}{code}")
        editor.replace_between(start, start + len(header), new + ("" if stays else notes))
        if definitions:
            editor.insert_before(helper, "\n\n\n".join([*definitions, ""])[:-1])


def _without_comments_below(header: str) -> str:
    lines = header.split("\n")
    while lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return "\n".join(lines)


def _call(function: str, arguments: list[str]) -> str:
    return f"{function}({', '.join(texts.parenthesized(x, texts.ARGUMENT) for x in arguments)})"


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(x, ast.Call) for x in ast.walk(node))


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)
