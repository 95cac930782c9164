"""Takes out what was written for a model only in case it would be needed."""

import ast
import functools

from tfmigrate.analysis.flow import Instance, Made, Value
from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    bindings_of,
    contains,
    module_of,
    parent,
    position,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, assigned_name, identifier
from tfmigrate.editing.editor import Editor
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.model.classes import generated_classes

_FUNCTION_MODEL = "keras_support.v1.FunctionModel"
_GIVEN_OUTPUTS = ("compute_loss", "compute_metrics", "minimize", "predict_step")


@project_rule
def tidy_methods(context: Context) -> None:
    for node in generated_classes(context):
        editor = context.editor(node)
        for method in node.body:
            if not isinstance(method, ast.FunctionDef):
                continue
            if method.name == "__init__" and len(method.body) == 1 and not method.args.args[1:]:
                editor.remove_later(method)  # It only passes its arguments on.
            else:
                editor.defer(method, functools.partial(_tidy, editor, method))


def _tidy(editor: Editor, method: ast.FunctionDef) -> None:
    for statement in method.body:
        target = assigned_name(statement)
        if target and isinstance(statement, ast.Assign) and _only_fetches(statement, method):
            reads = [x for x in uses_of(target, target.id) if position(x) > position(target)]
            is_once = all(x is target or isinstance(x, ast.arg) for x in bindings_of(target))
            fits = all(_can_stand_for(statement.value, read, method) for read in reads)
            if is_once and len(reads) < 2 and fits:
                for read in reads:
                    editor.replace(read, editor.text(statement.value))
                editor.remove(statement)


def _only_fetches(statement: ast.Assign, method: ast.FunctionDef) -> bool:
    """`params = self.params`, or `x = outputs["x"]` while nothing sets an item of `outputs`."""
    match statement.value:
        case ast.Attribute(ast.Name("self"), "params"):
            return True
        case ast.Subscript(ast.Name(name) as outputs, ast.Constant(key)) if name.endswith(
            "outputs"
        ):
            is_ours = key == identifier(statement.targets[0]) and len(bindings_of(outputs)) == 1
            stored = (
                x for x in map(parent, uses_of(outputs, name)) if isinstance(x, ast.Subscript)
            )
            is_set = any(
                not isinstance(x.ctx, ast.Load) and getattr(x.slice, "value", key) == key
                for x in stored
            )
            return is_ours and not is_set and method.name in _GIVEN_OUTPUTS
    return False


def _can_stand_for(value: ast.expr, read: ast.Name, method: ast.FunctionDef) -> bool:
    root = next(x for x in ast.walk(value) if isinstance(x, ast.Name))
    if scope_of(read).owner_of(root.id) is not scope_of(root).owner_of(root.id):
        return False
    for above in ancestors(read):
        if above is method:
            break
        if isinstance(above, ast.JoinedStr):
            return False
        # Outside a step, each read of `self.params` makes a copy.
        source = above.generators[0] if isinstance(above, Comprehension) else above
        repeats = isinstance(
            above, Comprehension | ast.For | ast.While | ast.Lambda | ast.FunctionDef
        )
        if repeats and root.id == "self" and not contains(getattr(source, "iter", value), read):
            return False
    return True


@project_rule
def empty_compile(context: Context) -> None:
    """A model whose code makes its own optimizer has nothing to be compiled with."""
    for call, method in context.project.method_calls("compile"):
        statement, module = parent(call), module_of(call)
        if all_arguments(call) or not isinstance(statement, ast.Expr):
            continue
        if module.path in context.run.edited:
            written = f"{module.source(method.value)}.compile()"
            kinds = context.project.flow.values(method.value)
            ours = kinds and all(_needs_no_compile(context, kind) for kind in kinds)
            if ours and written not in context.run.originals[module.path].text:
                context.editor(call).remove_later(statement)


def _needs_no_compile(context: Context, kind: Value) -> bool:
    """A canned model's `compile` chooses its default optimizers."""
    if isinstance(kind, Instance):
        bases = context.project.outside_bases(kind.node)
        return kind.node in generated_classes(context) or bases == [_FUNCTION_MODEL]
    return isinstance(kind, Made) and kind.name == _FUNCTION_MODEL
