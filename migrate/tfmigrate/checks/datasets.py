"""Input that is not distributed, has the wrong batch size, or does not end together."""

import ast
import math
from collections.abc import Iterator

from tfmigrate.analysis.modules import ancestors, contains, function_of, module_of
from tfmigrate.analysis.project import own_nodes
from tfmigrate.checks.origins import (
    advanced_iterator,
    argument,
    iterables_behind,
    last_name,
    origins,
    receiver,
    trail,
    whole_number,
)
from tfmigrate.checks.pipelines import BATCHES, Pipeline, examples, most_batches, pipelines
from tfmigrate.checks.program import (
    DISTRIBUTES_DATASET,
    DISTRIBUTES_FUNCTION,
    Fault,
    Program,
    code_of,
)
from tfmigrate.checks.sizes import Size, Sizes
from tfmigrate.findings import Code, Severity, quoted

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
INPUT_ENDS = Code(
    "TFM909",
    Severity.ERROR,
    "The input ends early or unevenly",
    "Asking a finite input for another batch raises an out-of-range error, its last batch may be "
    "short, and a worker whose shard is longer waits for ever for those that have stopped.",
    "Loop over the distributed dataset itself, which ends on all workers together, or `repeat` it. "
    "Take the batch size from the batch.",
    before="while True:\n    train(next(iterator))",
    after="for batch in distributed:\n    train(batch)",
)
_CATCHES_THE_END = ("StopIteration", "OutOfRangeError", "OpError", "Exception")


def _feeds(program: Program, run: ast.Call) -> list[Pipeline]:
    """The pipelines whose items `run` passes to the replicas."""
    given = filter(None, (argument(run, 1, "args"), argument(run, 2, "kwargs")))
    return [
        pipeline
        for value in given
        for item in getattr(value, "elts", None) or getattr(value, "values", [value])
        for iterable in iterables_behind(program.project, getattr(item, "value", item))
        for pipeline in pipelines(program, iterable)
    ]


def not_distributed(program: Program) -> Iterator[Fault]:
    for run in program.runs:
        feeds = [each for each in _feeds(program, run) if each.is_tf_data(program.project)]
        if not feeds or any(each.is_distributed for each in feeds):
            continue
        if not any(each.find("shard") for each in feeds):
            yield Fault(NOT_DISTRIBUTED, run, "Each replica gets the same batch here.")
        elif (strategy := receiver(run)) and program.is_multi_worker(strategy):
            for each in feeds:
                if each.find("shard") and not each.repeats and not each.find("take"):
                    yield from _uneven_shards(program, each)


def _uneven_shards(program: Program, pipeline: Pipeline) -> Iterator[Fault]:
    shard = pipeline.find("shard")[0]
    size = examples(program.project, pipeline)
    shards = whole_number(program.project, argument(shard, 0, "num_shards")) or 2
    batched_first = any(
        pipeline.steps.index(x) < pipeline.steps.index(shard) for x in pipeline.find(*BATCHES)
    )
    if size is None or size % shards or batched_first:
        message = "Nothing makes these shards end together, so the longer one's worker hangs."
        yield Fault(INPUT_ENDS, shard, message)


def wrong_batch_size(program: Program) -> Iterator[Fault]:
    sizes = Sizes(program)
    splitting = [
        (call, argument(call, 0, "dataset")) for call in program.strategy_calls(DISTRIBUTES_DATASET)
    ]
    for call, method in program.project.method_calls("fit"):
        if not program.is_converted(module_of(call)) and any(
            map(program.in_scope, program.makers(method.value))
        ):
            splitting.append((call, argument(call, 0, "x")))
    for call, dataset in splitting:
        given = [argument(call, None, "batch_size"), *_batch_sizes(program, dataset)]
        for size in filter(None, given):
            if sizes.of(size) is Size.PER_REPLICA:
                message = f"{quoted(size)} is a per-replica size, and is split among them again."
                yield Fault(WRONG_BATCH_SIZE, size, message)
    for call in program.strategy_calls(*DISTRIBUTES_FUNCTION):
        for size in filter(None, _batch_sizes(program, call)):
            if sizes.of(size) is Size.GLOBAL:
                message = f"{quoted(size)} is the global size, and each replica gets that many."
                yield Fault(WRONG_BATCH_SIZE, size, message)


def _batch_sizes(program: Program, dataset: ast.expr | None) -> list[ast.expr | None]:
    found = pipelines(program, dataset) if dataset else []
    return [argument(x, 0, "batch_size") for each in found for x in each.find(*BATCHES)[-1:]]


def read_past_the_end(program: Program) -> Iterator[Fault]:
    project = program.project
    for module in project.modules.values():
        for call in module.all(ast.Call):
            iterator = advanced_iterator(project, call)
            found = pipelines(program, iterator) if iterator else []
            if not found or not all(each.is_distributed for each in found):
                continue
            if all(_runs_out(program, call, each) for each in found):
                message = f"{quoted(call)} is called more often than the dataset has batches."
                yield Fault(INPUT_ENDS, call, message)
            elif all(_may_run_out(program, call, each) for each in found):
                message = f"{quoted(call)} fails if the loop outlasts the dataset, which is finite."
                yield Fault(INPUT_ENDS, call, message, Severity.NOTE)


def _may_run_out(program: Program, call: ast.Call, pipeline: Pipeline) -> bool:
    made, project = pipeline.find("iter"), program.project
    if not made or pipeline.repeats or not pipeline.is_tf_data(project):
        return False
    is_sized = most_batches(project, pipeline) is not None
    return any(
        loops and not (is_sized and all(_iterations(program, loop) for loop in loops))
        for loops in _loops_around(program, call, made[-1])
    )


def _runs_out(program: Program, call: ast.Call, pipeline: Pipeline) -> bool:
    project, available = program.project, most_batches(program.project, pipeline)
    if not pipeline.find("iter"):
        return False
    is_finite = available is not None or (pipeline.is_tf_data(project) and not pipeline.repeats)
    for loops in _loops_around(program, call, pipeline.find("iter")[-1]) if is_finite else ():
        counts = [_iterations(program, loop) for loop in loops]
        if math.prod(count or 1 for count in counts) > (available or 2**62):
            return True
        # One pass of the data cannot last for several epochs.
        by_epochs = (
            len(loops) > 1 and "per_epoch" in ast.unparse(getattr(loops[0], "iter", call)).lower()
        )
        if by_epochs and available is None and 1 not in counts[1:]:
            return True
    return False


def _loops_around(
    program: Program, node: ast.AST, made: ast.Call, depth: int = 0
) -> Iterator[list[ast.For | ast.While]]:
    """For each way to reach `node` unguarded, the loops since `made`, from the inside out."""
    function, loops = function_of(node), []
    for outer in ancestors(node):
        if outer is function or contains(outer, made):
            break
        if isinstance(outer, ast.Try) and any(map(_catches_the_end, outer.handlers)):
            return
        if isinstance(outer, ast.For | ast.While):
            loops.append(outer)
    if any(isinstance(x, ast.Try) and contains(x, made) for x in ancestors(node)):
        return
    callers = (
        [] if function is function_of(made) else program.project.flow.callers.get(function, [])
    )
    if not callers or depth > 4:
        yield loops
        return
    for caller, _ in callers:
        yield from (loops + more for more in _loops_around(program, caller, made, depth + 1))


def _catches_the_end(handler: ast.ExceptHandler) -> bool:
    return not handler.type or any(name in ast.unparse(handler.type) for name in _CATCHES_THE_END)


def _iterations(program: Program, loop: ast.For | ast.While) -> float | None:
    if any(isinstance(node, ast.Break | ast.Return) for node in own_nodes(loop)):
        return 1
    if isinstance(loop, ast.While):
        return math.inf if isinstance(loop.test, ast.Constant) and loop.test.value else None
    match loop.iter:
        case ast.Call(args=[stop]) if last_name(loop.iter) == "range":
            return whole_number(program.project, stop)
    return None


def short_last_batch(program: Program) -> Iterator[Fault]:
    project, sizes = program.project, Sizes(program)
    for run in program.runs:
        feeds = [each for each in _feeds(program, run) if each.is_distributed]
        if not any(_may_end_short(program, each) for each in feeds):
            continue
        for node in code_of(program.called_from(program.functions_run_by(run))):
            is_reshape = isinstance(node, ast.Call) and project.called(node) == "tf.reshape"
            shape = (
                argument(node, 1, "shape") if is_reshape and isinstance(node, ast.Call) else None
            )
            for size in getattr(shape, "elts", [])[:1]:
                measured = any(isinstance(x, ast.Subscript) for x in trail(project, size))
                if sizes.of(size) is Size.PER_REPLICA and not measured:
                    message = f"The last batch may be shorter than {quoted(size)}, and then fails."
                    yield Fault(INPUT_ENDS, node, message)


def _may_end_short(program: Program, pipeline: Pipeline) -> bool:
    project, batches = program.project, pipeline.find(*BATCHES)
    if not batches or argument(batches[-1], 1, "drop_remainder"):
        return False
    if any(
        pipeline.steps.index(x) < pipeline.steps.index(batches[-1]) for x in pipeline.find("repeat")
    ):
        return False
    count, size = examples(project, pipeline), argument(batches[-1], 0, "batch_size")
    factors = [whole_number(project, size)]
    for origin in origins(project, size) if size and not factors[0] else ():
        sides = (getattr(origin, side, None) for side in ("left", "right"))
        factors += (2 * factor for side in sides if (factor := whole_number(project, side)))
    return not (count and any(factor and count % factor == 0 for factor in factors))
