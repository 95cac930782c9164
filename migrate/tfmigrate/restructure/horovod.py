"""Horovod's part in an Estimator program is played by the strategy."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, followed, parent, statement_of, uses_of
from tfmigrate.analysis.signatures import is_none
from tfmigrate.context import Call, Site, Unsupported, constant
from tfmigrate.registry import Phase, calls, node_rule
from tfmigrate.restructure.strategies import NEW_STRATEGY

_HVD = "horovod.tensorflow"
_PHASE = Phase.RESTRUCTURE + 5


def _converts(site: Site) -> bool:
    """Horovod code that trains no Estimator is left alone."""
    return any(
        name.startswith("tf.") and "stimator" in name for name in site.context.run.mechanical
    )


@node_rule(ast.IfExp, phase=Phase.PREPARE + 1)
def directory_of_rank_zero(site: Site) -> str | None:
    """Every worker now restores from the directory, though only the chief writes to it."""
    test = site.node.test
    on_first = isinstance(test, ast.Compare) and site.project.called(test.left) == f"{_HVD}.rank"
    if not on_first or not estimators(site.project).sites or constant(test.comparators[0]) != 0:
        return None
    own, others = site.node.body, site.node.orelse
    own, others = (own, others) if isinstance(test.ops[0], ast.Eq) else (others, own)
    named = ast.unparse(parent(site.node)).partition("=")[0]
    return site.text(own) if is_none(others) and ("dir" in named or "path" in named) else None


@calls(f"{_HVD}.init", f"{_HVD}.shutdown", signature="*rest, **options", phase=_PHASE)
def start_and_end(call: Call) -> None:
    if _converts(call) and isinstance(parent(call.node), ast.Expr):
        if call.name.endswith("init"):
            call.report(
                NEW_STRATEGY, "Horovod is replaced: start one process per machine, with TF_CONFIG"
            )
        call.editor.remove(call.statement)


@calls(f"{_HVD}.size", signature="", phase=_PHASE)
def size(call: Call) -> str | None:
    if not _converts(call):
        return None
    # One process had one GPU, and may now have several.
    sharding = any(
        isinstance(each, ast.Slice) or getattr(getattr(each, "func", 0), "attr", "") == "shard"
        for each in list(ancestors(call.node))[:2]
    )
    if sharding:
        return f"{call.support('cluster.current_task')}().num_workers"
    return f"{call.support('cluster.multi_worker_strategy')}().num_replicas_in_sync"


@calls(f"{_HVD}.rank", signature="", phase=_PHASE)
def rank(call: Call) -> str | None:
    return f"{call.support('cluster.current_task')}().worker_index" if _converts(call) else None


@calls(f"{_HVD}.local_rank", signature="", phase=_PHASE)
def local_rank(call: Call) -> str | None:
    return "0" if _converts(call) else None


@calls(f"{_HVD}.DistributedOptimizer", signature="optimizer, *rest, **options", phase=_PHASE)
def distributed_optimizer(call: Call) -> str | None:
    if not _converts(call):
        return None
    if call.constant("backward_passes_per_step", 1) != 1 or call.given("gradient_predivide_factor"):
        raise Unsupported("Horovod's local accumulation and scaling of gradients have no twin")
    if "op" in call.arguments and not call["op"].endswith(".Average"):
        raise Unsupported("Horovod combines these gradients by something other than their average")
    if (
        ast.unparse(call.statement).startswith(f"{call['optimizer']} = ")
        and parent(call.node) is call.statement
    ):
        call.editor.remove(call.statement)
        return None
    return call["optimizer"]


@calls(f"{_HVD}.BroadcastGlobalVariablesHook", signature="root_rank, device=''", phase=_PHASE)
def broadcast_hook(call: Call) -> str | None:
    """Variables are equal on all workers from the start."""
    if not _converts(call):
        return None
    target = getattr(parent(call.node), "targets", [None])[0]
    uses = uses_of(target, target.id) if isinstance(target, ast.Name) else [call.node]
    lists = [parent(use) for use in uses]
    if not all(isinstance(each, ast.List) for each in lists):
        return f"{call.spell('keras.callbacks.Callback')}()"
    for each in lists:

        def edit(listed: ast.List = each) -> None:
            others = [call.text(x) for x in listed.elts if followed(x) is not call.node]
            call.editor.replace(listed, f"[{', '.join(others)}]")

        call.editor.defer(each, edit)
    if isinstance(target, ast.Name):
        call.editor.remove(statement_of(target))
    return None
