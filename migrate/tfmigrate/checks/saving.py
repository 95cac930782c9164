"""A concrete function that is traced under a strategy, and then saved."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import function_of, module_of
from tfmigrate.analysis.project import own_nodes
from tfmigrate.checks.origins import argument, last_name, trail
from tfmigrate.checks.program import Fault, Program, code_of
from tfmigrate.findings import Code, Severity, quoted

CONCRETE_FUNCTION = Code(
    "TFM916",
    Severity.ERROR,
    "A concrete function is traced under a strategy and then saved",
    "Saving traces functions again without the strategy, which a concrete function does not allow. "
    "One that updates a distributed variable, or reads a metric, cannot be saved.",
    "Save the `tf.function` itself, with an `input_signature`.",
    before="tf.saved_model.save(model, path, serve.get_concrete_function(spec))",
    after="tf.saved_model.save(model, path, tf.function(serve, input_signature=[spec]))",
)
_UNSAVEABLE = {
    *("assign", "assign_add", "assign_sub", "scatter_add", "scatter_update", "update_state"),
    *("result", "apply_gradients", "minimize", "all_reduce"),
}


def saved_concrete_function(program: Program) -> Iterator[Fault]:
    project = program.project
    saves = project.calls_of("tf.saved_model.save")
    given = [x for save in saves if (x := argument(save, 2, "signatures"))]
    for module in {module_of(save) for save in saves}:
        assignments = module.all(ast.Assign)
        given += (x.value for x in assignments if isinstance(x.targets[0], ast.Attribute))
    parts = [x for value in given for step in trail(project, value) for x in own_nodes(step)]
    saved = {step for part in parts for step in trail(project, part)}
    for call, method in project.method_calls("get_concrete_function"):
        if call not in saved:
            continue
        traced = program.called_from(program.callees(method.value))
        runs = (run for run in program.runs if function_of(run) in traced)
        on_replicas = program.called_from(x for run in runs for x in program.functions_run_by(run))
        code = code_of([*traced, *on_replicas])
        near = project.imported_by(module_of(call))
        is_distributed = any(module_of(block) in near for block in program.scopes)
        if is_distributed and any(map(_is_unsaveable, code)):
            message = (
                f"{quoted(method.value)} is traced with distributed variables, so saving fails."
            )
            yield Fault(CONCRETE_FUNCTION, call, message)
        elif program.in_scope(call):
            message = f"Saving fails if {quoted(method.value)} ever updates a variable."
            yield Fault(CONCRETE_FUNCTION, call, message, Severity.NOTE)


def _is_unsaveable(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _UNSAVEABLE
