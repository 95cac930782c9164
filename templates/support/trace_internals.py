"""The private names of TensorFlow that a `FedModel` needs. Look here first after an upgrade."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

SymbolicTensor = tf.__internal__.SymbolicTensor


def lasting_graph() -> tf.Graph:
    """A function's graph to which `extending` adds ops, any number of times."""
    with tf.init_scope():
        graph = tf.__internal__.FuncGraph("trace")
    graph._add_control_dependencies = True  # Branches and loop bodies keep their writes.
    return graph


@contextlib.contextmanager
def outside_functions() -> Iterator[None]:
    """`tf.init_scope`, but tapes record: TF takes some second derivatives with one."""
    tapes = sys.modules[tf.GradientTape.__module__].pywrap_tfe
    with tf.init_scope():
        tapes.TFE_Py_TapeSetRestartOnThread()
        try:
            yield
        finally:
            tapes.TFE_Py_TapeSetStopOnThread()


@contextlib.contextmanager
def extending(graph: tf.Graph) -> Iterator[None]:
    # Tensors must be hashable to be the keys of a feed, which those of a function are not.
    kind = SymbolicTensor
    strict, kind.__hash__, graph._building_function = kind.__hash__, _identity, True
    try:
        with graph.as_default():
            yield
    finally:
        kind.__hash__, graph._building_function = strict, False


def _identity(tensor: tf.Tensor) -> int:
    return id(tensor)


def op_like(op: tf.Operation, graph: tf.Graph, inputs: list[Any], attributes: Any) -> tf.Operation:
    """`graph.create_op`, which spends half of its time looking for deprecated arguments."""
    types = [tensor.dtype for tensor in op.outputs]
    return graph._create_op_internal(op.type, inputs, types, None, op.name, attributes)


def share_functions(source: tf.Graph, target: tf.Graph, op: tf.Operation) -> None:
    """Give `target` the functions that `op` calls."""
    for function in called_functions(source, op.node_def):
        target._add_function_recursive(function)


def called_functions(graph: tf.Graph, node: Any) -> list[Any]:
    """The functions that a node calls, directly or not. Each has a `cached_definition`."""
    found = []
    for attribute in node.attr.values():
        for reference in [attribute.func, *attribute.list.func]:
            function = graph._get_function(reference.name) if reference.name else None
            if function is not None:
                found.append(function)
                for inner in function.cached_definition.node_def:
                    found += called_functions(graph, inner)
    return found


def pending_write(variable: tf.Variable) -> tf.Operation | None:
    """The op behind what `Variable.assign` and its like return in a trace."""
    return getattr(variable, "_parent_op", None)


def rename(variable: tf.Variable, name: str) -> None:
    variable._handle_name = f"{name}:0"


def flat_call(function: Any, arguments: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Call a concrete function with arguments that are already checked: several times faster."""
    captured = function._captured_inputs
    if any(map(callable, captured)):  # On a cluster, some are computed for each call.
        captured = function.captured_inputs
    return list(function._inference_function.call_flat(*arguments, *captured))


def eager_tensor(array: Any, dtype: tf.DType) -> tf.Tensor:
    """`tf.constant` for an array that has `dtype` already, in a third of its time."""
    return tf.__internal__.EagerTensor(array, "", dtype.as_datatype_enum)
