"""How a program was distributed before its conversion."""

import ast

from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none

SYNCHRONOUS_STRATEGIES = (
    "MirroredStrategy",
    "CollectiveAllReduceStrategy",
    "CentralStorageStrategy",
)
OTHER_STRATEGIES = ("ParameterServerStrategy", "OneDeviceStrategy")


def possible_values(project: Project, config: ast.expr | None, *names: str) -> list[ast.expr]:
    """Every value that these arguments have in a config that may reach `config`."""
    found = []
    pending, seen = [made.node for made in project.made(config)], set()
    while pending:
        call = pending.pop()
        if call not in seen:
            seen.add(call)
            found += [k.value for k in call.keywords if k.arg in names and not is_none(k.value)]
            pending += [made.node for made in project.made(getattr(call.func, "value", None))]
    return found


def strategy_arguments(project: Project, config: ast.expr | None) -> list[ast.expr]:
    return possible_values(project, config, "train_distribute", "experimental_distribute")


def config_of(site: ast.Call) -> ast.expr | None:
    named = next((each.value for each in site.keywords if each.arg == "config"), None)
    return named or (site.args[2] if len(site.args) > 2 else None)


def had_synchronous_strategy(project: Project, site: ast.Call) -> bool:
    given = strategy_arguments(project, config_of(site))
    kinds = [made.name for node in given for made in project.made(node)]
    return bool(given) and (not kinds or not all(kind.endswith(OTHER_STRATEGIES) for kind in kinds))


def had_horovod(project: Project, site: ast.Call) -> bool:
    near = project.imported_by(module_of(site))
    wrappers = project.calls_of("horovod.tensorflow.DistributedOptimizer")
    return any(module_of(call) in near for call in wrappers)
