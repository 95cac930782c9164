"""What an Estimator program asked of the default graph, which it no longer has or needs."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import function_of, module_of, parent, taker_of, uses_of
from tfmigrate.analysis.node_forms import assigned_name, method_name
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.engine.wrappers import dissolve_device_block
from tfmigrate.rules.estimator.strategies import NEW_STRATEGY


def _finds_state(node: ast.AST) -> bool:
    """Whether `node` is an argument with which an optimizer finds a variable of its own."""
    return method_name(taker_of(node)) == "_get_non_slot_variable"


@calls("tf.get_default_graph", signature="")
def graph_of_optimizer(call: Call) -> str | None:
    name = assigned_name(call.statement)
    uses: list[ast.AST] = [*uses_of(name, name.id)] if name else [call.node]
    return "None" if uses and all(map(_finds_state, uses)) else None


@calls("tf.reset_default_graph", signature="")
def reset(call: Call) -> None:
    """An Estimator built each run in a graph of its own."""
    code = module_of(call.node).code_in[function_of(call.node)]
    trains = estimators(call.project).are_near(call.node)
    sessions = any(call.project.called(node).endswith("Session") for node in code)
    if trains and not sessions and isinstance(parent(call.node), ast.Expr):
        call.editor.remove(call.statement)


@calls("builtins.isinstance", signature="value, kind")
def is_wrapped(call: Call) -> str | None:
    """No optimizer is wrapped for parameter servers any more."""
    kind = call.project.name_of(call.arguments.get("kind", call.node))
    return "False" if kind == "tf.train.SyncReplicasOptimizer" else None


@calls("tf.train.replica_device_setter", signature="*rest, **options")
def device_setter(call: Call) -> str | None:
    """Every worker holds every variable."""
    code = module_of(call.node).all(ast.Call)
    sessions = any(call.project.called(node).endswith(("Session", "Supervisor")) for node in code)
    if sessions or not estimators(call.project).sites:
        return None
    call.report(NEW_STRATEGY, "variables are no longer placed on parameter servers")
    dissolve_device_block(call)
    return call.literal("")
