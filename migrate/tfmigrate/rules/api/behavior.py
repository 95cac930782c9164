"""Calls that chose between TF1's behaviour and TF2's, or seeded a graph."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule

SEED_CHANGED = Code(
    "TFM110",
    Severity.NOTE,
    "Seeded random values differ from TF1's",
    "With only a graph seed, TF1 derived each op's seed from its place in the graph. Runs are "
    "still repeatable, but draw other values than before.",
    "Nothing, unless results were pinned to one seed.",
    before="tf.set_random_seed(7)",
    after="tf.random.set_seed(7)",
)
SEED_REMOVED = Code(
    "TFM111",
    Severity.WARNING,
    "A seed that had no effect was removed",
    "An Estimator built a graph of its own, which a seed set outside its model and input "
    "functions never reached. Today the same call would seed every op, and change seeded shuffles.",
    "To make runs repeatable, call `keras.utils.set_random_seed` before the model is made.",
    before="tf.set_random_seed(7)\nestimator.train(input_fn)",
    after="model.fit(input_fn())",
)

_SWITCHES = [
    f"tf.{verb}_{what}"
    for verb in ("enable", "disable")
    for what in (
        *("v2_behavior", "eager_execution", "resource_variables"),
        *("control_flow_v2", "v2_tensorshape", "tensor_equality"),
    )
]
_SEEDS = ("tf.set_random_seed", "tf.random.set_random_seed")


def remove_statement(call: Site) -> str:
    """Remove the statement that is this call, and a guard that held nothing else."""
    statement = parent(call.node)
    if not isinstance(statement, ast.Expr):
        return "None"
    guard = parent(statement)
    if isinstance(guard, ast.If) and guard.body == [statement] and not guard.orelse:
        is_elif = call.editor.module.source(guard).startswith("elif")
        tests = [each for each in ast.walk(guard.test) if isinstance(each, ast.Call)]
        if not is_elif and all(map(call.project.called, tests)):
            statement = guard
    call.editor.defer(statement, lambda: call.editor.remove(statement))
    return call.text()


@calls(
    *_SWITCHES,
    "tf.contrib.eager.enable_eager_execution",
    signature="config=None, device_policy=None, execution_mode=None",
    any_version=True,
)
def behavior_switch(call: Call) -> str:
    return remove_statement(call)


@calls(*_SEEDS, signature="seed", any_version=True)
def set_random_seed(call: Call) -> str:
    if _missed_the_graph(call):
        call.report(SEED_REMOVED, "this seed never reached the Estimator's graph, so it is removed")
        return remove_statement(call)
    call.report(SEED_CHANGED, "this seed now gives other random values than it did")
    return call.rewrite(call.spell("tf.random.set_seed"))


@name_rule(*_SEEDS, any_version=True)
def seed_function(site: Site) -> str:
    return site.spell("tf.random.set_seed")


def _missed_the_graph(call: Call) -> bool:
    found, module = estimators(call.project), module_of(call.node)
    if call.in_model or function_of(call.node) in found.input_code:
        return False
    near = call.project.imported_by(module)
    own_graphs = call.project.calls_of(
        "tf.Session", "tf.InteractiveSession", "tf.Graph", "tf.enable_eager_execution"
    )
    fed = {function_of(each) for each in call.project.calls_of("keras_support.v1.FedModel")}
    if fed and not fed.isdisjoint(call.project.reach([function_of(call.node)]) | {module.tree}):
        return False  # It seeded the graph of a session.
    has_estimator = any(module_of(site) in near for site in found.sites)
    return has_estimator and not any(module_of(each) is module for each in own_graphs)
