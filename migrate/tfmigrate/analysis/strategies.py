"""How a program was distributed before its conversion."""

import ast

from tfmigrate.analysis.node_forms import argument
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.signatures import is_none

SYNCHRONOUS_STRATEGIES = (
    "MirroredStrategy",
    "CollectiveAllReduceStrategy",
    "CentralStorageStrategy",
)
OTHER_STRATEGIES = ("ParameterServerStrategy", "OneDeviceStrategy")


def possible_values(project: Project, config: ast.expr | None, *names: str) -> list[ast.expr]:
    """Every value that these arguments have in a config that may reach `config`."""

    def makers(node: ast.expr | None) -> list[ast.Call]:
        return [made.node for made in project.made(node)]

    calls = reachable(makers(config), lambda call: makers(getattr(call.func, "value", None)))
    return [k.value for x in calls for k in x.keywords if k.arg in names and not is_none(k.value)]


def strategy_arguments(project: Project, config: ast.expr | None) -> list[ast.expr]:
    return possible_values(project, config, "train_distribute", "experimental_distribute")


def config_of(site: ast.Call) -> ast.expr | None:
    return argument(site, 2, "config")


def had_synchronous_strategy(project: Project, site: ast.Call) -> bool:
    given = strategy_arguments(project, config_of(site))
    kinds = [made.name for node in given for made in project.made(node)]
    return bool(given) and (not kinds or not all(kind.endswith(OTHER_STRATEGIES) for kind in kinds))


def had_horovod(project: Project, site: ast.Call) -> bool:
    return project.calls_near(site, "horovod.tensorflow.DistributedOptimizer")
