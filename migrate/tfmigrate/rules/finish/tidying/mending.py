"""Runs the same searches on the user's text and on ours, and mends what only ours has."""

import ast

from tfmigrate.analysis.modules import Module, module_of, scope_of
from tfmigrate.analysis.names import Names, Variable
from tfmigrate.base.findings import Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.finish.tidying import branches, values
from tfmigrate.rules.finish.tidying.blemishes import Blemish

_SEARCHES = (
    branches.settled_expressions,
    branches.negated_comparisons,
    branches.needless_branches,
    branches.needless_fallbacks,
    branches.idle_contexts,
    branches.needless_passes,
    values.unread_variables,
    values.unread_containers,
    values.unread_series,
    values.idle_statements,
    values.copying_comprehensions,
    values.variables_only_returned,
    values.lambdas_called_at_once,
    values.lambdas_that_only_call,
)


def _blemishes(names: Names, module: Module) -> list[Blemish]:
    return [each for search in _SEARCHES for each in search(names, module)]


def _marks(module: Module, blemish: Blemish) -> set[tuple[str, str | int]]:
    """A conversion may move a piece of code, or reword it. It is known again after either."""
    marks: set[tuple[str, str | int]] = {(blemish.kind, blemish.subject)}
    is_variable = blemish.kind == values.UNREAD
    return marks if is_variable else marks | {(blemish.kind, module.origin(blemish.node))}


@project_rule
def note_the_users_own(context: Context) -> None:
    for module in context.modules:
        found = _blemishes(context.project.names, module)
        context.run.own_blemishes[module.path] = frozenset(
            x for y in found for x in _marks(module, y)
        )


@project_rule
def mend_ours(context: Context) -> None:
    run = context.run
    work = {(each.path, each.line) for each in run.findings if each.severity is Severity.ERROR}
    for module in (each for each in context.modules if each.path in run.edited):
        found = context.project.names.kept(_blemishes, module)
        ours = [x for x in found if run.own_blemishes[module.path].isdisjoint(_marks(module, x))]
        editor, done = context.editor(module.tree), -1
        # From the top, and no line twice: the pass comes again for what is inside or beside.
        for blemish in sorted(ours, key=lambda each: each.node.lineno):
            first, last = blemish.node.lineno, (blemish.last or blemish.node).end_lineno
            has_work = any((module.path, x) in work for x in module.origins[first - 1 : last])
            if first <= done or _may_be_read(context, blemish):
                continue
            if blemish.kind == branches.JOINED and _is_untouched(context, blemish.node):
                continue
            if has_work and blemish.kind != "context":
                continue
            before = len(editor.edits)
            blemish.mend(editor)
            done = last if len(editor.edits) > before else done


def _is_untouched(context: Context, statement: ast.stmt) -> bool:
    """Such lines keep their bytes, unless they are dead."""
    module, head = module_of(statement), getattr(statement, "test", statement)
    old, rows = (
        context.run.originals[module.path].lines,
        range(head.lineno - 1, head.end_lineno or 0),
    )
    return all(old[module.origins[row] - 1] == module.lines[row] for row in rows)


def _may_be_read(context: Context, blemish: Blemish) -> bool:
    """A library's variables are there for code that we may not see."""
    scope = scope_of(blemish.node)
    if blemish.kind != values.UNREAD or not isinstance(scope.node, ast.Module):
        return False
    if (
        isinstance(blemish.node, ast.FunctionDef)
        or scope.module not in context.project.entry_points
    ):
        return True
    references = context.project.references(Variable(scope, blemish.subject))
    return any(module_of(each) is not scope.module for each in references)
