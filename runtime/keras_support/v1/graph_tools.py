"""Trims a frozen `GraphDef`. Its functions stay, since loops and branches now are functions."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from .._private.protos import graph_pb2


def _source(edge: str) -> str:
    return edge.lstrip("^").partition(":")[0]


def _with_nodes(graph: Any, nodes: Iterable[Any]) -> Any:
    return graph_pb2.GraphDef(node=nodes, versions=graph.versions, library=graph.library)


def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    """The nodes that these need."""
    by_name, needed = {node.name: node for node in graph_def.node}, set()
    if missing := [name for name in dest_nodes if name not in by_name]:
        raise KeyError(f"The graph has no node {missing[0]}.")
    pending = list(dest_nodes)
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += map(_source, by_name[name].input)
    return _with_nodes(graph_def, (node for node in graph_def.node if node.name in needed))


def remove_training_nodes(input_graph: Any, protected_nodes: Collection[str] | None = None) -> Any:
    """Without checks of numerics and identities, but for those that are protected or order ops."""
    edges = (edge for node in input_graph.node for edge in node.input)
    kept = {*(protected_nodes or ()), *(edge[1:] for edge in edges if edge[0] == "^")}
    passed_on = {
        node.name: node.input[0]
        for node in input_graph.node
        if node.op in ("Identity", "CheckNumerics") and len(node.input) == 1
        if node.name not in kept
    }
    graph = _with_nodes(input_graph, (x for x in input_graph.node if x.name not in passed_on))
    for node in graph.node:
        for index in range(len(node.input)):
            while _source(node.input[index]) in passed_on:
                node.input[index] = passed_on[_source(node.input[index])]
    return graph


def optimize_for_inference(
    input_graph_def: Any,
    input_node_names: Sequence[str],
    output_node_names: Sequence[str],
    placeholder_type_enum: int | list[int],
    toco_compatible: bool = False,
) -> Any:
    """What computes these outputs from these inputs. Fusing ops is left to whatever runs it."""
    graph, kinds = _with_nodes(input_graph_def, input_graph_def.node), placeholder_type_enum
    by_name = {node.name: node for node in graph.node}
    for index, name in enumerate(input_node_names):
        node = by_name[name]
        node.op = "Placeholder"
        node.ClearField("input")
        for key in set(node.attr) - {"shape", "_output_shapes"}:
            del node.attr[key]
        node.attr["dtype"].type = kinds[index] if isinstance(kinds, list) else kinds
    return remove_training_nodes(extract_sub_graph(graph, output_node_names), output_node_names)
