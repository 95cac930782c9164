"""Puts a helper's body in the place of the `return helper(...)` that is its only use."""

import ast

from tfmigrate.analysis.modules import (
    bindings_of,
    contains,
    default_of,
    function_of,
    module_of,
    parameters,
    parent,
    scope_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context

_TIED_TO_FUNCTION = ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal | ast.Await


def sole_helper(context: Context, call: ast.Call) -> ast.FunctionDef | None:
    """The function of this file that `call` runs, if nothing else names it."""
    bindings = bindings_of(call.func) if isinstance(call.func, ast.Name) else []
    if len(bindings) != 1 or not isinstance(helper := bindings[0], ast.FunctionDef):
        return None
    references = context.project.references(Variable(scope_of(helper), helper.name))
    words = (x.value for x in module_of(helper).all(ast.Constant))  # As in `__all__`.
    is_alone = references == [call.func] and helper.name not in words
    return helper if is_alone and not context.is_needed_as_it_is(helper) else None


def inline_returned(
    context: Context, helper: ast.FunctionDef, call: ast.Call, ending: list[ast.stmt]
) -> bool:
    """`ending` are the last statements of a function, and do no more than return `call`.

    Nothing runs after them, so the helper's variables may take the names of the function's.
    """
    editor, host = context.editor(call), function_of(call)
    passed = _passed(helper, call)
    if passed is None or helper.decorator_list or not _fits(helper, host, call):
        return False
    lines, set_so_far = [], set()
    for name, value in passed.items():
        if any(getattr(x, "id", "") in set_so_far for x in ast.walk(value)):
            return False
        if getattr(value, "id", "") != name:
            lines.append(f"{name} = {texts.parenthesized(editor.code(value), 0)}")
            set_so_far.add(name)
    docstring = ast.get_docstring(helper)
    body = helper.body[docstring is not None :]
    if not body:
        return False
    above = editor.source[editor.comments_start(helper) : module_of(helper).span(helper)[0]]
    said = [
        *map(str.strip, above.strip().splitlines()),
        *(f"# {x}".rstrip() for x in (docstring or "").splitlines()),
    ]
    editor.replace_lines(
        ending[0], "\n".join([*said, *lines, editor.block(body, whole_lines=True)]), ending[-1]
    )
    editor.remove(helper, with_comments=True)
    return True


def _passed(helper: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    """What each parameter gets, in the order of evaluation."""
    given = try_bind(call, ast.unparse(helper.args))
    if given is None or helper.args.vararg or helper.args.kwarg:
        return None
    for parameter in [*parameters(helper), *helper.args.kwonlyargs]:
        if parameter.arg not in given:
            if not isinstance(default := default_of(parameter), ast.Constant):
                return None
            given[parameter.arg] = default
    return given


def _fits(helper: ast.FunctionDef, host: ast.AST, call: ast.Call) -> bool:
    """Whether every name keeps its meaning, in the helper's code and in the host's."""
    module = module_of(helper)
    own, here = module.scopes[helper], module.scopes[host]
    if parent(helper) not in (host, module.tree) or contains(helper, call):
        return False
    for node in ast.walk(helper):
        if isinstance(node, _TIED_TO_FUNCTION):
            return False
        if isinstance(node, ast.Name):
            owner = scope_of(node).owner_of(node.id)
            is_outer = owner is None or not contains(helper, owner.node)
            if node.id == "locals" or (is_outer and owner is not here.owner_of(node.id)):
                return False
    for node in ast.walk(host):
        if isinstance(node, ast.Name) and node.id in own.bindings and not contains(helper, node):
            owner = scope_of(node).owner_of(node.id)
            is_outer = owner is None or not contains(host, owner.node)
            if is_outer or (owner is here and function_of(node) is not host):
                return False
    return True
