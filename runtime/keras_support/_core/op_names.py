"""The names that TF1 would have given to the ops of the running step."""

import re
from typing import Any

import tensorflow as tf

from .._private import internals
from . import step


def op_name(op: tf.Operation) -> str:
    """Without the scopes that Keras and the strategy open around the model's code."""
    this = step.current()
    outer = "" if this.trace else re.escape(this.outer_prefix)
    return re.sub(rf"^({outer}/)?({re.escape(this.model.name)}(_\d+)?/)?", "", op.name)


def count_branch() -> None:
    """Note that TF1 had a `tf.cond` here, whose number no later one got."""
    step.collection("former_branches").append((internals.current_graph(), step.current().op_prefix))


def branch_prefix() -> str:
    """Such as "cond_2/" in the third `tf.cond` of a name scope, and empty outside any."""
    this, prefix = step.current(), ""
    graph: Any = internals.current_graph()
    earlier = re.compile(rf"{re.escape(this.op_prefix)}(cond(_\d+)?/)*cond(_\d+)?").fullmatch
    while graph is not this.graph and hasattr(graph, "outer_graph"):
        graph = graph.outer_graph  # It gets this branch's op only when the branch is whole.
        branches = (op for op in graph.get_operations() if op.type.endswith("If"))
        number = sum(bool(earlier(op_name(op))) for op in branches)
        number += step.collection("former_branches").count((graph, this.op_prefix))
        prefix = f"cond_{number}/{prefix}" if number else f"cond/{prefix}"
    return prefix
