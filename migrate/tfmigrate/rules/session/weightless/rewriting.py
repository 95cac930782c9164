"""Takes the sessions out of code that has no weights: `sess.run(f(x))` becomes `f(x).numpy()`."""

import ast
import functools
import re
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.modules import (
    function_of,
    module_of,
    parent,
    position,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, identifier, keyword_value, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.analysis.signatures import bind
from tfmigrate.analysis.tensors import is_tensor
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import SETTINGS_DROPPED
from tfmigrate.rules.session.weightless.choice import Choice
from tfmigrate.rules.session.weightless.drivers import Driver
from tfmigrate.rules.session.weightless.plain_code import WEIGHTS
from tfmigrate.rules.session.weightless.recomputed import INPUT, Function, Run

MODEL_KEPT = Code(
    "TFM830",
    Severity.NOTE,
    "A session with no weights in sight still gets a model",
    "Such a session is removed where its ops are known to give the same when they run at once. "
    "The finding says what prevented that here.",
    "Nothing. For plainer code, compute the values directly and call `.numpy()` on them.",
    before="print(tf.Session().run(tf.random_uniform([], seed=1)))",
)

_SPARSE = re.compile(r"[sS]parse(?!_softmax|_to_dense)|string_split|ctc_")
_SPEC = ("shape", "dtype")


@project_rule
def weightless_sessions(context: Context) -> None:
    program = program_of(context.project)
    if not program.openings:
        return
    choice = Choice(program, context.run.writable)
    for opening in program.openings:
        obstacle = choice.obstacles.get(function_of(opening))
        if obstacle and obstacle.cause != WEIGHTS:
            module = module_of(obstacle.node)
            where = f"line {module.origin(obstacle.node)}"
            where += "" if module is module_of(opening) else f" of {module.path}"
            context.report(
                MODEL_KEPT, opening, f"this gets a model, since {obstacle.cause} ({where})"
            )
    rewriter = _Rewriter(context, choice)
    for driver in choice.drivers:
        rewriter.rewrite(driver)


class _Rewriter:
    def __init__(self, context: Context, choice: Choice) -> None:
        self.context, self.project = context, context.project
        self._names: set[tuple[ast.AST, str]] = set()
        self._called = set(map(self.project.called, choice.code))

    def rewrite(self, driver: Driver) -> None:
        context, called = self.context, dict[Run, tuple[str, Function]]()
        for function in driver.functions:
            name = self._name_for(function.runs[0].fetches)
            called |= dict.fromkeys(function.runs, (name, function))
            self._define(function, name)
        for run in driver.runs:
            edit = functools.partial(self._replace_run, run, called.get(run))
            context.editor(run.call).defer(run.call, edit)
        for opening in (each for each in driver.openings if keyword_value(each, "config")):
            context.report(SETTINGS_DROPPED, opening, "this session's config has no effect now")
        for statement in driver.removed:
            context.editor(statement).remove(statement)
        # The last passes dissolve such blocks, once nothing else edits their insides.
        for item in dict.fromkeys(driver.entered):
            span, empty = module_of(item).span, context.spell(item, "contextlib.nullcontext")
            whole = span(item.context_expr)[0], span(item.optional_vars or item.context_expr)[1]
            context.editor(item).replace_between(*whole, f"{empty}()")

    def _name_for(self, fetches: ast.expr) -> str:
        words = [identifier(each) for each in getattr(fetches, "elts", [fetches])]
        wanted = "_and_".join(words) if all(words) and len(words) < 3 else "outputs"
        name = free_name(fetches, f"compute_{wanted}")
        while (function_of(fetches), name) in self._names:
            name = free_name(fetches, f"{name}_again")
        self._names.add((function_of(fetches), name))
        return name

    def _define(self, function: Function, name: str) -> None:
        statements = sorted([*function.inputs, *function.body], key=position)
        editor, fetches = self.context.editor(statements[0]), function.runs[0].fetches
        for statement in statements:
            editor.break_line(statement)
        body = [editor.block([each], whole_lines=True) for each in function.body]
        result = texts.parenthesized(editor.code(fetches), 0)
        returned = re.compile(rf"^{re.escape(result)} *= *", re.MULTILINE)
        if body and getattr(assigned_name(function.body[-1]), "id", None) == result:
            body[-1] = returned.sub("return ", body[-1], 1)
        else:
            body.append(f"return {result}")
        inputs = ", ".join(ast.unparse(each.targets[0]) for each in function.inputs)
        code = editor.nested(f"def {name}({inputs})", *body)
        if function.inputs:
            # A signature converts and checks the arguments, as a feed did.
            specs = ", ".join(self._spec(each.value) for each in function.inputs)
            decorator = self.context.spell(fetches, "tf.function")
            code = f"@{decorator}(input_signature=[{specs}])\n{code}"
        fresh = [each for each in function.inputs if each not in editor.removed]
        lines = (line for each in fresh for line in editor.block([each]).split("\n"))
        comments = "".join(f"{line}\n" for line in lines if line.startswith("#"))
        last = statements[-1]
        gap = 2 if isinstance(function_of(last), ast.Module) else 1
        following = editor.module.lines[last.end_lineno or 0 :][:gap]
        blank = next((index for index, line in enumerate(following) if line.strip()), gap)
        editor.insert_after(last, "\n" * gap + comments + code + "\n" * (gap - blank))
        for statement in statements:
            editor.remove(statement, with_comments=True)

    def _spec(self, placeholder: Any) -> str:
        given = bind(placeholder, INPUT)
        shape, dtype = (self.context.text(given[x]) if x in given else "None" for x in _SPEC)
        return f"{self.context.spell(placeholder, 'tf.TensorSpec')}({shape}, {dtype})"

    def _replace_run(self, run: Run, called: tuple[str, Function] | None) -> None:
        editor, call = self.context.editor(run.call), run.call
        value = editor.text(run.fetches)
        if called is not None:
            fed = (self._fed(called[1], identifier(key), x) for key, x in run.feed.items())
            value = f"{called[0]}({', '.join(fed)})"
        if method_name(call) == "evaluate":  # A test case still has it.
            editor.replace(run.fetches, value)
        elif self._is_dense(run) and not _enters_arithmetic(self.project, call):
            editor.replace(call, f"{texts.parenthesized(value)}.numpy()")
        else:
            editor.replace(call, f"{self.context.support(call, 'v1.to_numpy')}({_argument(value)})")

    def _fed(self, function: Function, name: str, value: ast.expr) -> str:
        """A feed also made integers of floats. A signature does so only for an array."""
        made: Any = next(x.value for x in function.inputs if identifier(x.targets[0]) == name)
        dtype, text = ast.unparse(bind(made, INPUT)["dtype"]), _argument(self.context.text(value))
        is_whole = re.fullmatch(r"[][\d, -]+", text) and re.search(r"\bint(16|32|64)", dtype)
        is_array = self.project.called(value).startswith("numpy.")
        if is_whole or is_array or re.search(r"\b(float\d*|double|string)\W?$", dtype):
            return f"{name}={text}"
        return f"{name}={self.context.spell(value, 'numpy.asarray')}({text})"

    def _is_dense(self, run: Run) -> bool:
        if any(map(_SPARSE.search, self._called)):
            return False
        values = self.project.values_of(run.fetches)
        is_known = bool(values) and all(is_tensor(self.project, each) for each in values)
        is_known = is_known or is_tensor(self.project, run.fetches)
        return is_known or (method_name(run.call) == "eval" and "tf.cond" not in self._called)


def _argument(text: str) -> str:
    return texts.parenthesized(text, texts.ARGUMENT)


def _enters_arithmetic(project: Project, result: ast.AST) -> bool:
    """A plain float32 would no longer give a float64 there, and a running sum would lose digits."""

    def next_places(node: ast.AST) -> Iterator[ast.AST]:
        above = parent(node)
        if target := assigned_name(above):
            yield from uses_of(target, target.id)
        elif isinstance(above, ast.Return):
            yield from project.callers(function_of(node))

    def is_operand(node: ast.AST) -> bool:
        above = parent(node)
        is_format = isinstance(getattr(getattr(above, "left", None), "value", None), str)
        return isinstance(above, ast.BinOp | ast.AugAssign) and not is_format

    return any(map(is_operand, reachable([result], next_places)))
