"""Calls that chose between TF1's behaviour and TF2's, or seeded a graph."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import function_of, is_elif, module_of, parent
from tfmigrate.analysis.statements import lone_guard
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import equivalents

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


@calls(
    *_SWITCHES,
    "tf.contrib.eager.enable_eager_execution",
    signature="config=None, device_policy=None, execution_mode=None",
    any_version=True,
)
def remove_statement(call: Site) -> str:
    """Remove the statement that is this call, and a guard that held nothing else."""
    if (guard := lone_guard(call.statement)) and not is_elif(guard):
        tests = [each for each in ast.walk(guard.test) if isinstance(each, ast.Call)]
        if isinstance(parent(call.node), ast.Expr) and all(map(call.project.called, tests)):
            call.editor.remove_later(guard)
            return call.text()
    return call.drop()


@calls(*_SEEDS, signature="seed", any_version=True)
def set_random_seed(call: Call) -> str:
    if _missed_the_graph(call):
        call.report(SEED_REMOVED, "this seed never reached the Estimator's graph, so it is removed")
        return remove_statement(call)
    call.report(SEED_CHANGED, "this seed now gives other random values than it did")
    return call.rewrite(call.spell("tf.random.set_seed"))


equivalents(dict.fromkeys(_SEEDS, "tf.random.set_seed"), any_version=True)


def _missed_the_graph(call: Call) -> bool:
    found, module = estimators(call.project), module_of(call.node)
    if call.in_model or function_of(call.node) in found.input_code:
        return False
    own_graphs = call.project.calls_of(
        "tf.Session", "tf.InteractiveSession", "tf.Graph", "tf.enable_eager_execution"
    )
    fed = {function_of(each) for each in call.project.calls_of("keras_support.v1.FedModel")}
    if fed and not fed.isdisjoint(call.project.reach([function_of(call.node)]) | {module.tree}):
        return False  # It seeded the graph of a session.
    return found.are_near(call.node) and not any(module_of(each) is module for each in own_graphs)
