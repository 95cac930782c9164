"""Recognizes the ways in which code asks for one static size of a tensor."""

import ast

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import assigned_value, parent, reaching
from tfmigrate.analysis.node_forms import argument, is_store, method_name, receiver
from tfmigrate.rules.lift.helpers.calls import Calls
from tfmigrate.rules.lift.helpers.changes import Usage

_DEEPEST = 8


def _only_binding(node: ast.AST) -> ast.AST | None:
    found = reaching(node) if isinstance(node, ast.Name) and not is_store(node) else []
    return found[0] if len(found) == 1 else None


def shape_of(calls: Calls, node: ast.AST | None, depth: int = 0) -> ast.expr | None:
    """The tensor whose shape `node` is."""
    if node is None or depth > _DEEPEST:
        return None
    if isinstance(node, ast.Attribute):
        return node.value if node.attr == "shape" and not calls.project.name_of(node) else None
    if (binding := _only_binding(node)) is not None:
        tensor = shape_of(calls, assigned_value(binding), depth + 1)
        return tensor if tensor and Usage.CHANGED not in calls.changes.usage(binding) else None
    if not isinstance(node, ast.Call):
        return None
    if method_name(node) == "get_shape" and not node.args:
        return receiver(node)
    if method_name(node) == "as_list":
        return shape_of(calls, receiver(node), depth + 1)
    functions = [each.node for each in calls.project.functions(node.func) if not each.bound]
    return argument(node, 0) if functions and all(map(calls.gives_shape, functions)) else None


def dimension(calls: Calls, node: ast.AST | None, depth: int = 0) -> tuple[ast.expr, int] | None:
    """The tensor and the axis whose size `node` is."""
    if isinstance(node, ast.Subscript):
        index = None if isinstance(node.slice, ast.Name) else constant(node.slice)
        tensor = shape_of(calls, node.value) if type(index) is int else None
        return None if tensor is None or index is None else (tensor, index)
    binding = None if node is None or depth > _DEEPEST else _only_binding(node)
    if binding is None:
        return None
    if value := assigned_value(binding):
        return dimension(calls, value, depth + 1)
    targets = parent(binding)
    if not isinstance(targets, ast.Tuple | ast.List) or not isinstance(parent(targets), ast.Assign):
        return None
    index = next(place for place, each in enumerate(targets.elts) if each is binding)
    if any(isinstance(each, ast.Starred) for each in targets.elts[:index]):
        index -= len(targets.elts)
    tensor = shape_of(calls, parent(targets).value)
    return None if tensor is None else (tensor, index)
