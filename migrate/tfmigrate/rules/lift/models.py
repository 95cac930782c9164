"""Lifts each generated model class, one kind of thing per pass."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import module_of, position
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.lift.layers import LayerLifter
from tfmigrate.rules.lift.metrics import inline_metric_function, lift_metrics
from tfmigrate.rules.lift.model_class import ModelClass
from tfmigrate.rules.lift.optimizer import lift_optimizers
from tfmigrate.rules.lift.statistics import lift_statistics

_FLAG = "updates_statistics"


def _models(context: Context) -> Iterator[ModelClass]:
    for node in context.all(ast.ClassDef):
        generated = node.name in context.run.generated_names.get(module_of(node).path, ())
        bases = map(context.project.name_of, node.bases[:1])
        if generated and "keras_support.ScopedModel" in bases:
            yield ModelClass(context, node)


def _first_method(model: ModelClass) -> ast.FunctionDef:
    return next(iter(model.methods.values()))


@project_rule
def statistics(context: Context) -> None:
    for model in _models(context):
        inline_metric_function(model)
        if lift_statistics(model):
            model.editor.insert_before(_first_method(model), f"{_FLAG} = True\n")


@project_rule
def attributes(context: Context) -> None:
    models = list(_models(context))
    for model in models:
        flag = next((x for x in model.node.body if isinstance(x, ast.Assign)), None)
        layers = LayerLifter(model)
        if layers.lift():
            model.editor.replace(
                model.node.bases[0], context.support(model.node, "DistributedModel")
            )
            normalizes = any("normalization" in each.family for each in layers.lifted)
            if flag is not None:
                model.editor.remove(flag)
            elif normalizes:
                model.editor.insert_before(_first_method(model), f"{_FLAG} = False\n")
        lift_metrics(model)
        _write_constructor(model)
    lift_optimizers(context, models)


def _write_constructor(model: ModelClass) -> None:
    if not model.attributes:
        return
    needed = dict.fromkeys(map(model.editor.code, sorted(model.settings, key=position)))
    settings = [line for line in needed if not line.startswith("params =")]
    first = ["params = self.params"] if len(settings) < len(needed) else []
    body = "\n".join([*first, *settings, *model.attributes])
    if "__init__" in model.methods:
        model.editor.insert_after(model.methods["__init__"].body[-1], body)
    else:
        method = model.editor.nested(
            "def __init__(self, params=None, **kwargs)", "super().__init__(params, **kwargs)", body
        )
        model.editor.insert_before(_first_method(model), f"{method}\n")
