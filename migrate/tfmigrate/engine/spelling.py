"""Writes a TensorFlow name anew only where its present spelling will not do."""

import ast

from tfmigrate.analysis.modules import assigned_value, bindings_of
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Site


def respelled(site: Site, node: ast.expr, name: str) -> str:
    """The text by which `node` means the current `name`."""
    if site.project.name_of(node) == name and _turns_plain(site.project, node):
        return site.text(node)
    return site.spell(name)


def as_v1(site: Site, name: str) -> str:
    return site.spell(f"tf.compat.v1{name.removeprefix('tf')}")


def _turns_plain(project: Project, node: ast.expr | None) -> bool:
    """Whether `node` avoids `compat`, once the aliases of `compat.v1` itself are plain."""
    if node is None or not project.flavor_of(node):
        return node is not None
    if isinstance(node, ast.Attribute):
        return node.attr not in ("v1", "v2") and _turns_plain(project, node.value)
    if project.name_of(node) == "tf" or not isinstance(node, ast.Name):
        return True
    values = [assigned_value(binding) for binding in bindings_of(node)]
    return len(values) == 1 and _turns_plain(project, values[0])
