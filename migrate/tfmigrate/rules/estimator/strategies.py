"""The strategy takes over, with the arithmetic that the program had."""

import ast
import functools

from tfmigrate.analysis.estimators import RUN_CONFIG, estimators
from tfmigrate.analysis.modules import Module, function_of, module_of, statement_of
from tfmigrate.analysis.node_forms import argument
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.strategies import (
    OTHER_STRATEGIES,
    SYNCHRONOUS_STRATEGIES,
    config_of,
    had_horovod,
    had_synchronous_strategy,
    strategy_arguments,
)
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Context, constant

NEW_STRATEGY = Code(
    "TFM501",
    Severity.WARNING,
    "Another strategy takes over",
    "MultiWorkerMirroredStrategy replaces the program's own. It has a replica on every visible GPU "
    "of every worker, and all of them update together.",
    "Choose GPUs with CUDA_VISIBLE_DEVICES. Remove ps tasks from the cluster. If updates were "
    "asynchronous, review the learning rate and the number of steps.",
)


_COMMUNICATION = ("communication", "communication_options", "cross_device_ops", "cross_tower_ops")
_COMMUNICATION_AT = {
    "experimental.MultiWorkerMirroredStrategy": 0,
    "tf.distribute.MultiWorkerMirroredStrategy": 1,
    "tf.distribute.MirroredStrategy": 1,
    "CollectiveAllReduceStrategy": 1,
}


def replica_math(call: Call) -> str:
    if had_horovod(call.project, call.node):
        return "horovod"
    return "mirrored" if had_synchronous_strategy(call.project, call.node) else "global"


def stays_local(call: Call) -> bool:
    """Whether an Estimator ran in one process, beside others that were distributed."""
    project = call.project
    if strategy_arguments(project, config_of(call.node)):
        return False
    return not _distributing(project).isdisjoint(project.imported_by(module_of(call.node)))


@functools.lru_cache(maxsize=1)
def _distributing(project: Project) -> set[Module]:
    sites = estimators(project).sites
    return {module_of(site) for site in sites if strategy_arguments(project, config_of(site))}


def replace_strategies(context: Context) -> None:
    """Every strategy that reaches a RunConfig becomes the process's one."""
    project = context.project
    configs = project.calls_of(RUN_CONFIG) + [call for call, _ in project.method_calls("replace")]
    given = [
        keyword.value
        for config in configs
        for keyword in config.keywords
        if (keyword.arg or "").endswith("_distribute") and not is_none(keyword.value)
    ]
    for call in dict.fromkeys(made.node for node in given for made in project.made(node)):
        name = project.called(call)
        if name.endswith((*SYNCHRONOUS_STRATEGIES, *OTHER_STRATEGIES)):
            if "MultiWorker" not in name:
                context.report(NEW_STRATEGY, call, f"{name} is replaced")
            context.run.mechanical[name] += 1
            _keep_communication(context, call, name)
            context.editor(call).replace(call, context.strategy(call))


def _keep_communication(context: Context, call: ast.Call, name: str) -> None:
    """A statement of its own, since the strategy may be made before its options are known."""
    options = _communication(context, call, name)
    if options and not isinstance(function_of(call), ast.Lambda):
        setting = f"{context.support(call, 'distribute.set_communication')}({options})"
        context.editor(call).insert_before(statement_of(call), setting)


def _communication(context: Context, call: ast.Call, name: str) -> str:
    position = next((at for ending, at in _COMMUNICATION_AT.items() if name.endswith(ending)), None)
    given = argument(call, position, *_COMMUNICATION)
    if given is None or is_none(given):
        return ""
    old = [x for x in context.project.made(given) if x.name.startswith("tf.contrib.")]
    if not old:
        return context.editor(call).code(given)
    algorithm = argument(old[0].node, 0, "all_reduce_alg")
    by_nccl = ".AllReduce" in old[0].name and (algorithm is None or constant(algorithm) == "nccl")
    return "" if by_nccl else context.literal(call, "RING")
