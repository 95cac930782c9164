"""The sizes in a shape were `Dimension` objects, and are now plain numbers or None."""

import ast

from tfmigrate.analysis.modules import assigned_value, reaching
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.analysis.tracer import bound_to
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule

_SHAPE_METHODS = ("get_shape", "with_rank", "with_rank_at_least", "with_rank_at_most", "merge_with")
_DIMENSION_METHODS = ("assert_is_compatible_with", "is_compatible_with", "merge_with")


@node_rule(ast.Attribute, members=["value", *_DIMENSION_METHODS])
def dimension_member(site: Site) -> str | None:
    node = site.node
    if not isinstance(node.ctx, ast.Load):
        return None
    if not any(mark in site.editor.module.text for mark in ("tensorflow", "tf.", "get_shape")):
        return None
    size = node.value
    if node.attr != "value":
        if not isinstance(size, ast.Subscript) or not _is_size(site, size):
            return None
        return f"{site.text(size.value)}.dims[{site.text(size.slice)}].{node.attr}"
    if _is_size(site, size):
        return site.text(size)
    if _may_be_size(size):
        return f"{site.spell('tf.compat.dimension_value')}({site.argument(size)})"
    return None


def _is_size(site: Site, node: ast.AST | None, depth: int = 4) -> bool:
    if isinstance(node, ast.Subscript):
        return not isinstance(node.slice, ast.Slice) and _is_shape(site, node.value, depth)
    if isinstance(node, ast.BinOp):
        return _is_size(site, node.left, depth) or _is_size(site, node.right, depth)
    if not isinstance(node, ast.Name) or not depth:
        return False
    bindings = reaching(node)
    return bool(bindings) and all(_binds_size(site, each, depth - 1) for each in bindings)


def _binds_size(site: Site, binding: ast.AST, depth: int) -> bool:
    bound = bound_to(binding)
    if bound is None or len(bound.steps) > 1:
        return False
    return (_is_shape if bound.steps else _is_size)(site, bound.node, depth)


def _is_shape(site: Site, node: ast.AST | None, depth: int) -> bool:
    if isinstance(node, ast.Subscript):
        return isinstance(node.slice, ast.Slice) and _is_shape(site, node.value, depth)
    if isinstance(node, ast.Call):
        return method_name(node) in _SHAPE_METHODS or site.project.called(node) == "tf.TensorShape"
    if isinstance(node, ast.Name) and depth and (bindings := reaching(node)):
        return all(_is_shape(site, assigned_value(each), depth - 1) for each in bindings)
    return isinstance(node, ast.Attribute) and node.attr == "shape"


def _may_be_size(node: ast.expr) -> bool:
    """`dimension_value` is right for a number and for a `Dimension`, so a name is enough."""
    if not isinstance(node, ast.Subscript):
        return False
    while isinstance(node, ast.Subscript):
        node = node.value
    return "shape" in getattr(node, "id", getattr(node, "attr", "")).lower()
