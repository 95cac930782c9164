"""Python 2 let a package's modules import each other without the dot."""

import ast
from collections.abc import Collection
from pathlib import PurePosixPath

from tfmigrate.analysis.project import is_main_guard
from tfmigrate.project.python2.grammar import has_future
from tfmigrate.project.python2.port import Port
from tfmigrate.project.splicing import splice


def with_relative_imports(path: PurePosixPath, text: str, neighbours: Collection[str]) -> str:
    """For a module that is imported as part of its package, in which these modules are too."""
    if has_future(text, "absolute_import"):
        return text
    port = Port(path, text)
    is_script = any(map(is_main_guard, port.tree.body))
    for statement in [*port.all(ast.Import), *port.all(ast.ImportFrom)]:
        lines = _relative(port, statement, neighbours)
        before = port.lines[statement.lineno - 1][: statement.col_offset]
        if not lines:
            continue
        if is_script and not before.strip():  # Run as a script, it has no package.
            inner = f"\n{before}{port.indent_unit}"
            lines = [
                f"if __package__:{inner}{inner.join(lines)}",
                f"else:{inner}{port.source(statement)}",
            ]
        port.replace(statement, ("; " if before.strip() else f"\n{before}").join(lines))
    return splice(text, port.edits)


def _relative(port: Port, statement: ast.AST, neighbours: Collection[str]) -> list[str]:
    match statement:
        case ast.ImportFrom(str(module), level=0) if module.partition(".")[0] in neighbours:
            return [port.source(statement).replace(f" {module}", f" .{module}", 1)]
        case ast.Import(aliases) if any(x.name.partition(".")[0] in neighbours for x in aliases):
            return [line for alias in aliases for line in _imports_of(alias, neighbours)]
    return []


def _imports_of(alias: ast.alias, neighbours: Collection[str]) -> list[str]:
    top, (package, _, name) = alias.name.partition(".")[0], alias.name.rpartition(".")
    if top not in neighbours:
        return [f"import {ast.unparse(alias)}"]
    if alias.asname or not package:
        return [f"from .{package} import {ast.unparse(ast.alias(name, alias.asname))}"]
    return [f"from . import {top}", f"from .{package} import {name} as _{name}"]
