"""Where input is batched, and whether a size is one replica's or the global one.

A size is told by how it is computed, named and used.
"""

import ast
import enum
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.node_forms import argument, has_starred, last_name, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached, recursive
from tfmigrate.analysis.tracer import Route

_COUNT = re.compile(
    r"_?(?:n|nb|num|number_of|total)_?(?:replica|worker|gpu|device|core)s?(?:_in_sync)?|world_size"
    r"|replicas|(?:replica|worker|gpu|device)_count"
)
_BATCH = re.compile(r"batch|(?:^|_)bs(?:z|_|$)|^_?per_|^_?(?:global|local)(?:_size)?$")
_LOCAL = re.compile(r"per_?(?:replica|gpu|device|core|worker)|^_?local|(?:local|replica)_batch")
_NO_SIZE = re.compile(r"accum|steps|epochs|seed|(?:^|_)(?:lr|rate)(?:_|$)")
_CASTS = ("cast", "constant", "convert_to_tensor", "float", "float32", "int")


BATCH_METHODS = ("batch", "padded_batch", "ragged_batch", "sparse_batch")
_LEARN_INPUT = "keras_support.data.learn_dataset"
ARRAY_INPUTS = (
    "tf.estimator.inputs.numpy_input_fn",
    "tf.estimator.inputs.pandas_input_fn",
    _LEARN_INPUT,
)
# The functions that batch, and the place of their argument `batch_size`.
_PLACES = {
    "tf.data.experimental.make_csv_dataset": 1,
    "tf.data.experimental.make_batched_features_dataset": 1,
    "tf.data.experimental.map_and_batch": 1,
    "tf.data.experimental.dense_to_sparse_batch": 0,
    "tf.data.experimental.dense_to_ragged_batch": 0,
    **dict.fromkeys(ARRAY_INPUTS, 2),
}


class BatchSite(NamedTuple):
    call: ast.Call
    size: ast.expr | None  # None where the default of an array input applies.


def batch_site(project: Project, node: ast.AST) -> BatchSite | None:
    """If `node` is a call that batches, and the size is not hidden in unpacked arguments."""
    if not isinstance(node, ast.Call):
        return None
    place = _PLACES.get(name := project.called(node))
    if not name and method_name(node) in BATCH_METHODS and not project.functions(node.func):
        place = 0
    if place is None or has_starred(node.args[: place + 1]):
        return None
    is_spread = any(keyword.arg is None for keyword in node.keywords)
    size = argument(node, place, "batch_size")
    is_whole = name == _LEARN_INPUT and size is None
    return None if is_spread or is_whole else BatchSite(node, size)


class Size(enum.Enum):
    REPLICAS = enum.auto()  # Their number.
    PER_REPLICA = enum.auto()
    GLOBAL = enum.auto()


class Sizes:
    def __init__(self, project: Project, batched_by: Mapping[Route, Size] | None = None) -> None:
        """`batched_by` has the sizes that datasets are batched by, as a last resort."""
        self._project = project
        self._batched_by = {
            key: size for route, size in (batched_by or {}).items() for key in self._keys(route)
        }

    def of(self, node: ast.AST) -> Size | None:
        return self.along(Route(node))

    def along(self, route: Route) -> Size | None:
        """Arithmetic outranks names: a size that is multiplied by the replicas is per replica."""
        return self._evident(route) or _agreed(map(self._batched_by.get, self._keys(route)))

    @recursive(None)
    def _evident(self, route: Route) -> Size | None:
        if is_replica_count(self._project, route.node):
            return Size.REPLICAS
        inputs = _inputs(self._project, route)
        if own := self._computed(route.node):
            return own
        if not inputs and (used := self._used_as.get(_key(route.node))):
            return used
        found = set(map(self._evident, inputs))
        return None if len(found) > 1 else _agreed(found) or _named(route.node)

    def _computed(self, node: ast.AST) -> Size | None:
        match node:
            case (
                ast.BinOp(left=a, op=ast.Mult(), right=b)
                | ast.AugAssign(target=a, op=ast.Mult(), value=b)
            ):
                counts = any(is_replica_count(self._project, side) for side in (a, b))
                only_rounds = isinstance(getattr(a, "op", None), ast.FloorDiv)
                if counts and any(_NO_SIZE.search(last_name(side).lower()) for side in (a, b)):
                    return Size.REPLICAS  # Times some other factor, which is no fault.
                return Size.GLOBAL if counts and not only_rounds else None
            case (
                ast.BinOp(op=ast.FloorDiv() | ast.Div(), right=divisor)
                | ast.AugAssign(op=ast.FloorDiv(), value=divisor)
            ):
                return Size.PER_REPLICA if is_replica_count(self._project, divisor) else None
            case ast.Call() if last_name(node) == "get_per_replica_batch_size":
                return Size.PER_REPLICA
            case ast.Name() if any(map(_is_first_of_shape, self._project.bindings(node))):
                return Size.PER_REPLICA
            case ast.Subscript(value=shape, slice=ast.Constant(value=0)):
                names = map(last_name, self._project.trail(shape))
                return Size.PER_REPLICA if "shape" in names else None
        return None

    @cached_property
    def _used_as(self) -> dict[Hashable, Size | None]:
        """The sizes that something multiplies or divides by the replicas, by their origin."""
        found: dict[Hashable, Size | None] = {}
        for node in filter(self._is_about_batches, self._project.all(ast.BinOp)):
            if (result := self._computed(node)) and result is not Size.REPLICAS:
                is_swapped = is_replica_count(self._project, node.left)
                other = Size.GLOBAL if result is Size.PER_REPLICA else Size.PER_REPLICA
                for key in self._keys(Route(node.right if is_swapped else node.left)):
                    found[key] = other if found.get(key, other) is other else None
        return found

    def _is_about_batches(self, product: ast.BinOp) -> bool:
        sides = product.left, product.right
        names = [last_name(x).lower() for x in (*sides, *getattr(parent(product), "targets", ()))]
        if any(map(_BATCH.search, names)):
            return True
        if not any(map(_COUNT.fullmatch, names)) or any(map(_NO_SIZE.search, names)):
            return False
        values = (
            getattr(x, "value", None) for side in sides for x in self._project.values_of(side)
        )
        return any(isinstance(value, int) for value in values)

    def _keys(self, route: Route, depth: int = 0) -> list[Hashable]:
        inputs = _inputs(self._project, route) if depth < 8 else []
        return [key for each in inputs for key in self._keys(each, depth + 1)] or [_key(route.node)]


def _key(origin: ast.AST) -> Hashable:
    """A flag or a setting is the same wherever it is read."""
    is_setting = isinstance(origin, ast.Attribute | ast.Subscript) and last_name(origin)
    return last_name(origin) if is_setting else origin


def _agreed(sizes: Iterable[Size | None]) -> Size | None:
    found = set(sizes)
    return found.pop() if len(found) == 1 else None


def _is_first_of_shape(binding: ast.AST) -> bool:
    """Such as `rows` in `rows, columns = x.shape`."""
    targets = parent(binding)
    if not isinstance(targets, ast.Tuple) or targets.elts[0] is not binding:
        return False
    return last_name(getattr(parent(targets), "value", targets)) == "shape"


@cached
def is_replica_count(project: Project, node: ast.AST) -> bool:
    steps = project.routes(Route(node))
    inside = (
        x for step in steps if isinstance(step.node, ast.Call) for x in _inputs(project, step)
    )
    further = [step for each in inside for step in project.routes(each)]
    return any(_COUNT.fullmatch(last_name(step.node).lower()) for step in (*steps, *further))


def _inputs(project: Project, route: Route) -> list[Route]:
    node = route.node
    if isinstance(node, ast.Call) and last_name(node) in _CASTS and project.called(node):
        return [Route(each, route.calls) for each in node.args[:1]]
    return project.before(route)


def _named(node: ast.AST) -> Size | None:
    name = "" if isinstance(node, ast.Call) else last_name(node).lower()
    if not _BATCH.search(name):
        return None
    return Size.GLOBAL if "global" in name else Size.PER_REPLICA if _LOCAL.search(name) else None
