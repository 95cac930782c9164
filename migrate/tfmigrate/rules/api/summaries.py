"""Summaries are recorded in the step, and written by the `Summaries` callback."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls, calls_in
from tfmigrate.engine.tables import Rewrite, rewrites, within

_SIGNATURES = {
    "scalar": "name, tensor, collections, family",
    "histogram": "name, values, collections, family",
    "image": "name, tensor, max_outputs, collections, family",
    "text": "name, tensor, collections",
}


@calls_in(within(("tf.summary",), _SIGNATURES))
def summary(call: Call) -> str:
    kind, name = call.member, call["name"]
    value = "values" if kind == "histogram" else "tensor"
    call.require(value)
    if call.given("max_outputs"):
        call.editor.replace(call.arguments[value], f"{call.operand(value)}[:{call['max_outputs']}]")
    if call.given("family"):
        name = f"{call.operand('family')} + {call.literal('/')} + {call.operand('name', 12)}"
    return call.rewrite(
        call.support("summarize"),
        drop=[each for each in call.arguments if each not in ("name", value)],
        rename={value: "value"},
        values={"name": name} if call.given("family") else {},
        by_position=2,
        add={} if kind == "scalar" else {"kind": call.literal(kind)},
    )


rewrites(
    "tf.summary.audio",
    Rewrite(
        "callbacks.summarize_audio", "name tensor sample_rate max_outputs -collections !family"
    ),
)


@calls("tf.summary.merge_all", signature="key=None, scope=None, name=None")
def merge_all(call: Call) -> str | None:
    """An Estimator merged them itself, so a bare call did nothing."""
    return call.drop() if isinstance(parent(call.node), ast.Expr) else None
