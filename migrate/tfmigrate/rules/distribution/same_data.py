"""Has each script that may run on a cluster begin by making its workers alike."""

import ast
import itertools
from collections.abc import Iterator

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.modules import Module, module_of
from tfmigrate.analysis.project import Project, is_main_guard, own_nodes
from tfmigrate.editing.imports import is_first_import
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.strategy_placement import distributing_scripts, names_cluster

_WHY = "First, so that workers get the same sets, listings and seeds."


@project_rule
def same_data(context: Context) -> None:
    project = context.project
    wanted: dict[Module, str] = {}
    for script in distributing_scripts(context):
        name = support.SAME_DATA_ALWAYS if names_cluster(project, script) else support.SAME_DATA
        for module in (script, *_run_before(project, script)):
            if wanted.get(module) != support.SAME_DATA_ALWAYS:
                wanted[module] = name
    for module, name in wanted.items():
        body = module.tree.body
        if module.path in context.run.writable and not any(map(is_first_import, body)):
            first = next(x for index, x in enumerate(body) if not _must_lead(x, index))
            is_import = isinstance(first, ast.Import | ast.ImportFrom)
            code = f"# {_WHY}\nimport {name}  # noqa: F401  # isort: skip\n"
            context.editor(first).insert_before(first, code, above_comments=not is_import)


def _run_before(project: Project, script: Module) -> Iterator[Module]:
    """Under `python -m` the packages above a script are imported first, and may prepare data."""
    for folder in script.path.parents[:-1]:
        package = project.modules.get(folder / "__init__.py")
        loaded = project.imported_by(package) if package else []
        if package and any(_calls_on_import(module) for module in loaded):
            yield package


def _calls_on_import(module: Module) -> bool:
    statements = itertools.filterfalse(is_main_guard, module.tree.body)
    return any(isinstance(node, ast.Call) for each in statements for node in own_nodes(each))


def _must_lead(statement: ast.stmt, index: int) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    # In a notebook, such an import is the comment of a `pass`.
    line = module_of(statement).lines[statement.lineno - 1]
    is_hidden = isinstance(statement, ast.Pass) and "from __future__" in line
    return (is_text and index == 0) or is_hidden or getattr(statement, "module", "") == "__future__"
