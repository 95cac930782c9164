"""Horovod's part in an Estimator program is played by the strategy."""

import ast
from typing import Any

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, followed, module_of, parent, statement_of, uses_of
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.context import Call, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.wrappers import remove_with_guard, unwrapped
from tfmigrate.rules.estimator.strategies import NEW_STRATEGY

_HVD = "horovod.tensorflow"
_STRATEGY = "keras_support.distribute.multi_worker_strategy"


def _converts(site: Site) -> bool:
    """Horovod code that trains no Estimator is left alone."""
    project, module = site.project, module_of(site.node)
    if not any(x.startswith("tf.") and "stimator" in x for x in site.context.run.mechanical):
        return False
    trainers = {module_of(call) for call in project.calls_of(_STRATEGY)}
    near = (project.imported_by(each) for each in project.modules.values())
    return any(module in together and not trainers.isdisjoint(together) for together in near)


def _of_rank_zero(site: Site) -> tuple[Any, Any] | None:
    """The branches of a test of the rank: first that of rank 0."""
    test, own, others = site.node.test, site.node.body, site.node.orelse
    on_first = isinstance(test, ast.Compare) and site.project.called(test.left) == f"{_HVD}.rank"
    if not on_first or not estimators(site.project).sites or constant(test.comparators[0]) != 0:
        return None
    return (own, others) if isinstance(test.ops[0], ast.Eq) else (others, own)


def _names_directory(node: ast.AST) -> bool:
    named = ast.unparse(node).partition("=")[0]
    return "dir" in named or "path" in named


@node_rule(ast.IfExp)
def directory_of_rank_zero(site: Site) -> str | None:
    """Every worker now restores from the directory, though only the chief writes to it."""
    own, others = _of_rank_zero(site) or (None, None)
    is_directory = own and is_none(others) and _names_directory(parent(site.node))
    return site.text(own) if is_directory else None


@node_rule(ast.If)
def directory_by_branch(site: Site) -> None:
    own, others = _of_rank_zero(site) or ([], [])
    blank = len(others) == 1 and isinstance(others[0], ast.Assign) and is_none(others[0].value)
    if blank and len(own) == 1 and _names_directory(others[0]) and site.text().startswith("if"):
        site.editor.replace_statement(site.node, site.editor.block(own))


@calls(f"{_HVD}.allreduce", signature="tensor, average=None, *rest, **options")
def all_reduce(call: Call) -> str | None:
    operation = call.get("op", ".Average").rpartition(".")[2]
    if not estimators(call.project).in_model(call.node) or operation not in ("Average", "Sum"):
        return None
    average = call["average"] if call.given("average") else str(operation == "Average")
    more = "" if average == "True" else f", average={average}"
    return f"{call.support('distribute.all_reduce')}({call['tensor']}{more})"


@calls(f"{_HVD}.allgather", signature="tensor, name=None")
def all_gather(call: Call) -> str | None:
    inside = estimators(call.project).in_model(call.node)
    return f"{call.support('distribute.whole_batch')}({call['tensor']})" if inside else None


@name_rule(f"{_HVD}.Compression.none", f"{_HVD}.Compression.fp16")
def compression(site: Site) -> str | None:
    if _converts(site) and site.name.endswith("fp16"):
        site.report(NEW_STRATEGY, "gradients are no longer rounded to float16 for the exchange")
    return "None" if _converts(site) else None


@name_rule("horovod.*")
def left_over(site: Site) -> None:
    if _converts(site):
        raise Unsupported(
            f"{site.name} is left, and Horovod is no longer started",
            "Use the strategy from keras_support.multi_worker_strategy in its place.",
        )


@calls(f"{_HVD}.init", f"{_HVD}.shutdown", signature="*rest, **options")
def start_and_end(call: Call) -> None:
    if _converts(call) and isinstance(parent(call.node), ast.Expr):
        if call.name.endswith("init"):
            call.report(
                NEW_STRATEGY, "Horovod is replaced: start one process per machine, with TF_CONFIG"
            )
        call.editor.remove(call.statement)


@calls(f"{_HVD}.size", signature="")
def size(call: Call) -> str | None:
    if not _converts(call):
        return None
    # One process had one GPU, and may now have several.
    around = list(ancestors(call.node))[:2]
    if any(isinstance(each, ast.Slice) or method_name(each) == "shard" for each in around):
        return f"{call.support('distribute.current_task')}().num_workers"
    return f"{call.context.strategy(call.node)}.num_replicas_in_sync"


@calls(f"{_HVD}.rank", signature="")
def rank(call: Call) -> str | None:
    return f"{call.support('distribute.current_task')}().worker_index" if _converts(call) else None


@calls(f"{_HVD}.local_rank", f"{_HVD}.local_size", signature="")
def on_this_machine(call: Call) -> str | None:
    return {"local_rank": "0", "local_size": "1"}[call.member] if _converts(call) else None


@calls(f"{_HVD}.DistributedOptimizer", signature="optimizer, *rest, **options")
def distributed_optimizer(call: Call) -> str | None:
    if not _converts(call):
        return None
    if call.constant("backward_passes_per_step", 1) != 1 or call.given("gradient_predivide_factor"):
        raise Unsupported(
            "Horovod's local accumulation and scaling of gradients have no equivalent"
        )
    if "op" in call.arguments and not call["op"].endswith(".Average"):
        raise Unsupported("Horovod combines these gradients by something other than their average")
    return unwrapped(call, "optimizer")


@calls(f"{_HVD}.BroadcastGlobalVariablesHook", signature="root_rank, device=''")
def broadcast_hook(call: Call) -> str | None:
    """Variables are equal on all workers from the start."""
    if not _converts(call):
        return None
    target = getattr(parent(call.node), "targets", [None])[0]
    uses = uses_of(target, target.id) if isinstance(target, ast.Name) else [call.node]
    lists = [parent(use) for use in uses]
    if method_name(parent(call.node)) == "append" and isinstance(call.statement, ast.Expr):
        remove_with_guard(call)
        return None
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
