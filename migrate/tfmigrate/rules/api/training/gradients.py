"""Gradients that model code takes by itself become those of the global batch."""

import ast

from tfmigrate.analysis.node_forms import receiver
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.tables import Rewrite, rewrites

_TUNING = ("name", "colocate_gradients_with_ops", "gate_gradients", "aggregation_method")

_OF_TAPE = Rewrite(
    "gradients_like", "target>ys sources>xs output_gradients>grad_ys unconnected_gradients", 3
)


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


rewrites(
    "tf.keras.backend.gradients", Rewrite("gradients", "loss>ys variables>xs", 2), any_version=True
)


@node_rule(ast.Call, members=["gradient"])
def tape_gradients(site: Site) -> str | None:
    """A tape would give each replica the gradient of its own examples."""
    if not site.in_model or not site.project.is_made_by(receiver(site.node), "tf.GradientTape"):
        return None
    call = site.context.try_call(site.node, _OF_TAPE.signature)
    return _OF_TAPE(call) if call else None
