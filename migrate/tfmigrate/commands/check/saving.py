"""A concrete function that is traced under a strategy, and then saved."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import code_of, function_of, module_of
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program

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
_MOST_FUNCTIONS = 40  # Past this, the calls of all of a library's models have been merged.
_UNSAVEABLE = {
    *("assign", "assign_add", "assign_sub", "scatter_add", "scatter_update", "update_state"),
    *("result", "apply_gradients", "minimize", "all_reduce"),
}


def saved_concrete_function(program: Program) -> Iterator[Fault]:
    traces = program.named_calls("get_concrete_function") if program.scopes else []
    saved = _saved_values(program) if traces else set()
    for call in traces:
        if call not in saved or not (function := receiver(call)):
            continue
        traced = program.called_from(program.callees(function))
        if len(traced) > _MOST_FUNCTIONS:
            traced = program.callees(function)
        runs = (run for run in program.runs if function_of(run) in traced)
        on_replicas = program.called_from(x for run in runs for x in program.functions_run_by(run))
        if any(_is_unsaveable(program, node, call) for node in code_of([*traced, *on_replicas])):
            message = f"{quoted(function)} is traced with distributed variables, so saving fails."
            yield fault(CONCRETE_FUNCTION, call, message)
        elif call in program.scoped:
            message = f"Saving fails if {quoted(function)} ever updates a variable."
            yield fault(CONCRETE_FUNCTION, call, message, Severity.NOTE)


def _saved_values(program: Program) -> set[ast.AST]:
    """Signatures, and whatever is stored in an object near a save, which may be the saved one."""
    saves = program.calls_of("tf.saved_model.save")
    given = [argument(save, 2, "signatures") for save in saves]
    given += (argument(x, None, "signatures") for x in program.named_calls("save", "save_model"))
    given += (argument(x, 1, "fn") for x in program.named_calls("add_endpoint"))
    for module in {each for save in saves for each in program.imported_by(module_of(save))}:
        stores = (x for x in module.all(ast.Assign) if not isinstance(x.targets[0], ast.Name))
        given += (store.value for store in stores)
    steps = (step for value in given for step in program.trail(value))
    parts = [part for step in steps for part in own_nodes(step)]
    return {step for part in parts for step in program.trail(part)}


def _is_unsaveable(program: Program, node: ast.AST, trace: ast.Call) -> bool:
    """Whether it updates a distributed variable, or reads one that is combined on reading."""
    is_update = last_name(node) in _UNSAVEABLE
    read = node if isinstance(node, ast.Name | ast.Attribute) else None
    used = receiver(node) if is_update else read
    makers = [x for x in program.makers(used) if isinstance(x.node, ast.Call)] if used else []
    if not makers:
        return bool(is_update and used and trace in program.surely_scoped)
    return all(
        program.surely_scoped.holds(maker)
        and (is_update or _is_combined_on_reading(program, maker.node))
        for maker in makers
    )


def _is_combined_on_reading(program: Program, made: ast.AST) -> bool:
    text = ast.unparse(made)
    return program.is_a(made, "metrics") or ("ON_READ" in text and "ONLY_FIRST_REPLICA" not in text)
