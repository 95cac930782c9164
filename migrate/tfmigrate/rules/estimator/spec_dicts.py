"""A spec that did not dissolve into methods becomes the dict that `OutputsModel` reads."""

import ast

from tfmigrate.analysis.estimators import SIGNATURES, SPEC
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule

_KEYS = {
    "eval_metric_ops": "metrics",
    "export_outputs": "signatures",
    "scaffold": "setup",
    "training_hooks": "training_callbacks",
    "training_chief_hooks": "chief_callbacks",
    "evaluation_hooks": "evaluation_callbacks",
    "prediction_hooks": "prediction_callbacks",
}
_FIELDS = ("predictions", "loss", "train_op", *_KEYS)


@calls(SPEC, signature=SIGNATURES[SPEC])
def spec(call: Call) -> str:
    return call.rewrite("dict", drop=["mode"], rename=_KEYS, by_position=0)


def _is_spec(site: Site, node: ast.expr) -> bool:
    return bool(site.project.calls_of(SPEC)) and site.project.is_made_by(node, SPEC)


@node_rule(ast.Attribute, members=_FIELDS)
def spec_field(site: Site) -> str | None:
    field = site.node.attr
    if not _is_spec(site, site.node.value):
        return None
    if field == "export_outputs":
        return f"{site.support('v1.signatures_of')}({site.argument(site.node.value)})"
    return f"{site.text(site.node.value)}.get({site.literal(_KEYS.get(field, field))})"


@node_rule(ast.Call, members=["_replace"])
def spec_replace(site: Site) -> str | None:
    method = site.node.func
    if not _is_spec(site, method.value):
        return None
    call = site.context.call(site.node, "**fields", failure="a spec is changed, but")
    return call.rewrite("dict", first=[site.text(method.value)], rename=_KEYS)
