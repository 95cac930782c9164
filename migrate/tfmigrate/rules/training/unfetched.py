"""TF1 ran only the updates that the train op led to. A traced step would run them all."""

import ast
import re

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, contains, function_of, parent, uses_of
from tfmigrate.context import Context, Site
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import Phase, project_rule
from tfmigrate.rules.training import assignments

NEVER_RAN = Code(
    "TFM302",
    Severity.WARNING,
    "An update that never ran was removed",
    "Nothing used the op, so TF1 never ran it. In a traced step it would change the weights.",
    "If it was meant to run, put it back and make the train op depend on it.",
    before="tf.assign(kernel, tf.clip_by_value(kernel, -1, 1))",
    after="",
)
SOMETIMES_RAN = Code(
    "TFM303",
    Severity.ERROR,
    "An update is made always, but was used only sometimes",
    "TF1 ran the op only where a condition chose it. A traced step runs every update that it makes.",
    "Make the update inside the branch that uses it, then remove the TODO.",
    before="slow, fast = a.minimize(loss), b.minimize(loss)\nop = fast if warm else slow",
    after="op = b.minimize(loss) if warm else a.minimize(loss)",
)

_ABOUT_MODE = re.compile(r"mode|train|eval|predict|infer", re.I)


def _updates(context: Context, call: ast.Call) -> bool:
    if context.project.called(call) in assignments.FUNCTIONS:
        return not any(keyword.arg == "name" for keyword in call.keywords)  # A hook may name it.
    trains = isinstance(call.func, ast.Attribute) and call.func.attr == "minimize"
    if trains and not context.project.name_of(call.func):
        return True
    return assignments.method_arguments(Site(context, call)) is not None


def _built_a_graph(context: Context, function: ast.AST) -> bool:
    """Keras layers and `tf.function` ran their updates unasked."""
    for each in (function, *ancestors(function)):
        if isinstance(each, ast.ClassDef):
            if any("keras" in base for base in context.project.outside_bases(each)):
                return False
        elif any(context.project.name_of(getattr(x, "func", x)) == "tf.function"
                 for x in getattr(each, "decorator_list", ())):  # fmt: skip
            return False
    return True


def _choice(use: ast.Name, made: ast.stmt) -> ast.If | ast.IfExp | None:
    """A condition, other than the mode, under which `use` stands and `made` does not."""
    for each in ancestors(use):
        if contains(each, made):
            break
        if isinstance(each, ast.If | ast.IfExp) and not _ABOUT_MODE.search(ast.unparse(each.test)):
            return each
    return None


def _in_both_branches(choice: ast.If | ast.IfExp, uses: list[ast.Name]) -> bool:
    branches = [x if isinstance(x, list) else [x] for x in (choice.body, choice.orelse)]
    return all(any(contains(part, use) for part in parts for use in uses) for parts in branches)


@project_rule(Phase.PREPARE + 20)
def unfetched_updates(context: Context) -> None:
    if not context.project.calls_of("tf.estimator.EstimatorSpec"):
        return
    model_code = estimators(context.project).model_code
    for module in context.modules:
        for call in module.all(ast.Call):
            statement = parent(call)
            if not isinstance(statement, ast.Expr | ast.Assign) or not _updates(context, call):
                continue
            if function_of(call) in model_code and _built_a_graph(context, function_of(call)):
                _check(context, statement)


def _check(context: Context, statement: ast.Expr | ast.Assign) -> None:
    uses: list[ast.Name] = []
    for target in getattr(statement, "targets", ()):
        if not isinstance(target, ast.Name):
            return
        uses += uses_of(target, target.id)
    if not uses:
        context.report(NEVER_RAN, statement, "nothing used this update, so it was removed")
        context.editor(statement).remove(statement)
        return
    choices = [_choice(use, statement) for use in uses]
    if all(choice and not _in_both_branches(choice, uses) for choice in choices):
        message = f"`{uses[0].id}` would now run even where the condition does not choose it"
        context.report(SOMETIMES_RAN, statement, message)
