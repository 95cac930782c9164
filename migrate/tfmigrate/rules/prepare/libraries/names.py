"""Modules and functions that other libraries moved get their new names. The rest is reported."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.catalog import libraries, within
from tfmigrate.analysis.fallbacks import has_fallback
from tfmigrate.analysis.modules import Module, bindings_of, parent, uses_of
from tfmigrate.analysis.outside_names import outside_names
from tfmigrate.analysis.project import Project
from tfmigrate.editing.imports import remove_binding
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import node_rule, project_rule
from tfmigrate.engine.source_version import predates_numpy_2
from tfmigrate.rules.prepare.libraries.common import (
    REMOVED,
    SIGNED_ANEW,
    imported_libraries,
    respelled,
)

_REMEDIES = {
    "sklearn.cross_validation sklearn.grid_search": "`sklearn.model_selection` has the same "
    "classes. A splitter now gets the data in `split`, and a search keeps `cv_results_`.",
    "sklearn.preprocessing.Imputer": "Use `sklearn.impute.SimpleImputer`.",
    "sklearn.datasets": "Load the data with `sklearn.datasets.fetch_openml`, or from a file.",
    "sklearn.utils.linear_assignment_": "`scipy.optimize.linear_sum_assignment` gives the same "
    "pairs, as two arrays.",
    "imp": "`importlib.util` loads a module from a path.",
    "inspect.getargspec": "Use `inspect.getfullargspec`, where `keywords` is called `varkw`.",
}


@node_rule(ast.Import, ast.ImportFrom)
def moved_imports(site: Site) -> None:
    """Only the import changes, so that the local name and all its uses stay."""
    statement, clauses = site.node, {}
    for alias in statement.names:
        is_module = isinstance(statement, ast.Import)
        name = site.project.name_of(alias)
        name = alias.name if name and is_module else name
        is_direct = is_module or within(name, statement.module or "")
        new = libraries.equivalent(name) if is_direct and not has_fallback(alias) else None
        if is_direct and name in SIGNED_ANEW and predates_numpy_2(site):
            new = SIGNED_ANEW[name]
        if new and alias.name != "*" and (alias.asname or "." not in alias.name):
            home, _, last = new.rpartition(".")
            local = alias.asname or alias.name
            clauses[alias] = home, last if last == local else f"{last} as {local}"
    if not clauses:
        return
    by_home: dict[str, list[str]] = {}
    for alias in statement.names:
        home, clause = clauses.get(alias, (getattr(statement, "module", ""), ast.unparse(alias)))
        by_home.setdefault(home, []).append(clause)
    lines = (f"{f'from {x} ' if x else ''}import {', '.join(y)}" for x, y in by_home.items())
    site.editor.replace_statement(statement, "\n".join(lines))


def _removed_names(context: Context) -> Iterator[tuple[ast.AST, str]]:
    for module in context.modules:
        if not imported_libraries(context.project)[module].isdisjoint(libraries.roots()):
            named = [*outside_names(context.project, module), *_starred(context.project, module)]
            yield from (x for x in named if libraries.removed_part(x[1]) and not has_fallback(x[0]))


def _starred(project: Project, module: Module) -> Iterator[tuple[ast.AST, str]]:
    """The names that only `from numpy import *` can have supplied."""
    if "numpy" in map(project.name_of, module.scope.bindings.get("*", ())):
        for name, uses in module.uses.items():
            unbound = (x for x in uses if not bindings_of(x) and not project.names.resolve(x))
            yield from ((each, f"numpy.{name}") for each in unbound)


@project_rule
def moved_names(context: Context) -> None:
    for node, name in _removed_names(context):
        if not isinstance(node, ast.alias) and (new := libraries.equivalent(name)):
            context.editor(node).replace(node, respelled(context, node, new))
            context.run.mechanical[libraries.removed_part(name)] += 1
    for name, new in SIGNED_ANEW.items():
        for node in context.project.attributes(name.rpartition(".")[2]):
            if context.project.name_of(node) == name and predates_numpy_2(Site(context, node)):
                context.editor(node).replace(node, context.spell(node, new))


@project_rule
def imports_of_submodules(context: Context) -> None:
    """`import a.gone` also gave the name `a`, which may be all that is still used of it."""
    found = list(_removed_names(context))
    used = [name for node, name in found if not isinstance(node, ast.alias)]
    for node, name in found:
        is_plain = isinstance(node, ast.alias) and node.name == name and not node.asname
        if not is_plain or "." not in name or any(within(each, name) for each in used):
            continue
        root = name.partition(".")[0]
        if uses_of(node, root):
            context.editor(node).replace(node, root)
        else:
            remove_binding(context.editor(node), [node])


@project_rule
def removed_names(context: Context) -> None:
    for node, name in _removed_names(context):
        gone = libraries.removed_part(name)
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        imports = bindings_of(root) if isinstance(root, ast.Name) else []
        if imports and libraries.removed_part(context.project.name_of(root)):
            continue  # Its import is reported.
        if isinstance(parent(node), ast.ImportFrom) and not within(name, parent(node).module or ""):
            continue  # Another module of the project imports it first.
        remedy = next((x for names, x in _REMEDIES.items() if within(name, *names.split())), "")
        context.report(REMOVED, node, f"{gone} no longer exists", remedy)
