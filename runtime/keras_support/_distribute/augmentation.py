"""Tells which tensors of an input may rightly differ between workers that read the same rows."""

import enum
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .._core.stateful_ops import may_vary
from .._private import dataset_internals


class Freedom(enum.IntEnum):
    NONE = 0
    GENERATED = 1  # A Python generator made it, and may have added noise.
    RANDOM = 2  # A `map` computed it from random numbers, or with Python.


def leaves(element: Any) -> list[Any]:
    """The tensors or specs, less those that stand for None, as labels may."""
    absent = type(None), type(tf.type_spec_from_value(None))
    return [x for x in tf.nest.flatten(element) if not isinstance(x, absent)]


def made_from(source: tf.data.Dataset, dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Note that `dataset` only passes on the batches of `source`, alone or in groups."""
    dataset.keras_support_source = source_of(source)
    return dataset


def source_of(dataset: tf.data.Dataset) -> tf.data.Dataset:
    return getattr(dataset, "keras_support_source", dataset)


def pipeline(dataset: Any) -> Iterator[Any]:
    """`dataset`, and all that it is made from."""
    yield dataset
    for each in dataset_internals.inputs_of(dataset):
        yield from pipeline(each)


def freedoms(dataset: Any) -> list[Freedom]:
    """One for each of the `leaves` of an element."""
    inputs = dataset_internals.inputs_of(dataset)
    given = [each for source in inputs for each in freedoms(source)]
    graphs, count = dataset_internals.function_graphs(dataset), len(leaves(dataset.element_spec))
    if dataset_internals.is_map(dataset) and graphs:
        given = _through_map(graphs[0], given)
    else:
        # These make datasets of their own, as `interleave` does, or only choose among rows.
        nested = (graph for graph in graphs if any(x.dtype == tf.variant for x in graph.outputs))
        if inner := max(map(_of_nested_datasets, nested), default=Freedom.NONE):
            return [max([inner, *given])] * count
        forms = [[x.dtype for x in _typed(each)] for each in (dataset, *inputs)]
        if forms[0] != [dtype for form in forms[1:] for dtype in form]:
            given = [max(given, default=Freedom.NONE)]
    return given if len(given) == count else [max(given, default=Freedom.NONE)] * count


def _typed(dataset: Any) -> list[Any]:
    return [spec for spec in leaves(dataset.element_spec) if hasattr(spec, "dtype")]


def _through_map(graph: Any, given: list[Freedom]) -> list[Freedom]:
    arguments = graph.inputs[: len(graph.inputs) - len(graph.internal_captures)]
    if len(arguments) != len(given):
        given = [max(given, default=Freedom.NONE)] * len(arguments)
    found = {x.op: freedom for x, freedom in zip(arguments, given, strict=True)}
    in_functions = _op_types(graph.as_graph_def().library)
    for op in graph.get_operations():
        calls = any(
            x.WhichOneof("value") == "func" or x.list.func for x in op.node_def.attr.values()
        )
        if any(may_vary(graph, each) for each in (in_functions if calls else [op.type])):
            found[op] = Freedom.RANDOM
        elif op not in found:
            found[op] = max(
                (found.get(x.op, Freedom.NONE) for x in op.inputs), default=Freedom.NONE
            )
    return [found[x.op] for x in graph.outputs]


def _op_types(library: Any) -> set[str]:
    names = {function.signature.name for function in library.function}
    return {node.op for function in library.function for node in function.node_def} - names


def _of_nested_datasets(graph: Any) -> Freedom:
    types = _op_types(graph.as_graph_def().library) | {op.type for op in graph.get_operations()}
    generates = "GeneratorDataset" in types
    varying = [x for x in types if "Dataset" not in x and "Dummy" not in x and may_vary(graph, x)]
    if any(not (generates and "PyFunc" in each) for each in varying):
        return Freedom.RANDOM
    return Freedom.GENERATED if generates else Freedom.NONE
