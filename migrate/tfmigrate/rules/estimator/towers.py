"""`replicate_model_fn` split each batch over the GPUs, as the strategy now does."""

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import module_of
from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls
from tfmigrate.engine.wrappers import unwrapped
from tfmigrate.rules.estimator.strategies import NEW_STRATEGY

_MODULE = "tf.contrib.estimator"


@calls(f"{_MODULE}.replicate_model_fn", signature="model_fn, loss_reduction=None, devices=None")
def replicate_model_fn(call: Call) -> str:
    if call.get("loss_reduction").endswith(".NONE"):
        raise Unsupported("replicate_model_fn is given a reduction that it did not accept")
    for site in estimators(call.project).sites:
        if module_of(call.node) in call.project.imported_by(module_of(site)):
            call.context.run.towered.add(module_of(site).path)
    call.report(
        NEW_STRATEGY, "the strategy takes over from replicate_model_fn; the batch stays global"
    )
    return unwrapped(call, "model_fn")


@calls(f"{_MODULE}.TowerOptimizer", signature="optimizer_or_optimizer_fn")
def tower_optimizer(call: Call) -> str:
    given = "optimizer_or_optimizer_fn"
    if call.project.functions(call.require(given)):
        return f"{call.operand(given)}()"
    return unwrapped(call, given)
