"""Lengths that are written down: of arrays, of datasets and of loops."""

import ast
import math

from tfmigrate.analysis.batch_sizes import is_replica_count
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.tracer import Route
from tfmigrate.commands.check.pipelines import BATCHES, PASSES_ITEMS, Pipeline
from tfmigrate.commands.check.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program

_DEEPEST = 12
_NEVER_LONGER = {
    *("cache", "map", "prefetch", "shuffle", "with_options", "filter", "skip", "snapshot"),
    *(*PASSES_ITEMS, DISTRIBUTES_DATASET, "islice"),
}
_KEEPS_ROWS = ("array", "asarray", "cast", "constant", "convert_to_tensor", "float32", "one_hot")
_TAKES_SHAPE = {
    *("normal", "ones", "randint", "random", "standard_normal", "uniform", "zeros", "integers"),
    *("full", "fill", "choice", "stateless_normal", "stateless_uniform", "random_sample"),
}
_SHAPE_COMES_FIRST = ("ones", "zeros", "full", "random", "standard_normal", "random_sample")


class Counts:
    """Where the number of replicas enters, it is taken to be two: the fewest that distribute."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def number(self, route: Route, depth: int = 0) -> int | None:
        """The value of an integer expression, if it has just one."""
        found = self.program.ends(route) if depth < _DEEPEST else []
        if len(found) != 1:
            return None
        node, calls, _ = found[0]

        def value(part: ast.AST) -> int | None:
            return self.number(Route(part, calls), depth + 1)

        match node:
            case ast.Constant(value=int(written)):
                return written
            case ast.BinOp(left=left, op=operator, right=right):
                a, b = value(left), value(right)
                if a is not None and b:
                    sums = {ast.Add: a + b, ast.Sub: a - b, ast.Mult: a * b, ast.FloorDiv: a // b}
                    return sums.get(type(operator))
            case ast.Call(args=[array]) if self.program.called(node) == "builtins.len":
                return self.rows(Route(array, calls), depth + 1)
            case ast.Subscript(value=ast.Attribute(value=array, attr="shape"), slice=axis):
                return self.rows(Route(array, calls), depth + 1) if value(axis) == 0 else None
        return 2 if is_replica_count(self.program, route.node) else None

    def of(self, node: ast.AST | None, beside: Route | None = None) -> int | None:
        """The value of an argument of the call `beside`, or of any expression."""
        return self.number(Route(node, beside.calls if beside else ())) if node else None

    def examples(self, pipeline: Pipeline) -> int | None:
        source, calls, _ = pipeline.source
        name = self.program.called(source).removeprefix("tf.data.Dataset.")
        if not isinstance(source, ast.Call) or not (first := argument(source, 0, "tensors")):
            return None
        if name == "range":
            return self._span(source, pipeline.source)
        if name == "from_tensor_slices":
            return self.rows(Route(first, calls))
        return 1 if name == "from_tensors" else None

    def most_steps(self, pipeline: Pipeline) -> int | None:
        """An upper bound on the items that the pipeline yields, if there is one to be seen."""
        count = self.examples(pipeline)
        for step in pipeline.steps:
            call, name = step.node, last_name(step.node)
            assert isinstance(call, ast.Call)
            given = self.of(argument(call, 0, "batch_size", "count"), step)
            if name == "take":
                count = given
            elif count is None:
                continue
            elif name in BATCHES:
                size = max(given or 1, 1)
                count = count // size if drops_remainder(call) is True else -(-count // size)
            elif name == "repeat":
                count = count * given if given and given > 0 else None
            elif name in DISTRIBUTES_FUNCTION:
                count = -(-count // 2) if pipeline.find("shard") else count  # A batch a replica.
            elif name not in (*_NEVER_LONGER, "shard"):
                count = None
        return count if count is None or count >= 0 else None

    def iterations(self, loop: ast.For | ast.While | ast.comprehension) -> float | None:
        if isinstance(loop, ast.While):
            return self._until(loop)
        for call in self.program.values_of(loop.iter)[:1]:
            while isinstance(call, ast.Call) and call.args and last_name(call) in PASSES_ITEMS:
                call = call.args[0]
            if isinstance(call, ast.Call) and last_name(call) in ("range", "trange"):
                return self._span(call, None)
            if self.program.called(call) == "itertools.count":
                return math.inf
        return None

    def _until(self, loop: ast.While) -> float | None:
        match loop.test:
            case ast.Constant(value=value) if value:
                return math.inf
            case ast.Compare(left=ast.Name() as counter, ops=[ast.Lt()], comparators=[stop]):
                changes = sorted(map(ast.unparse, self.program.sources(counter)))
                return self.of(stop) if changes == ["0", f"{counter.id} += 1"] else None
        return None

    def _span(self, call: ast.Call, beside: Route | None) -> int | None:
        match [self.of(each, beside) for each in call.args]:
            case [int(stop)]:
                return stop
            case [int(start), int(stop)]:
                return stop - start
            case [int(start), int(stop), int(step)] if step > 0:
                return -((start - stop) // step)
        return None

    def rows(self, route: Route, depth: int = 0) -> int | None:
        """The length of an array, or of the first of several."""
        found = self.program.ends(route) if depth < _DEEPEST else []
        if len(found) != 1:
            return None
        node, calls, _ = found[0]

        def rows(*parts: ast.AST | None) -> int | None:
            known = (self.rows(Route(part, calls), depth + 1) for part in parts if part)
            return next(filter(None, known), None)

        match node:
            case ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return rows(*parts)
            case ast.BinOp(left=ast.List(elts=items), op=ast.Mult(), right=times):
                return len(items) * (self.of(times, found[0]) or 0) or None
            case ast.BinOp(left=left, right=right) if not isinstance(left, ast.List):
                return rows(left, right)
            case ast.List(elts=items) if not any(isinstance(x, ast.Starred) for x in items):
                return len(items) or None
            case ast.Subscript(value=array, slice=ast.Tuple(elts=[cut, *_]) | cut):
                if isinstance(cut, ast.Slice) and not (cut.lower or cut.step):
                    return self.of(cut.upper, found[0]) if cut.upper else rows(array)
            case ast.Call() if last_name(node) in _KEEPS_ROWS:
                return rows(argument(node, 0))
            case ast.Call() if last_name(node) == "astype":
                return rows(receiver(node))
            case ast.Call() if last_name(node) == "reshape":
                is_method = not self.program.called(node)
                source, *shape = [receiver(node), *node.args] if is_method else [*node.args, None]
                sizes = getattr(shape[0], "elts", shape) if shape else []
                if [ast.unparse(size) for size in sizes if size] == ["-1", "1"]:
                    return rows(source)
                return self.of(sizes[0], found[0]) if sizes else None
            case ast.Call() if last_name(node) in ("arange", "range"):
                return self._span(node, found[0])
            case ast.Call():
                return self.of(_first_size(node), found[0])
        return None


def drops_remainder(batching: ast.Call) -> bool | None:
    """None if that is decided elsewhere."""
    given = argument(batching, 1 if last_name(batching) == "batch" else None, "drop_remainder")
    return bool(given.value) if isinstance(given, ast.Constant) else None if given else False


def _first_size(call: ast.Call) -> ast.expr | None:
    name, first = last_name(call), argument(call, 0)
    if name in ("rand", "randn", "eye"):
        return first
    if name == "linspace":
        return argument(call, 2, "num")
    if name not in _TAKES_SHAPE:
        return None
    is_shape = isinstance(first, ast.Tuple | ast.List) or name in _SHAPE_COMES_FIRST
    shape = first if first and is_shape else argument(call, 2, "size", "shape")
    return next(iter(getattr(shape, "elts", [shape])), None)
