"""The strategy takes over, with the arithmetic that the program had."""

import functools

from tfmigrate.analysis.estimators import RUN_CONFIG, estimators
from tfmigrate.analysis.modules import Module, module_of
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
from tfmigrate.engine.context import Call, Context

NEW_STRATEGY = Code(
    "TFM501",
    Severity.WARNING,
    "Another strategy takes over",
    "MultiWorkerMirroredStrategy replaces the program's own. It has a replica on every visible GPU "
    "of every worker, and all of them update together.",
    "Choose GPUs with CUDA_VISIBLE_DEVICES. Remove ps tasks from the cluster. If updates were "
    "asynchronous, review the learning rate and the number of steps.",
)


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
            context.editor(call).replace(call, context.strategy(call))
