"""Tells per-replica batch sizes from global ones, by how they are computed, named and used."""

import ast
import enum
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

from tfmigrate.analysis.modules import parent
from tfmigrate.commands.check.caching import cached
from tfmigrate.commands.check.origins import Route, last_name
from tfmigrate.commands.check.program import Program

_COUNT = re.compile(
    r"_?(?:n|nb|num|number_of|total)_?(?:replica|worker|gpu|device|core)s?(?:_in_sync)?|world_size"
    r"|replicas|(?:replica|worker|gpu|device)_count"
)
_BATCH = re.compile(r"batch|(?:^|_)bs(?:z|_|$)|^_?per_|^_?(?:global|local)(?:_size)?$")
_LOCAL = re.compile(r"per_?(?:replica|gpu|device|core|worker)|^_?local|(?:local|replica)_batch")
_NO_SIZE = re.compile(r"accum|steps|epochs|seed|(?:^|_)(?:lr|rate)(?:_|$)")
_CASTS = ("cast", "constant", "convert_to_tensor", "float", "float32", "int")


class Size(enum.Enum):
    REPLICAS = enum.auto()  # Their number.
    PER_REPLICA = enum.auto()
    GLOBAL = enum.auto()


class Sizes:
    def __init__(self, program: Program, batched_by: Mapping[Route, Size] | None = None) -> None:
        """`batched_by` has the sizes that datasets are batched by, as a last resort."""
        self._program = program
        self._known: dict[Route, Size | None] = {}
        self._batched_by = {
            key: size for route, size in (batched_by or {}).items() for key in self._keys(route)
        }

    def of(self, node: ast.AST) -> Size | None:
        return self.along(Route(node))

    def along(self, route: Route) -> Size | None:
        """Arithmetic outranks names: a size that is multiplied by the replicas is per replica."""
        return self._evident(route) or _agreed(map(self._batched_by.get, self._keys(route)))

    def _evident(self, route: Route) -> Size | None:
        if route not in self._known:
            self._known[route] = None  # Ends a cycle.
            self._known[route] = self._size(route)
        return self._known[route]

    def _size(self, route: Route) -> Size | None:
        if is_replica_count(self._program, route.node):
            return Size.REPLICAS
        inputs = _inputs(self._program, route)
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
                counts = any(is_replica_count(self._program, side) for side in (a, b))
                only_rounds = isinstance(getattr(a, "op", None), ast.FloorDiv)
                if counts and any(_NO_SIZE.search(last_name(side).lower()) for side in (a, b)):
                    return Size.REPLICAS  # Times some other factor, which is no fault.
                return Size.GLOBAL if counts and not only_rounds else None
            case (
                ast.BinOp(op=ast.FloorDiv() | ast.Div(), right=divisor)
                | ast.AugAssign(op=ast.FloorDiv(), value=divisor)
            ):
                return Size.PER_REPLICA if is_replica_count(self._program, divisor) else None
            case ast.Call() if last_name(node) == "get_per_replica_batch_size":
                return Size.PER_REPLICA
            case ast.Name() if any(map(_is_first_of_shape, self._program.bindings(node))):
                return Size.PER_REPLICA
            case ast.Subscript(value=shape, slice=ast.Constant(value=0)):
                names = map(last_name, self._program.trail(shape))
                return Size.PER_REPLICA if "shape" in names else None
        return None

    @cached_property
    def _used_as(self) -> dict[Hashable, Size | None]:
        """The sizes that something multiplies or divides by the replicas, by their origin."""
        found: dict[Hashable, Size | None] = {}
        for module in self._program.modules.values():
            for node in filter(self._is_about_batches, module.all(ast.BinOp)):
                if (result := self._computed(node)) and result is not Size.REPLICAS:
                    is_swapped = is_replica_count(self._program, node.left)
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
        values = (getattr(x, "value", None) for side in sides for x in self._program.origins(side))
        return any(isinstance(value, int) for value in values)

    def _keys(self, route: Route, depth: int = 0) -> list[Hashable]:
        inputs = _inputs(self._program, route) if depth < 8 else []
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
def is_replica_count(program: Program, node: ast.AST) -> bool:
    steps = program.routes(Route(node))
    inside = (
        x for step in steps if isinstance(step.node, ast.Call) for x in _inputs(program, step)
    )
    further = [step for each in inside for step in program.routes(each)]
    return any(_COUNT.fullmatch(last_name(step.node).lower()) for step in (*steps, *further))


def _inputs(program: Program, route: Route) -> list[Route]:
    node = route.node
    if isinstance(node, ast.Call) and last_name(node) in _CASTS and program.called(node):
        return [Route(each, route.calls) for each in node.args[:1]]
    return program.steps(route)


def _named(node: ast.AST) -> Size | None:
    name = "" if isinstance(node, ast.Call) else last_name(node).lower()
    if not _BATCH.search(name):
        return None
    return Size.GLOBAL if "global" in name else Size.PER_REPLICA if _LOCAL.search(name) else None
