"""Metrics that only evaluation reports become attributes, updated in `compute_metrics`."""

import ast
from typing import Any

from tfmigrate.analysis.modules import parent, position, statement_of
from tfmigrate.analysis.node_forms import has_starred, positional
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.engine.context import constant
from tfmigrate.rules.lift.model_class import ModelClass


def lift_metrics(model: ModelClass) -> None:
    method = model.methods.get("compute_metrics")
    last = method.body[-1] if method else None
    if method is None or not isinstance(last, ast.Return) or last.value is None:
        return
    table = _sole_value(last.value, method)
    if not isinstance(table, ast.Dict) or not table.keys:
        return
    names: list[Any] = [constant(key) for key in table.keys]
    measures = [_sole_value(value, method) for value in table.values]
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
    result = "return self.get_metrics_result()"
    if statement_of(table) is last:
        editor.replace_statement(last, "\n".join([*inline, result]))
        return
    if inline:
        editor.replace_statement(statement_of(table), "\n".join(inline))
    else:
        editor.remove(statement_of(table))
    editor.replace_statement(last, result)


def _sole_value(node: ast.expr, method: ast.FunctionDef) -> ast.expr | None:
    """`node`, or what a variable that is read only there was given at the method's top level."""
    value = followed_alone(node)
    return value if value is node or parent(parent(value)) is method else None


def _is_measure(model: ModelClass, node: ast.expr | None) -> bool:
    if model.project.called(node) != "keras_support.metrics.measure":
        return False
    made = positional(node)
    if not isinstance(node, ast.Call) or not isinstance(made, ast.Call):
        return False
    unpacked = (has_starred(x.args) or None in [k.arg for k in x.keywords] for x in (node, made))
    return bool(model.project.called(made)) and not any(unpacked)
