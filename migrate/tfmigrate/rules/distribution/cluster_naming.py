"""What a script runs before it names its cluster, and whether the naming could come first."""

import ast
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.file_changes import Kind, change_of, path_read_by
from tfmigrate.analysis.modules import (
    Module,
    block_of,
    function_of,
    module_of,
    parent,
    position,
)
from tfmigrate.analysis.node_forms import is_store, last_name
from tfmigrate.analysis.orders import is_filled
from tfmigrate.analysis.project import Project, is_main_guard, own_nodes
from tfmigrate.analysis.statements import is_local
from tfmigrate.rules.distribution.strategy_placement import is_naming

_STRATEGY = "keras_support.distribute.multi_worker_strategy"


def way_to_naming(project: Project, script: Module) -> list[tuple[list[ast.stmt], ast.stmt]]:
    """As `_before_naming`. Empty if the script is a worker before it gets there."""
    levels = list(_before_naming(project, _run_by(project, script), set()))
    early = project.code_reached([x for before, _ in levels for x in before], only=is_call)
    is_worker = _is_given_cluster(project, script) or _STRATEGY in map(project.called, early)
    return [] if is_worker else levels


def can_lead(
    project: Project, naming: ast.stmt, passed: list[ast.stmt], changes: set[ast.AST]
) -> bool:
    """Whether it does little else, and has no name in common with what those statements set."""
    own, others = (list(project.code_reached(x)) for x in ([naming], passed))
    between = (x for x in block_of(naming) if position(passed[0]) < position(x) < position(naming))
    if _does_more(project, own, changes) or _reads_files(project, own):
        return False
    if passed[0] not in block_of(naming) or set(between) - {*passed}:
        return False
    return _are_independent(own, own_nodes(naming), others)


def _does_more(project: Project, code: list[ast.AST], changes: set[ast.AST]) -> bool:
    return any(x in changes or project.called(x) == _STRATEGY for x in filter(is_call, code))


def _reads_files(project: Project, code: list[ast.AST]) -> bool:
    return any(path_read_by(project, x) for x in code if isinstance(x, ast.Call))


def _are_independent(own: list[ast.AST], setting: Iterable[ast.AST], others: list[ast.AST]) -> bool:
    used, used_by_others = ({last_name(x) for x in code if _is_name(x)} for code in (own, others))
    return used.isdisjoint(_set_by(others)) and used_by_others.isdisjoint(_set_by(setting))


def repeatable(
    project: Project, naming: ast.stmt, passed: list[ast.stmt], changes: set[ast.AST]
) -> tuple[ast.Call, ast.FunctionDef] | None:
    """A call in `naming`, and the helper without parameters that it is sure to name the cluster by.

    That helper may be called once more, ahead of the statements `passed`.
    """
    if not (way := list(_certain_calls(project, naming, set()))) or way[-1][1].args.args:
        return None
    call, helper = way[0][0], way[-1][1]
    others = list(project.code_reached([*passed, *(x for *_, before in way for x in before)]))
    own = list(project.code_reached([helper]))
    made = (change_of(project, x) for x in others if isinstance(x, ast.Call))
    needs_files = _reads_files(project, own) and any(x and x.kind is not Kind.REMOVAL for x in made)
    shared, shared_by_others = ([x for x in code if not is_local(x)] for code in (own, others))
    if needs_files or _does_more(project, own, changes) or any(map(_may_return, passed)):
        return None
    is_at_hand = module_of(helper) is module_of(way[0][1]) and _source_of(call, way[0][1])
    taken = module_of(call).scope.bindings.get(helper.name, ())
    is_defined = all(x is helper or isinstance(x, ast.alias) for x in taken) and (
        function_of(call) is not parent(helper) or position(helper) < position(passed[0])
    )
    is_independent = _are_independent(shared, shared, shared_by_others)
    return (call, helper) if is_at_hand and is_defined and is_independent else None


def _certain_calls(
    project: Project, naming: ast.stmt, entered: set[ast.AST]
) -> Iterator[tuple[ast.Call, ast.FunctionDef, list[ast.stmt]]]:
    """Down to a function without parameters: each call, its function, and what runs before it."""
    before: list[ast.stmt] = []
    while isinstance(call := getattr(naming, "value", None), ast.Call):
        functions = [each.node for each in project.functions(call.func)]
        if len(functions) != 1 or not isinstance(function := functions[0], ast.FunctionDef):
            return
        is_plain = isinstance(parent(function), ast.Module) and not function.decorator_list
        inner = next(_before_naming(project, function.body, set()), None)
        if not is_plain or inner is None or function in entered or any(map(_may_return, before)):
            return
        yield call, function, before
        if not function.args.args:
            return
        entered.add(function)
        before, naming = inner


def _may_return(statement: ast.stmt) -> bool:
    return any(isinstance(x, ast.Return) for x in own_nodes(statement))


def _source_of(call: ast.Call, function: ast.FunctionDef) -> ast.AST | None:
    """What gives the caller `function`, and so can give it the others of that module."""
    if not isinstance(call.func, ast.Name):
        return getattr(call.func, "value", None)
    binding, *more = module_of(call).scope.bindings.get(call.func.id) or [call]
    is_imported = isinstance(binding, ast.alias) and binding.name == function.name
    return binding if not more and (is_imported or binding is function) else None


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


def is_call(node: ast.AST) -> bool:
    return type(node) is ast.Call


def _may_name(node: ast.AST) -> bool:
    return is_call(node) or getattr(node, "value", None) == "TF_CONFIG"
