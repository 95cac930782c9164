"""Summaries are recorded in the step, and written by the `Summaries` callback."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls


def _summarize(call: Call, value: str, kind: str) -> str:
    name = call["name"]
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


@calls("tf.summary.scalar", signature="name, tensor, collections=None, family=None")
def scalar(call: Call) -> str:
    return _summarize(call, "tensor", "scalar")


@calls("tf.summary.histogram", signature="name, values, collections=None, family=None")
def histogram(call: Call) -> str:
    return _summarize(call, "values", "histogram")


@calls("tf.summary.image", signature="name, tensor, max_outputs=3, collections=None, family=None")
def image(call: Call) -> str:
    if call.given("max_outputs"):
        tensor = call.arguments["tensor"]
        call.editor.replace(tensor, f"{call.operand('tensor')}[:{call['max_outputs']}]")
    return _summarize(call, "tensor", "image")


@calls("tf.summary.text", signature="name, tensor, collections=None")
def text(call: Call) -> str:
    return _summarize(call, "tensor", "text")


@calls("tf.summary.merge_all", signature="key=None, scope=None, name=None")
def merge_all(call: Call) -> str | None:
    """An Estimator merged them itself, so a bare call did nothing."""
    if isinstance(parent(call.node), ast.Expr):
        call.editor.defer(call.statement, lambda: call.editor.remove(call.statement))
        return call.text()
    return None
