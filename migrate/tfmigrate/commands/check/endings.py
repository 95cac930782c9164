"""Input that ends too early, in a short batch, or on some workers before others."""

import ast
import math
from collections.abc import Iterator

from tfmigrate.analysis.batch_sizes import Size, Sizes
from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.modules import ancestors, function_of, parent
from tfmigrate.analysis.node_forms import argument, last_name, positional, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.roles import depends_on_role
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.counts import Counts, drops_remainder
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.pipelines import BATCHES, Pipeline, feeds, pipelines
from tfmigrate.commands.check.program import Program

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
_FIXES_A_SHAPE = ("reshape", "ensure_shape", "set_shape", "broadcast_to")
_Loop = ast.For | ast.While | ast.comprehension


def uneven_workers(program: Program) -> Iterator[Fault]:
    counts = Counts(program)
    for run in program.runs:
        if not (strategy := receiver(run)) or not program.is_multi_worker(strategy):
            continue
        for found in feeds(program, run).values():
            for pipeline in [] if any(each.is_distributed for each in found) else found:
                if cause := _uneven_part(program, counts, pipeline):
                    message = "Nothing makes these shards end together, so the longer one hangs."
                    yield fault(INPUT_ENDS, cause, message)


def _uneven_part(program: Program, counts: Counts, pipeline: Pipeline) -> ast.AST | None:
    """What gives each worker its own number of batches."""
    limits = [limit for call in pipeline.find("take") if (limit := argument(call, 0, "count"))]
    if limits or not pipeline.is_finite(program):
        return next((each for each in limits if depends_on_role(program, each)), None)
    size = counts.examples(pipeline)
    for shard in pipeline.find("shard")[:1]:
        shards = counts.of(argument(shard, 0, "num_shards")) or 2
        if pipeline.precedes(BATCHES, ("shard",)):
            size = counts.most_steps(pipeline)
        elif size and (batch := pipeline.batch_size(program)) and (rows := counts.number(batch)):
            rounded = math.floor if drops_remainder(pipeline.find(*BATCHES)[-1]) else math.ceil
            steps = {rounded(len(range(first, size, shards)) / rows) for first in (0, shards - 1)}
            return shard if len(steps) > 1 else None
        return shard if size is None or size % shards else None
    source = pipeline.source.node
    return source if size is None and depends_on_role(program, source) else None


def read_past_the_end(program: Program) -> Iterator[Fault]:
    for call in program.named_calls("next", "get_next", "__next__"):
        is_builtin = program.called(call) == "builtins.next" and len(call.args) == 1
        iterator = positional(call) if is_builtin else None if call.args else receiver(call)
        found = pipelines(program, iterator) if iterator else []
        if not found or not all(each.is_distributed and each.find("iter") for each in found):
            continue
        verdicts = {_verdict(program, call, each) for each in found}
        if verdicts == {Severity.ERROR}:
            message = f"{quoted(call)} is called more often than the dataset has batches."
            yield fault(INPUT_ENDS, call, message)
        elif None not in verdicts:
            message = f"{quoted(call)} fails if the loop outlasts the dataset, which is finite."
            yield fault(INPUT_ENDS, call, message, Severity.NOTE)


def _verdict(program: Program, call: ast.Call, pipeline: Pipeline) -> Severity | None:
    counts = Counts(program)
    available, verdict = counts.most_steps(pipeline), None
    if available is None and not pipeline.is_finite(program):
        return None
    for loops in _loops_around(program, call, pipeline.find("iter")[-1]):
        if any(map(_may_be_left, loops)):
            continue
        times = [counts.iterations(loop) for loop in loops]
        if math.prod(each or 1 for each in times) > (2**62 if available is None else available):
            return Severity.ERROR
        has_epochs = len(loops) > 1 and 1 not in times[1:]
        if available is None and has_epochs and _is_one_pass(program, loops[0]):
            return Severity.ERROR  # One pass of the data cannot last for several epochs.
        if loops and (available is None or None in times):
            verdict = Severity.NOTE
    return verdict


def _is_one_pass(program: Program, loop: _Loop) -> bool:
    """Whether its length is worked out from that of the data."""
    for limit in getattr(getattr(loop, "iter", None), "args", []):
        parts = (x for each in program.values_of(limit) for x in own_nodes(each))
        operators = (part.op for part in parts if isinstance(part, ast.BinOp))
        is_quotient = any(isinstance(each, ast.FloorDiv | ast.Div) for each in operators)
        if is_quotient and any("per_epoch" in last_name(x).lower() for x in program.trail(limit)):
            return True
    return False


def _may_be_left(loop: _Loop) -> bool:
    return any(isinstance(node, ast.Break | ast.Return) for node in own_nodes(loop))


def _loops_around(
    program: Program, node: ast.AST, made: ast.Call, depth: int = 0
) -> Iterator[list[_Loop]]:
    """For each way to reach `node` unguarded, the loops since `made`, from the inside out."""
    function, is_renewed = function_of(node), False
    loops: list[_Loop] = []
    for outer in ancestors(node):
        if outer is function:
            break
        if _catches_the_end(outer) or (isinstance(outer, ast.If) and _may_be_rare(outer)):
            return
        if isinstance(outer, ast.For | ast.While | ast.ListComp):
            is_renewed = is_renewed or made in program.calls_under(own_nodes(outer))
            if not is_renewed:
                loops += outer.generators if isinstance(outer, ast.ListComp) else [outer]
    is_renewed = is_renewed or made in program.calls_under(calls_in([function]))
    callers = [] if is_renewed else program.callers(function)
    if not callers or depth > 4:
        yield loops
    for caller in callers if depth <= 4 else ():
        yield from (loops + more for more in _loops_around(program, caller, made, depth + 1))


def _may_be_rare(branch: ast.If) -> bool:
    """A branch at the top of a script is taken once. Any other may be taken seldom."""
    return not isinstance(parent(branch), ast.Module)


def _catches_the_end(block: ast.AST) -> bool:
    caught: list[ast.expr | None] = [handler.type for handler in getattr(block, "handlers", [])]
    entered = (item.context_expr for item in getattr(block, "items", []))
    caught += (each for each in entered if last_name(each) == "suppress")
    return any(not x or any(name in ast.unparse(x) for name in _CATCHES_THE_END) for x in caught)


def short_last_batch(program: Program) -> Iterator[Fault]:
    sizes, counts = Sizes(program), Counts(program)
    for run in program.runs if program.named_calls(*_FIXES_A_SHAPE) else ():
        found = [x for each in feeds(program, run).values() for x in each if x.is_distributed]
        short = [each for each in found if _may_end_short(counts, each)]
        is_sure = any(counts.examples(each) for each in short)
        for call in calls_in(program.called_from(program.functions_run_by(run)) if short else []):
            is_method = last_name(call) == "set_shape"
            shape = argument(call, 0 if is_method else 1, "shape", "newshape")
            for size in getattr(shape, "elts", [])[:1] if last_name(call) in _FIXES_A_SHAPE else ():
                measured = any("shape" in ast.unparse(x) for x in program.values_of(size))
                if sizes.of(size) is Size.PER_REPLICA and not measured:
                    message = f"The last batch may be shorter than {quoted(size)}, and then fails."
                    yield fault(INPUT_ENDS, call, message, None if is_sure else Severity.NOTE)


def _may_end_short(counts: Counts, pipeline: Pipeline) -> bool:
    batches, size = pipeline.find(*BATCHES), pipeline.batch_size(counts.program)
    if not batches or not size or drops_remainder(batches[-1]) is not False:
        return False
    if pipeline.precedes(("repeat",), BATCHES):
        return False
    count, rows = counts.examples(pipeline), counts.number(size)
    return not (count and rows and count % rows == 0)
