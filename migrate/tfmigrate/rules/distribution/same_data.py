"""Has each script that may run on a cluster begin by making its workers alike."""

import ast

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.project import Project
from tfmigrate.editing.imports import is_first_import
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.strategy_placement import distributing_scripts, names_cluster

_WHY = "First, so that workers get the same sets, listings and seeds."


@project_rule
def same_data(context: Context) -> None:
    for script in distributing_scripts(context):
        body = script.tree.body
        if script.path in context.run.writable and not any(map(is_first_import, body)):
            line = f"import {_module(context.project, script)}  # noqa: F401"
            first = next(x for index, x in enumerate(body) if not _must_lead(x, index))
            editor = context.editor(first)
            is_import = isinstance(first, ast.Import | ast.ImportFrom)
            editor.insert_before(first, f"# {_WHY}\n{line}\n", above_comments=not is_import)


def _module(project: Project, script: Module) -> str:
    return support.SAME_DATA_ALWAYS if names_cluster(project, script) else support.SAME_DATA


def _must_lead(statement: ast.stmt, index: int) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return (is_text and index == 0) or getattr(statement, "module", None) == "__future__"
