"""What else a program asks of an Estimator is answered by the model or its checkpoint."""

import ast

from tfmigrate.analysis.estimators import ESTIMATOR_KINDS, estimators
from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context

_MEMBERS = {
    "model_dir": "checkpoint.directory",
    "latest_checkpoint": "checkpoint.latest",
    "get_variable_names": "checkpoint.variable_names",
    "get_variable_value": "checkpoint.variable_value",
    "eval_dir": "checkpoint.evaluation_directory",
    "_model_dir": "checkpoint.directory",
    "_params": "params",
}


def convert_members(context: Context, staying: set[ast.Call]) -> None:
    found = estimators(context.project)
    used = {use.call.func for use in found.uses}
    for node in context.all(ast.Attribute):
        sites = () if node in used or node.attr == "params" else found.sites_of(node.value)
        if not sites or not staying.isdisjoint(sites):
            continue
        if not isinstance(node.ctx, ast.Load) or _is_own_member(context, node):
            continue
        editor = context.editor(node)
        if node.attr in _MEMBERS:
            editor.rename(node, _MEMBERS[node.attr])
        elif node.attr in ("config", "_config"):
            settings_of = context.support(node, "v1.settings_of")
            editor.replace(node, f"{settings_of}({editor.text(node.value)})")
        elif _is_plain_estimator(context, node.value):
            is_run = node.attr in ("train", "evaluate", "predict")
            cause = "its arguments are not written out" if is_run else "it has no equivalent"
            context.report(NOT_CONVERTED, node, f"Estimator.{node.attr} is left: {cause}")


def _is_own_member(context: Context, node: ast.Attribute) -> bool:
    """Whether a subclass defines or assigns it."""
    flow = context.project.flow
    classes = [x.node for x in flow.values(node.value) if isinstance(x, Instance)]
    return any(
        getattr(each, "name", "") == node.attr
        or (getattr(each, "attr", "") == node.attr and is_store(each))
        for found in classes
        for owner in flow.lineage(found)
        for each in walk(owner)
    )


def _is_plain_estimator(context: Context, node: ast.expr) -> bool:
    """False if it may be something else, or a subclass with members of its own."""
    values = context.project.flow.values(node)
    return all(getattr(value, "name", "") in ESTIMATOR_KINDS for value in values)
