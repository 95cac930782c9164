"""Tells whether what a traced function computes may depend on the calls before."""

from collections.abc import Container
from typing import Any

import tensorflow as tf

# Ops that count as having state, but change none. What a branch or a loop runs is looked at too.
_FORGETFUL = frozenset(
    """Assert Case If LookupTableFindV2 LookupTableSizeV2 ReadFile ReadVariableOp ResourceGather
    ResourceGatherNd StatefulPartitionedCall VariableShape While""".split()
)


def remembers(graph: tf.Graph, apart_from: Container[str] = ()) -> bool:
    """Unseeded random numbers do not count, and nor do the ops named in `apart_from`."""
    whole = graph.as_graph_def()
    calls = {function.signature.name for function in whole.library.function}
    nodes = [node for node in whole.node if node.name not in apart_from]
    nodes += [node for function in whole.library.function for node in function.node_def]
    return any(
        graph.op_def_for_type(node.op).is_stateful
        for node in nodes
        if node.op not in calls and node.op not in _FORGETFUL and not _is_unseeded(node)
    )


def may_vary(graph: tf.Graph, op_type: str) -> bool:
    """Whether an op of this type may give other results for the same inputs."""
    return bool(graph.op_def_for_type(op_type).is_stateful) and op_type not in _FORGETFUL


def _is_unseeded(node: Any) -> bool:
    return "seed2" in node.attr and not (node.attr["seed"].i or node.attr["seed2"].i)
