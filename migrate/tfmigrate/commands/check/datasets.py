"""Input that is not distributed, or has the wrong batch size."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.batch_sizes import Size, Sizes
from tfmigrate.analysis.modules import code_of, module_of
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.roles import depends_on_role
from tfmigrate.analysis.tracer import Route
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.pipelines import Pipeline, feeds, given_to_replicas, pipelines
from tfmigrate.commands.check.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program

NOT_DISTRIBUTED = Code(
    "TFM907",
    Severity.WARNING,
    "A dataset is not distributed",
    "Every replica gets the whole batch, so each example is counted once per replica.",
    "Pass the dataset through `strategy.experimental_distribute_dataset`.",
    before="for batch in dataset:\n    strategy.run(step, args=(batch,))",
    after="for batch in strategy.experimental_distribute_dataset(dataset):\n"
    "    strategy.run(step, args=(batch,))",
)
WRONG_BATCH_SIZE = Code(
    "TFM908",
    Severity.WARNING,
    "A dataset is batched by the wrong size",
    "`experimental_distribute_dataset` and `fit` split each batch among the replicas, so they take "
    "the global size. `distribute_datasets_from_function` does not, and takes the per-replica one.",
    "Batch by the other size.",
    before="strategy.experimental_distribute_dataset(dataset.batch(per_replica_batch))",
    after="strategy.experimental_distribute_dataset(dataset.batch(global_batch))",
)
_MISUSE = {
    Size.PER_REPLICA: "is a per-replica size, and is split among them again",
    Size.GLOBAL: "is the global size, and each replica gets that many",
}


def not_distributed(program: Program) -> Iterator[Fault]:
    for run in program.runs:
        if _gives_whole_batches(program, run) and not _mentions(program, run, "replica_id"):
            yield fault(NOT_DISTRIBUTED, run, "Each replica gets the same batch here.")
    for call in program.strategy_calls(*DISTRIBUTES_FUNCTION):
        if _gives_workers_the_same(program, call):
            message = "Every worker reads the same examples in the same order here."
            remedy = "Shard the dataset by the context's `input_pipeline_id`."
            yield fault(NOT_DISTRIBUTED, call, f"{message} {remedy}")


def _mentions(program: Program, call: ast.Call, *words: str) -> bool:
    """Whether the function that `call` is given, or one under it, has a name with such a word."""
    functions = program.called_from(program.callees(argument(call, 0, "fn", "dataset_fn")))
    return any(word in last_name(node) for node in code_of(functions) for word in words)


def _gives_whole_batches(program: Program, run: ast.Call) -> bool:
    for found in feeds(program, run).values():
        if found and all(_is_read_whole(program, each) for each in found):
            return True
    given = (x for each in given_to_replicas(program, run) for x in program.values_of(each))
    return any(_is_window(each) and not depends_on_role(program, each) for each in given)


def _is_read_whole(program: Program, pipeline: Pipeline) -> bool:
    is_split = pipeline.is_distributed or pipeline.find("shard")
    is_known = pipeline.is_tf_data(program)
    return is_known and not is_split and not depends_on_role(program, pipeline.source.node)


def _is_window(node: ast.AST) -> bool:
    """Such as `x[start : start + size]`: a batch that is cut from an array by hand."""
    cut = node.slice if isinstance(node, ast.Subscript) else None
    return isinstance(cut, ast.Slice) and cut.lower is not None and isinstance(cut.upper, ast.BinOp)


def _gives_workers_the_same(program: Program, call: ast.Call) -> bool:
    strategy, found = receiver(call), pipelines(program, call)
    function = argument(call, 0, "dataset_fn")
    if not (strategy and function and program.is_multi_worker(strategy)):
        return False
    return not _mentions(program, call, "pipeline_id", "shard", "shuffle", "rand") and all(
        program.called(each.source.node).endswith(("from_tensor_slices", "range", "Dataset"))
        and not each.find("shard", "shuffle")
        and not depends_on_role(program, each.source.node)
        for each in found
    )


def batch_sizes(program: Program) -> Iterator[tuple[list[Route], Size]]:
    """For each distributed input, the sizes that it may be batched by, and the kind it needs."""
    for call in program.strategy_calls(DISTRIBUTES_DATASET, *DISTRIBUTES_FUNCTION):
        is_split = last_name(call) == DISTRIBUTES_DATASET
        yield _sizes_of(program, call), Size.GLOBAL if is_split else Size.PER_REPLICA
    for call in program.named_calls("fit") if program.scopes else ():
        model = receiver(call)
        if not model or program.is_converted(module_of(call)):
            continue
        if any(map(program.surely_scoped.holds, program.makers(model))):
            size, data = argument(call, 2, "batch_size"), argument(call, 0, "x")
            if data and not any(each.is_distributed for each in pipelines(program, data)):
                yield [Route(size)] if size else _sizes_of(program, data), Size.GLOBAL


def _sizes_of(program: Program, dataset: ast.expr) -> list[Route]:
    sizes = (each.batch_size(program) for each in pipelines(program, dataset))
    return list(dict.fromkeys(filter(None, sizes)))


def wrong_batch_size(program: Program) -> Iterator[Fault]:
    sizes = Sizes(program)
    for given, needed in batch_sizes(program):
        kinds = {size.node: sizes.along(size) for size in given}
        if not all(kind in _MISUSE and kind is not needed for kind in kinds.values()):
            continue  # Code that batches in two ways chooses at run time.
        for size, kind in kinds.items():
            if kind:
                yield fault(WRONG_BATCH_SIZE, size, f"{quoted(size)} {_MISUSE[kind]}.")
