"""Recognizes the ways in which code asks for static sizes of a tensor."""

import ast
from typing import NamedTuple

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import assigned_value, parent, reaching
from tfmigrate.analysis.node_forms import argument, is_store, method_name, receiver
from tfmigrate.rules.lift.helpers.calls import Calls
from tfmigrate.rules.lift.helpers.changes import Usage

_DEEPEST = 8


class Shape(NamedTuple):
    tensor: ast.expr
    suffix: str = ""  # What makes it of a `TensorShape`.
    is_static: bool = True  # Else it has tensors for the sizes that are not known.


class Size(NamedTuple):
    tensor: ast.expr
    suffix: str
    has_batch: bool  # That size differs between modes.


def _only_binding(node: ast.AST) -> ast.AST | None:
    found = reaching(node) if isinstance(node, ast.Name) and not is_store(node) else []
    return found[0] if len(found) == 1 else None


def shape_of(calls: Calls, node: ast.AST | None, depth: int = 0) -> Shape | None:
    if node is None or depth > _DEEPEST:
        return None
    if isinstance(node, ast.Attribute):
        is_shape = node.attr == "shape" and not calls.project.name_of(node)
        return Shape(node.value) if is_shape else None
    if (binding := _only_binding(node)) is not None:
        shape = shape_of(calls, assigned_value(binding), depth + 1)
        return shape if shape and Usage.CHANGED not in calls.changes.usage(binding) else None
    if not isinstance(node, ast.Call):
        return None
    if method_name(node) == "get_shape" and (tensor := receiver(node)) and not node.args:
        return Shape(tensor)
    if method_name(node) == "as_list":
        shape = shape_of(calls, receiver(node), depth + 1)
        return shape and shape._replace(suffix=".as_list()")
    functions = [each.node for each in calls.project.functions(node.func) if not each.bound]
    tensor = argument(node, 0) if functions and all(map(calls.gives_shape, functions)) else None
    return Shape(tensor, is_static=False) if tensor else None


def dimension(calls: Calls, node: ast.AST | None, depth: int = 0) -> Size | None:
    """One size, or the last ones."""
    if isinstance(node, ast.Subscript):
        return _indexed(calls, node)
    binding = None if node is None or depth > _DEEPEST else _only_binding(node)
    if binding is None:
        return None
    if value := assigned_value(binding):
        size = dimension(calls, value, depth + 1)
        return size if size and Usage.CHANGED not in calls.changes.usage(binding) else None
    targets = parent(binding)
    if not isinstance(targets, ast.Tuple | ast.List) or not isinstance(parent(targets), ast.Assign):
        return None
    index = next(place for place, each in enumerate(targets.elts) if each is binding)
    if any(isinstance(each, ast.Starred) for each in targets.elts[:index]):
        index -= len(targets.elts)
    shape = shape_of(calls, parent(targets).value)
    return shape and Size(shape.tensor, f"[{index}]", index == 0)


def _indexed(calls: Calls, node: ast.Subscript) -> Size | None:
    part = node.slice
    is_tail = isinstance(part, ast.Slice) and not (part.upper or part.step)
    first = part.lower if isinstance(part, ast.Slice) else part
    index = None if isinstance(first, ast.Name) else constant(first)
    shape = shape_of(calls, node.value) if type(index) is int else None
    if shape is None:
        return None
    if not isinstance(part, ast.Slice):
        return Size(shape.tensor, f"[{index}]", index == 0)
    fits = is_tail and shape.is_static and index in (-1, 1, 2, 3)
    return Size(shape.tensor, f"{shape.suffix}[{index}:]", False) if fits else None
