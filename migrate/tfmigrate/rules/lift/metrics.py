"""Metrics that only evaluation reports become attributes, which the model's code updates."""

import ast
from typing import Any

from tfmigrate.analysis.modules import (
    block_of,
    function_of,
    parent,
    position,
    returns_of,
    statement_of,
)
from tfmigrate.analysis.node_forms import has_starred, positional
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.engine.context import constant
from tfmigrate.engine.inlining import inline_returned, sole_helper
from tfmigrate.rules.lift.model_class import ModelClass


def inline_metric_function(model: ModelClass) -> None:
    """The `metric_fn` that a TPU's host ran becomes the rest of `compute_metrics`."""
    method = model.methods.get("compute_metrics")
    last = method.body[-1] if method else None
    if method is None or not isinstance(last, ast.Return) or last.value is None:
        return
    call = followed_alone(last.value)
    ending = list(dict.fromkeys([statement_of(call), last]))
    if not isinstance(call, ast.Call) or method.body[-len(ending) :] != ending:
        return
    helper = sole_helper(model.context, call)
    if helper is None:
        return
    # One of the file's own is worth moving only if its metrics then become attributes.
    tables = map(followed_alone, returns_of(helper))
    if parent(helper) is method or [type(table) for table in tables] == [ast.Dict]:
        inline_returned(model.context, helper, call, ending)


def _reported(model: ModelClass) -> tuple[ast.stmt, ast.expr] | None:
    """The statement that gives an evaluation its metrics, and what it gives."""
    if method := model.methods.get("compute_metrics"):
        last = method.body[-1]
        return (last, last.value) if isinstance(last, ast.Return) and last.value else None
    calls = model.calls("keras_support.metrics.report")
    is_own = len(calls) == 1 and function_of(calls[0]) is model.methods.get("compute_loss")
    return (statement_of(calls[0]), calls[0].args[0]) if is_own else None


def lift_metrics(model: ModelClass) -> None:
    if (reported := _reported(model)) is None:
        return
    last, given = reported
    table = _sole_value(given, last)
    if not isinstance(table, ast.Dict) or not table.keys:
        return
    names: list[Any] = [constant(key) for key in table.keys]
    measures = [_sole_value(value, last) for value in table.values]
    settings: list[ast.stmt] = []
    for name, measure in zip(names, measures, strict=True):
        if not isinstance(name, str) or name == "loss" or not _is_measure(model, measure):
            return
        metric = measure.args[0]  # type: ignore[union-attr]
        needed = model.settings_for([*metric.args, *metric.keywords])
        if needed is None:
            return
        settings += needed
    model.settings.update(settings)

    editor, inline = model.editor, []
    for name, measure in sorted(zip(names, measures, strict=True), key=lambda x: position(x[1])):
        assert isinstance(measure, ast.Call) and isinstance(measure.args[0], ast.Call)
        made = model.context.call(measure.args[0])
        named = made.rewrite(drop=["name"], add={"name": made.literal(name)})
        attribute = model.attribute(name, f"{name}_metric")
        model.attributes.append(f"self.{attribute} = {editor.at_margin(named, measure)}")
        call = model.context.call(measure)
        positional = [f"rest{index}" for index in range(len(measure.args))]
        first = [call[each] for each in positional[1:]]
        update = call.rewrite(f"self.{attribute}.update_state", drop=positional, first=first)
        if parent(measure) is table:
            inline.append(editor.at_margin(update, measure))
        else:
            editor.replace_statement(statement_of(measure), editor.at_margin(update, measure))
    result = ["return self.get_metrics_result()"] if isinstance(last, ast.Return) else []
    endings = {
        statement_of(table): inline,
        last: [*(inline if statement_of(table) is last else []), *result],
    }
    for statement, lines in endings.items():
        if lines:
            editor.replace_statement(statement, "\n".join(lines))
        else:
            editor.remove(statement)


def _sole_value(node: ast.expr, last: ast.stmt) -> ast.expr | None:
    """`node`, or what a variable that is read only there was given in the block of `last`."""
    value = followed_alone(node)
    return value if value is node or parent(value) in block_of(last) else None


def _is_measure(model: ModelClass, node: ast.expr | None) -> bool:
    if model.project.called(node) != "keras_support.metrics.measure":
        return False
    made = positional(node)
    if not isinstance(node, ast.Call) or not isinstance(made, ast.Call):
        return False
    unpacked = (has_starred(x.args) or None in [k.arg for k in x.keywords] for x in (node, made))
    return bool(model.project.called(made)) and not any(unpacked)
