"""Points every alias of `compat.v1` or `compat.v2` itself at plain TensorFlow."""

import ast

from tfmigrate.analysis.modules import bindings_of
from tfmigrate.analysis.statements import lone_guard
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule


def _is_compat_root(site: Site, node: ast.AST) -> bool:
    return site.project.name_of(node) == "tf" and bool(site.project.flavor_of(node))


def _plain_import(local: str) -> str:
    return "import tensorflow" if local == "tensorflow" else f"import tensorflow as {local}"


@node_rule(ast.Import, ast.ImportFrom)
def compat_import(site: Site) -> None:
    statement = site.node
    if isinstance(statement, ast.ImportFrom) and not (statement.module or "").startswith("tensorf"):
        return  # The module that it comes from is converted itself.
    roots = [
        alias for alias in statement.names if _is_compat_root(site, alias) and alias.name != "*"
    ]
    if not roots:
        return
    lines = [_plain_import(alias.asname or alias.name) for alias in roots]
    others = ", ".join(site.text(alias) for alias in statement.names if alias not in roots)
    if others:
        source = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        lines.append(f"{source}import {others}")
    site.editor.replace_statement(statement, "\n".join(lines))


@node_rule(ast.Assign)
def compat_assignment(site: Site) -> None:
    target, value = site.node.targets[0], site.node.value
    if not isinstance(target, ast.Name) or site.project.name_of(target) != "tf":
        return
    if not _is_compat_root(site, value):
        return
    if not any(isinstance(binding, ast.alias) for binding in bindings_of(target)):
        while isinstance(value, ast.Attribute):
            value = value.value
        site.editor.replace(site.node.value, site.text(value))
        return
    site.editor.defer(site.node, lambda: site.editor.remove(lone_guard(site.node) or site.node))
