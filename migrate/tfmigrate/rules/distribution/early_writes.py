"""A script that names its cluster itself is a lone process until then, on every machine."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import Module, function_of
from tfmigrate.analysis.project import Project, is_main_guard, own_nodes
from tfmigrate.rules.distribution.strategy_placement import _is_naming, names_cluster

_STRATEGY = "keras_support.distribute.multi_worker_strategy"


def calls_before_cluster(project: Project) -> set[ast.AST]:
    """Those that a script makes before it names a cluster that it then trains in."""
    found: set[ast.AST] = set()
    for script in (x for x in project.entry_points if names_cluster(project, x)):
        if not _is_given_cluster(project, script):
            early = list(_before_naming(project, _run_by(project, script), set()))
            if _STRATEGY not in map(project.called, early):
                found.update(early)
    return found


def _is_given_cluster(project: Project, script: Module) -> bool:
    """Whether it only corrects the TF_CONFIG that it is started with."""
    texts = (x for each in project.imported_by(script) for x in each.all(ast.Constant))
    named = [x for x in texts if x.value == "TF_CONFIG"]
    readers = {function_of(x) for x in named if not _is_naming(project, x)}
    setters = [function_of(x) for x in named if _is_naming(project, x)]
    return bool(setters) and readers.issuperset(setters)


def _run_by(project: Project, script: Module) -> list[ast.stmt]:
    """Its imports run first, unless it names the cluster above them."""
    imported = (x for each in project.imported_by(script)[1:] for x in each.tree.body)
    own = script.tree.body
    imports = [i for i, x in enumerate(own) if isinstance(x, ast.Import | ast.ImportFrom)]
    last = max(imports, default=0)
    return [*own[:last], *(x for x in imported if not is_main_guard(x)), *own[last:]]


def _before_naming(
    project: Project, block: list[ast.stmt], entered: set[ast.AST]
) -> Iterator[ast.AST]:
    run = [x for x in block if not isinstance(x, ast.FunctionDef | ast.ClassDef)]
    first = next((x for x in run if _names(project, x)), None)
    if first is None:
        return
    yield from project.code_reached(run[: run.index(first)], only=_is_call)
    blocks = [getattr(first, name, []) for name in ("body", "orelse")]
    if not any(blocks):
        named = (x for x in own_nodes(first) if isinstance(x, ast.Name | ast.Attribute))
        functions = {f.node for x in named for f in project.functions(x)} - entered
        entered.update(functions)
        blocks = [x.body for x in functions if isinstance(x, ast.FunctionDef)]
    for inner in blocks:
        yield from _before_naming(project, inner, entered)


def _names(project: Project, statement: ast.stmt) -> bool:
    return any(_is_naming(project, x) for x in project.code_reached([statement], only=_may_name))


def _is_call(node: ast.AST) -> bool:
    return type(node) is ast.Call


def _may_name(node: ast.AST) -> bool:
    return _is_call(node) or getattr(node, "value", None) == "TF_CONFIG"
