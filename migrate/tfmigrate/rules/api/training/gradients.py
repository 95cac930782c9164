"""Gradients that model code takes by itself become those of the global batch."""

import ast

from tfmigrate.analysis.signatures import Unbindable, bind
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule

_TUNING = ("name", "colocate_gradients_with_ops", "gate_gradients", "aggregation_method")


@calls(
    "tf.gradients",
    signature="ys, xs, grad_ys=None, name=None, colocate_gradients_with_ops=False, "
    "gate_gradients=False, aggregation_method=None, stop_gradients=None, "
    "unconnected_gradients=None",
    any_version=True,
)
def symbolic_gradients(call: Call) -> str | None:
    if not (call.in_model or call.context.is_tf1(call.node.func)):
        return None
    return call.rewrite(call.support("gradients"), drop=_TUNING)


@calls("tf.keras.backend.gradients", signature="loss, variables", any_version=True)
def keras_gradients(call: Call) -> str:
    names = {"loss": "ys", "variables": "xs"}
    return call.rewrite(call.support("gradients"), rename=names, by_position=2)


@node_rule(ast.Call, members=["gradient"])
def tape_gradients(site: Site) -> str | None:
    """A tape would give each replica the gradient of its own examples."""
    method = site.node.func
    if not site.in_model:
        return None
    if not any(made.name == "tf.GradientTape" for made in site.project.made(method.value)):
        return None
    try:
        given = bind(site.node, "target, sources, output_gradients=0, unconnected_gradients=0")
    except Unbindable:
        return None
    return Call(site.context, site.node, "", given).rewrite(
        site.support("gradients_like"),
        rename={"target": "ys", "sources": "xs", "output_gradients": "grad_ys"},
        by_position=3,
    )
