"""A scope in a layer's `call` that holds only named layers becomes a part of their names."""

import ast
import re

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import (
    bindings_of,
    contains,
    default_of,
    function_of,
    module_of,
    parameters,
    parent,
    uses_of,
)
from tfmigrate.analysis.node_forms import identifier, is_store, keyword_value, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.lift.candidates import plain_scope_name
from tfmigrate.rules.lift.helpers.leaves import SCOPE, V1
from tfmigrate.rules.lift.helpers.own_scope import may_be_found_by_name

_LAYER = f"{V1}scoped.Layer"
_STOCK = re.compile(rf"{V1}scoped\.(Dense|\w*Conv\w+|BatchNormalization)")


@project_rule
def inner_scopes(context: Context) -> None:
    project = context.project
    for method in dict.fromkeys(map(function_of, project.calls_of(SCOPE))):
        if not isinstance(method, ast.FunctionDef) or method.name != "call":
            continue
        owner, original = parent(method), context.run.originals[module_of(method).path]
        if not isinstance(owner, ast.ClassDef) or original.is_converted:
            continue
        if not _has_scope(project, owner) or (names := _layer_names(project, method)) is None:
            continue
        for block in method.body:
            scope = plain_scope_name(block)
            if scope and isinstance(block, ast.With) and _can_go(project, block, scope, names):
                editor = context.editor(block)
                for name in {x for call, x in names.items() if contains(block, call)}:
                    code = editor.text(name)
                    editor.replace(name, f"{code[0]}{scope}/{code[1:]}")
                editor.replace_lines(block, editor.block(block.body, whole_lines=True))


def _opens_its_name(project: Project, kind: ast.ClassDef) -> bool:
    """Whether a name that it is given is its variable scope, and no more."""
    if project.outside_bases(kind) != [_LAYER]:
        return False
    members = module_of(kind).scopes[kind].bindings
    for constructor in (x for x in members.get("__init__", ()) if isinstance(x, ast.FunctionDef)):
        given = [x for x in ast.walk(constructor) if isinstance(x, ast.keyword) and x.arg == "name"]
        own = [x for x in given if method_name(parent(x)) == "__init__"]
        taken = [x for x in parameters(constructor) if x.arg == "name"]
        if [x.value for x in own] != [use for x in taken for use in uses_of(x, "name")]:
            return False
        if taken and not own:
            return False
    return "shares_by_name" not in members


def _has_scope(project: Project, kind: ast.ClassDef) -> bool:
    """Whether each of its objects has one, so that no other code numbers its layers there."""
    if not _opens_its_name(project, kind):
        return False
    taken = (x for x in ast.walk(kind) if isinstance(x, ast.arg) and x.arg == "name")
    default = next(map(default_of, taken), None)
    made = project.flow.constructions.get(kind, [])
    return bool(made) and all(_start(keyword_value(x, "name") or default) for x in made)


def _start(name: ast.AST | None) -> ast.Constant | None:
    """The text with which a name begins."""
    match name:
        case ast.BinOp(left, ast.Mod()) | ast.Call(ast.Attribute(left, "format")):
            name = left
    if isinstance(name, ast.Constant) and isinstance(name.value, str):
        return name if re.match(r"['\"]\w", module_of(name).source(name)) else None
    return None


def _layer_names(project: Project, method: ast.FunctionDef) -> dict[ast.Call, ast.Constant] | None:
    """For each call of a layer. None if anything else there may depend on the scope."""
    found = {}
    for call in (x for x in ast.walk(method) if isinstance(x, ast.Call)):
        if function_of(call) is not method:
            return None
        if name := _name_of_layer(project, parent(method), call.func):
            found[call] = name
        elif project.called(call) != SCOPE and not _is_plain(project, call):
            return None
    return found


def _is_plain(project: Project, call: ast.Call) -> bool:
    if name := project.called(call):
        return name.startswith(("tf.", "builtins.", "math.")) and "compat" not in name
    return effect_of(project, [call]) is Effect.NONE


def _name_of_layer(project: Project, owner: ast.ClassDef, layer: ast.expr) -> ast.Constant | None:
    """For `self.x`, or the variable of a loop over it, if that is the attribute's only use."""
    if isinstance(layer, ast.Name):
        loop, *others = [*map(parent, bindings_of(layer))] or [None]
        if others or not isinstance(loop, ast.For) or uses_of(layer, layer.id) != [layer]:
            return None
        layer = loop.iter
    if not isinstance(layer, ast.Attribute) or identifier(layer.value) != "self":
        return None
    match [x for x in module_of(owner).attributes[layer.attr] if contains(owner, x)]:
        case [target, use] if use is layer and is_store(target):
            made = getattr(parent(target), "value", None)
        case _:
            return None
    made = made.elt if isinstance(made, ast.ListComp) else made
    if not isinstance(made, ast.Call):
        return None
    match project.flow.values(made.func):
        case [Class(kind)]:
            is_scope = _opens_its_name(project, kind)
        case _:
            is_scope = bool(_STOCK.fullmatch(project.called(made)))
    return _start(keyword_value(made, "name")) if is_scope else None


def _can_go(
    project: Project, block: ast.With, scope: str, names: dict[ast.Call, ast.Constant]
) -> bool:
    """Its name must be free, or TF1 would have numbered it in the names of ops."""
    opening, module = block.items[0].context_expr, module_of(block)
    calls = [x for each in block.body for x in ast.walk(each) if isinstance(x, ast.Call)]
    texts = (x.value for x in ast.walk(parent(parent(block))) if isinstance(x, ast.Constant))
    alike = [x for x in texts if str(x).partition("/")[0] == scope.partition("/")[0]]
    is_header_bare = module.lines[block.lineno - 1].rstrip().endswith("):")
    return (
        project.called(opening) == SCOPE
        and len(alike) == 1
        and is_header_bare
        and not any(project.called(x) == SCOPE or may_be_found_by_name(project, x) for x in calls)
    )
