"""Joins the two halves of making a model: `make = factory(settings)`, and later `make(params)`."""

import ast

from tfmigrate.analysis.modules import (
    block_of,
    contains,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    reaching,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, assigned_name, end_position, is_store
from tfmigrate.analysis.project import Project
from tfmigrate.editing import text as texts
from tfmigrate.editing.calls import Argument, as_written, rewrite_call
from tfmigrate.engine.context import Context

_OWN_CALLS = tuple(f"keras_support.distribute.{x}" for x in ("multi_worker_strategy", "refuse_tpu"))
_PLAIN_CALLS = tuple(f"builtins.{x}" for x in "bool float int len max min round str".split())


def join_calls(context: Context, first: ast.Call, function: str, given: list[Argument]) -> bool:
    """Call `function` with `given`, of the arguments of `first`, where its result was called."""
    second = _only_call_of_result(first)
    if second is None or second.args or not _can_wait(context.project, first, second):
        return False
    if {x.arg for x in first.keywords} & {x.arg for x in second.keywords}:
        return False
    editor = context.editor(first)
    more = [Argument(x.arg, editor.text(x.value)) for x in second.keywords]
    code = editor.at_margin(rewrite_call(editor.text(first), function, [*given, *more]), first)
    editor.replace(second, texts.indent_rest(code, editor.indentation(statement_of(second))))
    editor.remove(statement_of(first))
    return True


def make_partial(context: Context, call: ast.Call) -> None:
    editor, partial = context.editor(call), context.spell(call, "functools.partial")
    arguments = [Argument(None, editor.text(call.func)), *as_written(call)]
    if len(arguments) == 1:
        editor.replace(call, editor.text(call.func))
    else:
        editor.replace(call, rewrite_call(editor.text(call), partial, arguments))


def _only_call_of_result(first: ast.Call) -> ast.Call | None:
    target = assigned_name(parent(first))
    if target is None:
        return None
    uses = [use for use in uses_of(target, target.id) if target in reaching(use)]
    if len(uses) != 1 or reaching(uses[0]) != [target]:
        return None
    if not is_called(uses[0]) or function_of(uses[0]) is not function_of(first):
        return None
    after = block_of(parent(first))[block_of(parent(first)).index(parent(first)) + 1 :]
    return parent(uses[0]) if any(contains(each, uses[0]) for each in after) else None


def _can_wait(project: Project, first: ast.Call, second: ast.Call) -> bool:
    """Whether the arguments of `first` come out the same if they are evaluated at `second`."""
    function, target = function_of(first), assigned_name(parent(first))
    assert target is not None
    if isinstance(function, ast.Module) and _is_imported(project, target):
        return False
    holder = next(x for x in block_of(parent(first)) if contains(x, second))
    last = end_position(holder) if _repeats(holder, second) else position(second)
    code = (x for x in module_of(first).code_in[function] if isinstance(x, ast.expr))
    between = [x for x in code if end_position(first) <= position(x) < last]
    names = {
        x.id for each in all_arguments(first) for x in ast.walk(each) if isinstance(x, ast.Name)
    }
    if any(is_store(x) and getattr(x, "id", "") in names for x in between):
        return False
    calls = [x for x in between if isinstance(x, ast.Call) and x is not second]
    ours = all(project.called(x) in _OWN_CALLS or _is_scope(project, x) for x in calls)
    if ours and last == position(second) and not any(map(is_store, _members(between))):
        return True
    return all(_is_steady(project, each, between) for each in all_arguments(first))


def _members(nodes: list[ast.expr]) -> list[ast.expr]:
    return [x for x in nodes if isinstance(x, ast.Attribute | ast.Subscript)]


def _is_scope(project: Project, call: ast.Call) -> bool:
    return project.called(getattr(call.func, "value", None)) in _OWN_CALLS


def _repeats(holder: ast.stmt, node: ast.AST) -> bool:
    loops = (x for x in ast.walk(holder) if isinstance(x, ast.For | ast.While))
    return any(contains(loop, node) for loop in loops)


def _is_imported(project: Project, target: ast.Name) -> bool:
    module = module_of(target)
    return any(x is not module and module in project.near(x) for x in project.mentioning(target.id))


def _is_steady(project: Project, argument: ast.expr, between: list[ast.expr]) -> bool:
    """Whether nothing among `between`, nor any code that it calls, can change its value."""
    for node in (x for x in ast.walk(argument) if isinstance(x, ast.expr)):
        if isinstance(node, ast.Call) and project.called(node) not in _PLAIN_CALLS:
            return False
        if isinstance(node, ast.Attribute | ast.Name) and _is_set_by(project, node, between):
            return False
        is_looked_into = node is not argument and not isinstance(parent(node), ast.Attribute)
        if isinstance(node, ast.Name | ast.Attribute) and is_looked_into:
            text = ast.unparse(node)
            same = (x for x in between if type(x) is type(node) and ast.unparse(x) == text)
            if not project.name_of(node).startswith("builtins.") and any(same):
                return False
    return True


def _is_set_by(project: Project, node: ast.Name | ast.Attribute, between: list[ast.expr]) -> bool:
    if isinstance(node, ast.Name):
        return any(name == node.id for _, name in module_of(node).outer_variables)
    stores = list(filter(is_store, project.attributes(node.attr)))
    run = project.reach(x for x in between if isinstance(x, ast.Call)) if stores else set()
    return any(x in between or function_of(x) in run for x in stores)
