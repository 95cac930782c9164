"""A script that names its cluster itself is a lone process until then, on every machine."""

import ast
import textwrap
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.file_changes import path_read_by
from tfmigrate.analysis.modules import Module, block_of, function_of, module_of, position
from tfmigrate.analysis.node_forms import is_store, last_name
from tfmigrate.analysis.orders import is_filled
from tfmigrate.analysis.project import Project, is_main_guard, own_nodes
from tfmigrate.engine.context import Context
from tfmigrate.rules.distribution.strategy_placement import is_naming, names_cluster

_STRATEGY = "keras_support.distribute.multi_worker_strategy"


def name_cluster_before(context: Context, changes: set[ast.AST]) -> set[ast.AST]:
    """Move the statement that names it above these calls. Returns those that still come first."""
    project, moves = context.project, {}
    left: set[ast.AST] = set()
    for script in (x for x in project.entry_points if changes and names_cluster(project, x)):
        levels = list(_before_naming(project, _run_by(project, script), set()))
        early = project.code_reached([x for before, _ in levels for x in before], only=_is_call)
        if _is_given_cluster(project, script) or _STRATEGY in map(project.called, early):
            continue
        for before, naming in levels:
            made = [changes.intersection(project.code_reached([x], only=_is_call)) for x in before]
            passed = before[next((i for i, calls in enumerate(made) if calls), len(before)) :]
            if passed and _can_lead(project, naming, passed, changes):
                moves[naming] = passed[0]
            else:
                left.update(*made)
    for naming, first in moves.items():
        editor = context.editor(naming)
        code = textwrap.dedent(editor.indentation(naming) + module_of(naming).source(naming))
        editor.insert_before(first, code)
        editor.remove(naming)
    return left


def _can_lead(
    project: Project, naming: ast.stmt, passed: list[ast.stmt], changes: set[ast.AST]
) -> bool:
    """Whether it does little else, and has no name in common with what those statements set."""
    own, others = (list(project.code_reached(x)) for x in ([naming], passed))
    calls = [x for x in own if isinstance(x, ast.Call)]
    does_more = any(x in changes or project.called(x) == _STRATEGY for x in calls)
    reads_files = any(path_read_by(project, x) for x in calls)
    between = (x for x in block_of(naming) if position(passed[0]) < position(x) < position(naming))
    if does_more or reads_files or passed[0] not in block_of(naming) or set(between) - {*passed}:
        return False
    used, used_by_others = ({last_name(x) for x in code if _is_name(x)} for code in (own, others))
    return used.isdisjoint(_set_by(others)) and used_by_others.isdisjoint(
        _set_by(own_nodes(naming))
    )


def _is_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute)


def _set_by(code: Iterable[ast.AST]) -> Iterator[str]:
    for node in code:
        if isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif _is_name(node) and (is_store(node) or is_filled(node)):  # type: ignore[arg-type]
            yield last_name(node)


def _is_given_cluster(project: Project, script: Module) -> bool:
    """Whether it only corrects the TF_CONFIG that it is started with."""
    texts = (x for each in project.imported_by(script) for x in each.all(ast.Constant))
    named = [x for x in texts if x.value == "TF_CONFIG"]
    readers = {function_of(x) for x in named if not is_naming(project, x)}
    setters = [function_of(x) for x in named if is_naming(project, x)]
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
) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    """For each block on the way there: the statements that run first, and the one that leads on."""
    run = [x for x in block if not isinstance(x, ast.FunctionDef | ast.ClassDef)]
    first = next((x for x in run if _names(project, x)), None)
    if first is None:
        return
    yield run[: run.index(first)], first
    blocks = [getattr(first, name, []) for name in ("body", "orelse")]
    if not any(blocks):
        named = (x for x in own_nodes(first) if isinstance(x, ast.Name | ast.Attribute))
        functions = {f.node for x in named for f in project.functions(x)} - entered
        entered.update(functions)
        blocks = [x.body for x in functions if isinstance(x, ast.FunctionDef)]
    for inner in blocks:
        yield from _before_naming(project, inner, entered)


def _names(project: Project, statement: ast.stmt) -> bool:
    return any(is_naming(project, x) for x in project.code_reached([statement], only=_may_name))


def _is_call(node: ast.AST) -> bool:
    return type(node) is ast.Call


def _may_name(node: ast.AST) -> bool:
    return _is_call(node) or getattr(node, "value", None) == "TF_CONFIG"
