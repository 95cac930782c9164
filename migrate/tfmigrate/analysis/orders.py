"""Which iterations take their order from a set or a directory listing."""

import ast
import functools
from collections import defaultdict
from collections.abc import Sequence

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    assigned_value,
    code_of,
    module_of,
    parent,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import method_name, positional
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached, grouped, reachable

_LISTINGS = (
    *("glob.glob", "glob.iglob", "os.listdir", "tf.io.gfile.glob", "tf.io.gfile.listdir"),
    *("tf.gfile.Glob", "tf.gfile.ListDirectory"),
)
SET_METHODS = ("union", "intersection", "difference", "symmetric_difference")
_KEEPING_ORDER = tuple(
    f"builtins.{name}"
    for name in ("list", "tuple", "enumerate", "zip", "dict", "reversed", "map", "filter", "iter")
)


class Orders:
    """Follows a collection back to what gave it its order."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.unordered: dict[ast.expr, list[ast.expr]] = {}  # What is iterated, and its origins.
        self.visited: set[ast.AST] = set()  # Every value that an order was followed through.

    @functools.cached_property
    def _stored(self) -> dict[object, list[ast.expr]]:
        """The values that are put under each constant key or attribute name, anywhere."""
        found = defaultdict(list)
        for module in self.project.modules.values():
            for node in module.all(ast.Dict):
                for key, value in zip(node.keys, node.values, strict=True):
                    found[getattr(key, "value", None)].append(value)
            for keyword in module.all(ast.keyword):
                if not self.project.functions(getattr(parent(keyword), "func", None)):
                    found[keyword.arg].append(keyword.value)
            for target in [*module.all(ast.Attribute), *module.all(ast.Subscript)]:
                if stored := assigned_value(target):
                    found[_key(target)].append(stored)
        return found

    def values(self, node: ast.expr) -> list[ast.expr]:
        """The expressions that `node` may have come from unchanged, itself included."""
        return reachable([node], self._sources)

    @cached
    def _sources(self, node: ast.expr) -> list[ast.expr]:
        """Keys and attributes count by their names alone, since settings travel far."""
        key = constant(positional(node)) if method_name(node) == "get" else _key(node)
        if isinstance(key, str) and self.project.names.resolve(node) is None:
            return self._stored.get(key, [])
        return [each for each in self.project.sources(node) if isinstance(each, ast.expr)]

    def _is_unordered(self, node: ast.expr) -> bool:
        method = method_name(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr | ast.Sub):
            parts = [x for side in (node.left, node.right) for x in self.values(side)]
            return any(
                _is_view(x) or isinstance(x, ast.Set) or makes_set(self.project, x) for x in parts
            )
        if isinstance(node, ast.Set):  # Sets of numbers have the same order everywhere.
            is_single = len(node.elts) == 1 and not isinstance(node.elts[0], ast.Starred)
            return not (is_single or all(isinstance(constant(x), int | float) for x in node.elts))
        if makes_set(self.project, node) and holds_numbers(node):
            return False
        return (
            is_listing(self.project, node) or makes_set(self.project, node) or method in SET_METHODS
        )

    def forget(self) -> None:
        self.unordered, self.visited = {}, set()

    def iterated(self, node: ast.expr) -> None:
        """Note that the order of `node`'s items matters."""
        values = self.values(node)
        if origins := [value for value in values if self._is_unordered(value)]:
            self.unordered[node] = origins
        for value in values:
            if value not in self.visited:
                self.visited.add(value)
                for source in self._ordered_by(value):
                    self.iterated(source)

    @cached
    def _ordered_by(self, node: ast.expr) -> list[ast.expr]:
        """The iterations that decide the order of a list or dict."""
        name = self.project.called(node)
        if isinstance(node, Comprehension) and not isinstance(node, ast.SetComp):
            return [generator.iter for generator in node.generators]
        if name in _KEEPING_ORDER or name.endswith(
            (".fromkeys", ".OrderedDict", ".chain", ".tqdm")
        ):
            return list(node.args)  # type: ignore[attr-defined]
        if _is_view(node) or method_name(node) == "copy":
            return [node.func.value]  # type: ignore[attr-defined]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return [node.left, node.right]
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            return [node.value]
        if isinstance(node, ast.List | ast.Tuple):
            return [item.value for item in node.elts if isinstance(item, ast.Starred)]
        found: list[ast.expr] = []
        for place in self._fillings(node):
            found += (loop.iter for loop in ancestors(place) if isinstance(loop, ast.For))
            if isinstance(place, ast.YieldFrom):
                found.append(place.value)
            elif getattr(parent(place), "attr", "") == "extend":
                found += getattr(parent(parent(place)), "args", [])
        return found

    def _fillings(self, node: ast.expr) -> Sequence[ast.expr]:
        """Where items are put into a list or a dict, or yielded by a generator."""
        if isinstance(node, ast.Call):
            code = code_of(each.node for each in self.project.functions(node.func))
            return [x for x in code if isinstance(x, ast.Yield | ast.YieldFrom)]
        symbol = self.project.names.resolve(node)
        if isinstance(symbol, Variable) and symbol.bindings:
            return [x for x in uses_of(symbol.bindings[0], symbol.name) if is_filled(x)]
        return self._filled.get((module_of(node), getattr(node, "attr", "")), [])

    @functools.cached_property
    def _filled(self) -> dict[tuple[object, str], list[ast.Attribute]]:
        filled = filter(is_filled, self.project.all(ast.Attribute))
        return grouped(filled, lambda node: (module_of(node), node.attr))


def holds_numbers(node: ast.expr) -> bool:
    given = node.generators[0].iter if isinstance(node, ast.SetComp) else None
    if isinstance(node, ast.SetComp) and not isinstance(node.elt, ast.Name):
        return False
    for part in [given] if given else getattr(node, "args", []):
        items = getattr(part, "elts", [])
        is_range = getattr(getattr(part, "func", 0), "id", "") == "range"
        return is_range or bool(items and all(isinstance(constant(x), int | float) for x in items))
    return False


def _key(node: ast.AST) -> object:
    key = constant(node.slice) if isinstance(node, ast.Subscript) else getattr(node, "attr", None)
    return key if isinstance(key, str) else None


def _is_view(node: ast.expr) -> bool:
    return method_name(node) in ("items", "keys", "values")


def is_listing(project: Project, node: ast.AST) -> bool:
    name, method = project.called(node), method_name(node)
    return name in _LISTINGS or (not name and method in ("glob", "iterdir", "rglob"))


def makes_set(project: Project, node: ast.expr) -> bool:
    made = project.called(node) in ("builtins.set", "builtins.frozenset")
    return made or isinstance(node, ast.SetComp)


def is_filled(use: ast.expr) -> bool:
    above = parent(use)
    stored = isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Store)
    return stored or getattr(above, "attr", "") in ("append", "extend", "update", "setdefault")
