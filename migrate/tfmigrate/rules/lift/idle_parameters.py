"""Takes out the parameters for a session or a TPU that the conversion left without a reader."""

import ast
import functools
import re

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modules import (
    contains,
    default_of,
    function_of,
    is_called,
    module_of,
    parameters,
    parent,
    position,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, is_store
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.editing.calls import as_written, rewrite_call
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.lift.references import References

_TPU = "use_tpu"
_MODELS = (".DistributedModel", ".OutputsModel", ".ScopedModel")
_SESSIONS = ("model", "keras_model")  # What a `sess` is called by now.


@project_rule
def idle_parameters(context: Context) -> None:
    references = References(context)
    for module in (x for x in context.modules if x.path in context.run.edited):
        named = (x for x in module.all(ast.arg) if x.arg in (_TPU, *_SESSIONS))
        for function, parameter in {parent(parent(x)): x for x in named}.items():
            if not isinstance(function, ast.FunctionDef) or not references.is_open(function):
                continue
            storing = _idle(context, parameter)
            if storing is None or not _is_ours(context, parameter):
                continue
            if passed := _arguments(references, function, parameter):
                edit = functools.partial(_remove, context, parameter, passed, storing)
                context.editor(parameter).defer(parameter, edit)


def _is_ours(context: Context, parameter: ast.arg) -> bool:
    module = module_of(parameter)
    original = context.run.originals[module.path]
    if parameter.arg == _TPU:
        return _TPU in original.names_read and context.project.calls_any(".refuse_tpu")
    line = original.lines[module.origin(parameter) - 1]
    was_read = not original.names_read.isdisjoint(["sess", "session"])
    return was_read and bool(re.search(r"\bsess(ion)?\b", line)) and parameter.arg not in line


def _idle(context: Context, parameter: ast.arg) -> list[ast.stmt] | None:
    """If nothing needs its value: the statements that only store it."""
    if len(scope_of(parameter).bindings[parameter.arg]) > 1:
        return None
    match [*map(parent, uses_of(parameter, parameter.arg))]:
        case []:
            return []
        case [ast.Assign([ast.Attribute(ast.Name("self"), name)]) as storing] if name == _TPU:
            owner, module = parent(function_of(storing)), module_of(storing)
            bases = context.project.outside_bases(owner) if isinstance(owner, ast.ClassDef) else []
            reads = (x for x in module.attributes[name] if contains(owner, x) and not is_store(x))
            # Only an Estimator's model has attributes that the program knows nothing of.
            if bases and bases[0].endswith(_MODELS) and not any(reads):
                return [storing]
    return None


def _arguments(
    references: References, function: ast.FunctionDef, parameter: ast.arg
) -> dict[ast.Call, ast.expr | None]:
    """What each call passes. Empty unless all calls are seen, and lose nothing without that."""
    args, found = function.args, dict[ast.Call, ast.expr | None]()
    if function.decorator_list or parameter in (args.vararg, args.kwarg) or args.posonlyargs:
        return {}
    if any(identifier(x) in ("locals", "vars") for x in ast.walk(function)):
        return {}
    signature = ast.unparse(args).partition(",")[2] if is_method(function) else ast.unparse(args)
    for use in _uses(references, function):
        given = try_bind(parent(use), signature) if is_called(use) else None
        if given is None or not references.is_open(use):
            return {}
        value = found[parent(use)] = given.get(parameter.arg)
        parts = ast.walk(value) if value else ()
        if not all(
            isinstance(x, ast.Name | ast.Attribute | ast.Constant | ast.Load) for x in parts
        ):
            return {}
    return found


def _uses(references: References, function: ast.FunctionDef) -> list[ast.AST]:
    project, owner = references.project, parent(function)
    if is_method(function) and function.name != "__init__":
        uses = project.attributes(function.name)
        is_hook = any(
            not x.startswith("keras_support.") or not x.endswith("Model")
            for x in project.outside_bases(owner)
        )
        is_named = references.is_quoted(function.name) or references.context.is_named_by_excluded(
            function.name
        )
        known = all([x.node for x in project.functions(use)] == [function] for use in uses)
        is_bound = all(x.bound for use in uses for x in project.functions(use))
        alone = project.methods_by_name[function.name] == [function]
        return [*uses] if alone and known and is_bound and not (is_hook or is_named) else []
    definition = owner if is_method(function) else function
    variable = Variable(scope_of(definition), definition.name)
    if variable.scope.parent is not None or len(variable.bindings) > 1:
        return []
    found = project.references(variable)
    is_renamed = any(
        isinstance(x, ast.alias) and not references.is_direct(x, definition) for x in found
    )
    if is_renamed or references.is_found_by_text(variable, found):
        return []
    return [x for x in found if not isinstance(x, ast.alias)]


def _remove(
    context: Context,
    parameter: ast.arg,
    passed: dict[ast.Call, ast.expr | None],
    storing: list[ast.stmt],
) -> None:
    editor, args = context.editor(parameter), parent(parameter)
    span, function = editor.module.span, parent(args)
    start, end = span(parameter)[0], span(default_of(parameter) or parameter)[1]
    is_last = parameter is [*parameters(function), *args.kwonlyargs][-1] and not args.kwarg
    after = re.match(r"\s*,\s*", editor.source[end:])
    star = r"(,\s*)?\*,\s*\Z|" if args.kwonlyargs == [parameter] else ""
    before = re.search(rf"{star},\s*\Z", editor.source[span(function)[0] : start])
    if before and (is_last or args.kwonlyargs == [parameter]):
        start -= len(before[0])
        end += len(after[0]) if after and not is_last and before[0][0] != "," else 0
    elif after and "#" not in editor.source[end : end + len(after[0]) + 1] and not star:
        end += len(after[0])
    elif ast.unparse(args) != parameter.arg:
        return  # A comment stands in the way.
    editor.replace_between(start, end, "")
    for statement in storing:
        editor.remove(statement)
    for call, value in passed.items():
        if value is not None:
            context.editor(call).defer(call, functools.partial(_drop, context, call, value))


def _drop(context: Context, call: ast.Call, value: ast.expr) -> None:
    editor, written = context.editor(call), sorted([*call.args, *call.keywords], key=position)
    kept = [
        x for x, node in zip(as_written(call), written, strict=True) if not contains(node, value)
    ]
    editor.replace(call, rewrite_call(editor.text(call), None, kept))
