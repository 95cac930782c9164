"""The chain of calls that makes a dataset, and how many batches it yields."""

import ast
import math
from dataclasses import dataclass

from tfmigrate.analysis.modules import returns_of
from tfmigrate.analysis.project import Project
from tfmigrate.checks.origins import argument, last_name, origins, receiver, whole_number
from tfmigrate.checks.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program
from tfmigrate.checks.sizes import is_replica_count

_MOST_PIPELINES = 16
_PASSES_ITEMS = ("builtins.iter", "builtins.enumerate", "tqdm.tqdm")
_KEEPS_LENGTH = {
    *("cache", "map", "prefetch", "shuffle", "with_options", "iter", "enumerate", "tqdm"),
    DISTRIBUTES_DATASET,
}
_KEEPS_ROWS = ("array", "asarray", "astype", "cast", "constant", "convert_to_tensor", "float32")
_TAKES_SHAPE = ("normal", "ones", "randint", "random", "standard_normal", "uniform", "zeros")
BATCHES = ("batch", "padded_batch")


@dataclass(frozen=True)
class Pipeline:
    source: ast.AST
    steps: tuple[ast.Call, ...] = ()  # From the source on.

    def find(self, *names: str) -> list[ast.Call]:
        return [step for step in self.steps if last_name(step) in names]

    @property
    def is_distributed(self) -> bool:
        return bool(self.find(DISTRIBUTES_DATASET, *DISTRIBUTES_FUNCTION))

    def is_tf_data(self, project: Project) -> bool:
        return project.called(self.source).startswith("tf.data.") or bool(self.find(*BATCHES))

    @property
    def repeats(self) -> bool:
        return bool(self.find("repeat", "shuffle_and_repeat"))


def pipelines(program: Program, node: ast.AST, depth: int = 0) -> list[Pipeline]:
    """Each way in which the dataset or iterator `node` may have been made."""
    found: list[Pipeline] = []
    for origin in origins(program.project, node):
        inputs = _inputs(program, origin) if depth < 20 else []
        if isinstance(origin, ast.Call) and inputs:
            earlier = (x for each in inputs for x in pipelines(program, each, depth + 1))
            found += (Pipeline(x.source, (*x.steps, origin)) for x in earlier)
        else:
            found.append(Pipeline(origin))
        if len(found) >= _MOST_PIPELINES:
            break
    return found[:_MOST_PIPELINES]


def _inputs(program: Program, node: ast.AST) -> list[ast.expr]:
    if not isinstance(node, ast.Call):
        return []
    first, called = argument(node, 0, "dataset", "dataset_fn"), program.project.called(node)
    if first and last_name(node) in DISTRIBUTES_FUNCTION:
        return [x for each in program.project.functions(first) for x in returns_of(each.node)]
    if first and (last_name(node) == DISTRIBUTES_DATASET or called in _PASSES_ITEMS):
        return [first]
    owner = receiver(node)
    return [owner] if owner and not called else []


def examples(project: Project, pipeline: Pipeline) -> int | None:
    """How many items the source has, if that is written down."""
    source = pipeline.source
    if not isinstance(source, ast.Call) or not source.args:
        return None
    if project.called(source) == "tf.data.Dataset.range" and len(source.args) == 1:
        return whole_number(project, source.args[0])
    if project.called(source) == "tf.data.Dataset.from_tensors":
        return 1
    if project.called(source) == "tf.data.Dataset.from_tensor_slices":
        return _rows(project, source.args[0])
    return None


def most_batches(project: Project, pipeline: Pipeline) -> int | None:
    """An upper bound on the items that the pipeline yields, if there is one to be seen."""
    count = examples(project, pipeline)
    for step in pipeline.steps:
        name, given = last_name(step), argument(step, 0, "batch_size", "count")
        if name == "take":
            count = whole_number(project, given)
        elif name in BATCHES and count is not None:
            count = -(-count // _least(project, given))
        elif name == "repeat" and count is not None:
            times = whole_number(project, given)
            count = count * times if times and times > 0 else None
        elif name in DISTRIBUTES_FUNCTION and count is not None and pipeline.find("shard"):
            count = -(-count // 2)  # Each step takes a batch for every replica.
        elif name not in (*_KEEPS_LENGTH, *DISTRIBUTES_FUNCTION, "filter", "shard", "skip"):
            count = None
    return count if count is None or count >= 0 else None


def _least(project: Project, size: ast.AST | None) -> int:
    """A lower bound on a batch size. The number of replicas, as a factor, is at least two."""
    if (known := whole_number(project, size)) is not None:
        return max(known, 1)
    match origins(project, size) if size else []:
        case [ast.BinOp(left=left, op=ast.Mult(), right=right)]:
            sides = (
                whole_number(project, x) or 1 + is_replica_count(project, x) for x in (left, right)
            )
            return max(math.prod(sides), 1)
    return 1


def _rows(project: Project, node: ast.AST | None, depth: int = 0) -> int | None:
    """The length of an array, or of the first of several, if that is written down."""
    match origins(project, node) if node and depth < 8 else []:
        case [ast.Tuple(elts=[first, *_]) | ast.Dict(values=[first, *_]) | ast.BinOp(left=first)]:
            return _rows(project, first, depth + 1)
        case [ast.List(elts=items)] if not any(isinstance(x, ast.Starred) for x in items):
            return len(items)
        case [ast.Call() as call] if last_name(call) in _KEEPS_ROWS:
            inner = receiver(call) if last_name(call) == "astype" else argument(call, 0)
            return _rows(project, inner, depth + 1)
        case [ast.Call() as call] if last_name(call) == "reshape":
            is_method = not project.called(call)
            array, *shape = [receiver(call), *call.args] if is_method else [*call.args, None]
            sizes = getattr(shape[0], "elts", shape) if shape else []
            if [ast.unparse(size) for size in sizes if size] == ["-1", "1"]:
                return _rows(project, array, depth + 1)
            return whole_number(project, sizes[0]) if sizes else None
        case [ast.Call() as call]:
            return whole_number(project, _first_size(call))
    return None


def _first_size(call: ast.Call) -> ast.expr | None:
    name, first = last_name(call), argument(call, 0)
    if name in ("rand", "randn") or (name in ("arange", "range") and len(call.args) == 1):
        return first
    if name == "linspace":
        return argument(call, 2, "num")
    if name not in _TAKES_SHAPE:
        return None
    is_shape = isinstance(first, ast.Tuple | ast.List) or name in ("ones", "zeros")
    shape = argument(call, None, "size", "shape") or (first if is_shape else None)
    return next(iter(getattr(shape, "elts", [shape])), None)
