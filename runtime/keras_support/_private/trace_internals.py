"""The private names of TensorFlow that work on traced ops. Look here first after an upgrade."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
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


def kinds_in(op: tf.Operation) -> set[str]:
    """The type of `op`, and those of the ops in the functions that it calls."""
    calls = op.type != "Const"  # Reading a large constant's node would copy it.
    functions = called_functions(op.graph, op.node_def) if calls else []
    return {op.type, *(node.op for each in functions for node in each.cached_definition.node_def)}


def _nested(graph: Any) -> list[Any]:
    """`graph`, and the functions inside which it is being traced."""
    inside = isinstance(graph, tf.__internal__.FuncGraph)
    return [graph, *_nested(graph.outer_graph)] if inside else []


def control_inputs(graph: tf.Graph) -> list[tf.Operation]:
    """Those of the open `tf.control_dependencies`, also outside a branch."""
    blocks = (block for each in _nested(graph) for block in each._control_dependencies_stack)
    return [op for block in blocks for op in block.control_inputs]


def outermost(tensor: tf.Tensor) -> tf.Tensor:
    """What `tensor` stands for, if a function has captured it."""
    while tf.is_symbolic_tensor(tensor) and tensor.op.type == "Placeholder":
        outer = [outer for outer, inner in tensor.graph.captures if inner is tensor]
        if not outer:
            break
        tensor = outer[0]
    return tensor


def captured_inwards(tensor: tf.Tensor, graph: Any) -> tf.Tensor:
    """`tensor` for use in `graph`. The gradient of a branch sees only the next graph out."""
    if graph is tensor.graph:
        return tensor
    near = captured_inwards(tensor, graph.outer_graph)
    with graph.as_default():
        return graph.capture(near)


@contextlib.contextmanager
def replacing_inputs(replace: Callable[[str, tf.Tensor], tf.Tensor]) -> Iterator[None]:
    """Each op that this thread traces inside takes `replace(its type, input)` for each input."""
    kind, thread = tf.__internal__.FuncGraph, threading.get_ident()
    create = kind._create_op_internal

    def replacing(graph: Any, op_type: str, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() == thread:
            inputs = [replace(op_type, each) for each in inputs]
        return create(graph, op_type, inputs, *args, **kwargs)

    kind._create_op_internal = replacing
    try:
        yield
    finally:
        kind._create_op_internal = create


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
