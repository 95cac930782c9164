"""Tells per-replica batch sizes from global ones, by how they are computed and named."""

import ast
import enum
import re
from functools import cached_property

from tfmigrate.analysis.project import Project
from tfmigrate.checks.origins import last_name, sources, trail
from tfmigrate.checks.program import Program

_COUNT = re.compile(
    r"(?:n|num|number_of)_?(?:replicas|workers|gpus|devices|cores)(?:_in_sync)?|world_size"
    r"|replicas|(?:replica|worker|gpu)_count"
)
_LOCAL = re.compile(r"per_?(?:replica|gpu|device|core|worker)|(?:local|replica)_batch")
_CASTS = ("tf.cast", "tf.constant", "builtins.float", "builtins.int")


class Size(enum.Enum):
    REPLICAS = enum.auto()  # Their number.
    PER_REPLICA = enum.auto()
    GLOBAL = enum.auto()


class Sizes:
    def __init__(self, program: Program) -> None:
        self._project = program.project
        self._known: dict[ast.AST, Size | None] = {}

    def of(self, node: ast.AST) -> Size | None:
        """Arithmetic outranks names: a size that is multiplied by the replicas is per replica."""
        if node not in self._known:
            self._known[node] = None  # Ends a cycle.
            self._known[node] = self._size(node)
        return self._known[node]

    def _size(self, node: ast.AST) -> Size | None:
        if self._is_count(node):
            return Size.REPLICAS
        if own := self._computed(node) or self._used_as.get(node):
            return own
        found = set(map(self.of, _inputs(self._project, node)))
        return None if len(found) > 1 else next(filter(None, found), _named(node))

    def _is_count(self, node: ast.AST) -> bool:
        return is_replica_count(self._project, node)

    def _computed(self, node: ast.AST) -> Size | None:
        match node:
            case (
                ast.BinOp(left=a, op=ast.Mult(), right=b)
                | ast.AugAssign(target=a, op=ast.Mult(), value=b)
            ):
                return Size.GLOBAL if self._is_count(a) or self._is_count(b) else None
            case (
                ast.BinOp(op=ast.FloorDiv() | ast.Div(), right=divisor)
                | ast.AugAssign(op=ast.FloorDiv(), value=divisor)
            ):
                return Size.PER_REPLICA if self._is_count(divisor) else None
            case ast.Call() if last_name(node) == "get_per_replica_batch_size":
                return Size.PER_REPLICA
            case ast.Subscript(value=shape, slice=ast.Constant(value=0)):
                return Size.PER_REPLICA if last_name(shape) == "shape" else None
        return None

    @cached_property
    def _used_as(self) -> dict[ast.AST, Size]:
        """Where the sizes are written down that something multiplies or divides by the replicas."""
        found: dict[ast.AST, Size] = {}
        for module in self._project.modules.values():
            for node in module.all(ast.BinOp) if _COUNT.search(module.text.lower()) else ():
                result = self._computed(node)
                size = node.right if result and self._is_count(node.left) else node.left
                if result and "batch" in last_name(size).lower():
                    other = Size.GLOBAL if result is Size.PER_REPLICA else Size.PER_REPLICA
                    found |= dict.fromkeys(sources(self._project, size), other)
        return found


def is_replica_count(project: Project, node: ast.AST) -> bool:
    steps = trail(project, node)
    inside = (x for step in steps if isinstance(step, ast.Call) for x in _inputs(project, step))
    steps += [step for each in inside for step in trail(project, each)]
    return any(_COUNT.fullmatch(last_name(step).lower()) for step in steps)


def _inputs(project: Project, node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Call) and project.called(node) in _CASTS:
        return [*node.args[:1]]
    return sources(project, node)


def _named(node: ast.AST) -> Size | None:
    name = "" if isinstance(node, ast.Call) else last_name(node).lower()
    if not re.search(r"batch|^per_|^global(_size|_bs)?$", name):
        return None
    return Size.GLOBAL if "global" in name else Size.PER_REPLICA if _LOCAL.search(name) else None
