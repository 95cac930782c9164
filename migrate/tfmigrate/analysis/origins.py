"""The expressions that may have computed an array or a frame, or the whole that it is part of."""

import ast

from tfmigrate.analysis.node_forms import argument, last_name, method_name, positional, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.tracer import MOST_ROUTES, Route, Step, key_of


def origins(project: Project, node: ast.AST, steps: tuple[Step, ...] = ()) -> list[Route]:
    """A slice or a copy stands for its source, and a fetch for the tensors that it is given."""

    def earlier(route: Route) -> list[Route]:
        is_batch = method_name(route.node) == "get_next"  # It has other axes than its iterator.
        return [] if is_batch else project.earlier(route) or _same_kind(project, route)

    found = reachable([Route(node, (), steps)], earlier, MOST_ROUTES)
    return [each for each in found if not earlier(each)]


def _same_kind(project: Project, route: Route) -> list[Route]:
    node, calls, steps = route
    method = "" if project.called(node) else method_name(node)
    source: ast.AST | None = None
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        source = node.value
    elif method == "run":
        source = argument(node, 0, "fetches")
    elif method in ("eval", "numpy", "copy"):
        source = receiver(node)
    elif last_name(node) == "train_test_split" and steps and type(at := key_of(steps[0])) is int:
        source, steps = positional(node, at // 2), steps[1:]
    return [Route(source, calls, steps)] if source else []
