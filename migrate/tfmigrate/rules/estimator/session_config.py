"""Removes the ConfigProto that an Estimator's RunConfig no longer takes."""

import ast

from tfmigrate.analysis.modules import contains, parent, reaching, statement_of, uses_of
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.run_config import DEVICE_SETTINGS

_OPTIONS = (
    *("tf.ConfigProto", "tf.GPUOptions", "tf.GraphOptions", "tf.OptimizerOptions"),
    *("tf.RunOptions", "tf.RunMetadata"),
)


@project_rule
def unused_session_configs(context: Context) -> None:
    gone: list[ast.stmt] = []
    # From the end, since options are made before the config that holds them.
    for call in sorted(context.project.calls_of(*_OPTIONS), key=lambda x: -x.lineno):
        statement = statement_of(call)
        if isinstance(statement, ast.Return) and statement.value is call:
            context.report(DEVICE_SETTINGS, call, "this ConfigProto no longer has an effect")
            context.editor(call).wrap(call, "None")
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        if not isinstance(target, ast.Name) or parent(call) is not statement:
            continue
        reads = [x for x in uses_of(target, target.id) if target in reaching(x)]
        uses = [x for x in reads if not any(contains(s, x) for s in gone)]
        if all(map(_only_sets_option, uses)):
            for each in dict.fromkeys([statement, *map(statement_of, uses)]):
                gone.append(each)
                if isinstance(each, ast.Return):
                    context.editor(each).replace_statement(each, "return None")
                else:
                    context.editor(each).remove(each)


def _only_sets_option(use: ast.Name) -> bool:
    statement = statement_of(use)
    if isinstance(statement, ast.Return):
        return statement.value is use
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        target = statement.value.func
    return target is not use and _owner(target) is use


def _owner(member: ast.expr | None) -> ast.expr | None:
    """The `a` of `a.b[c].d`. In `Trainer(config).run`, the config is only an argument."""
    while isinstance(member, ast.Attribute | ast.Subscript):
        member = member.value
    return member
