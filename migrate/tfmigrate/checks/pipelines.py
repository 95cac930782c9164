"""The chain of calls that makes a dataset, and how many batches it yields."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.modules import returns_of
from tfmigrate.analysis.project import Project
from tfmigrate.checks.origins import argument, last_name, origins, receiver, whole_number
from tfmigrate.checks.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program

_MOST_PIPELINES = 16
_PASSES_ITEMS = ("builtins.iter", "builtins.enumerate", "tqdm.tqdm")
_KEEPS_LENGTH = {
    *("cache", "map", "prefetch", "shuffle", "with_options", "iter", "enumerate", "tqdm"),
    DISTRIBUTES_DATASET,
}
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
        elif name not in (*_KEEPS_LENGTH, *DISTRIBUTES_FUNCTION, "filter", "shard", "skip"):
            count = None
    return count if count is None or count >= 0 else None


def _least(project: Project, size: ast.AST | None) -> int:
    """A lower bound on a batch size, in which the number of replicas may be a factor."""
    if (known := whole_number(project, size)) is not None:
        return max(known, 1)
    match origins(project, size) if size else []:
        case [ast.BinOp(left=left, op=ast.Mult(), right=right)]:
            return max(whole_number(project, left) or whole_number(project, right) or 1, 1)
    return 1


def _rows(project: Project, node: ast.AST, depth: int = 0) -> int | None:
    match origins(project, node) if depth < 8 else []:
        case [ast.Tuple(elts=[first, *_]) | ast.Dict(values=[first, *_]) | ast.BinOp(left=first)]:
            return _rows(project, first, depth + 1)
        case [ast.List(elts=items)] if not any(isinstance(x, ast.Starred) for x in items):
            return len(items)
        case [ast.Call() as call]:
            name, owner = last_name(call), receiver(call)
            if name == "astype" and owner:
                return _rows(project, owner, depth + 1)
            shape = argument(call, None, "size", "shape")
            if (name in ("arange", "range") and len(call.args) == 1) or name in ("rand", "randn"):
                return whole_number(project, argument(call, 0))
            if name in ("normal", "ones", "random", "reshape", "uniform", "zeros"):
                shape = shape or argument(call, int(project.called(call) == "tf.reshape"))
                is_shape = name == "reshape" or isinstance(shape, ast.Tuple | ast.List)
                shape = shape if is_shape else None
            rows = whole_number(project, next(iter(getattr(shape, "elts", [shape])), None))
            return rows if rows and rows > 0 else None
    return None
