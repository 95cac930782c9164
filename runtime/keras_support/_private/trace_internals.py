"""The private names of TensorFlow that work on traced ops. Look here first after an upgrade."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import tensorflow as tf

SymbolicTensor = tf.__internal__.SymbolicTensor
_ops: Any = sys.modules[tf.RegisterGradient.__module__]
_cond_v2, _while_v2 = (
    sys.modules[_ops._gradient_registry.lookup(x).__module__] for x in ("If", "While")
)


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


_extended: list[tuple[tf.Graph, Any]] = []  # On any thread. Each has the hash that the first found.
_extending = threading.Lock()


@contextlib.contextmanager
def extending(graph: tf.Graph) -> Iterator[None]:
    # Tensors must be hashable to be the keys of a feed, which those of a function are not.
    kind = SymbolicTensor
    with _extending:
        strict = _extended[0][1] if _extended else kind.__hash__
        _extended.append((graph, strict))
        kind.__hash__, graph._building_function = _identity, True
    try:
        with graph.as_default():
            yield
    finally:
        with _extending:
            _extended.remove((graph, strict))
            graph._building_function = (graph, strict) in _extended
            kind.__hash__ = _identity if _extended else strict


@contextlib.contextmanager
def graph_inside(outer: tf.Graph) -> Iterator[Any]:
    """Ops made inside may read the tensors of `outer`, and add nothing to any function."""
    with outer.as_default(), tf.__internal__.FuncGraph("apart").as_default() as graph:
        yield graph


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


def nested(graph: Any) -> list[Any]:
    """`graph`, and the functions inside which it is being traced."""
    inside = isinstance(graph, tf.__internal__.FuncGraph)
    return [graph, *nested(graph.outer_graph)] if inside else []


def control_inputs(graph: tf.Graph) -> list[tf.Operation]:
    """Those of the open `tf.control_dependencies`, also outside a branch."""
    blocks = (block for each in nested(graph) for block in each._control_dependencies_stack)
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
    """`tf.constant` for an array that has `dtype` already, in a third of its time, on the host."""
    return tf.__internal__.EagerTensor(array, "/device:CPU:0", dtype.as_datatype_enum)


def used_variables(graph: Any) -> list[tf.Variable]:
    """Those that the ops of a function's graph read or assign, in the order of their first use."""
    by_handle = {id(variable.handle): variable for variable in graph._watched_variables}
    return [by_handle[id(outer)] for outer, _ in graph.captures if id(outer) in by_handle]


def inputs_first(ops: Collection[tf.Operation]) -> list[tf.Operation]:
    """As they were made, except that differentiating a loop gives it inputs that are younger."""
    ordered: dict[tf.Operation, None] = {}
    pending = sorted(ops, key=lambda op: -op._id)
    while pending:
        inputs = [tensor.op for tensor in pending[-1].inputs]
        if missing := [op for op in inputs if op in ops and op not in ordered]:
            pending += missing
        else:
            ordered[pending.pop()] = None
    return list(ordered)


@contextlib.contextmanager
def _as_function(graph: Any) -> Iterator[None]:
    """The graphs of an imported op are made when they are asked for, inside the op's own."""
    was_building, graph._building_function = graph._building_function, True
    try:
        yield
    finally:
        graph._building_function = was_building


def loop_graphs(op: tf.Operation) -> tuple[Any, Any, int]:
    """A loop's condition and body, and how many variables it had before it was differentiated."""
    with _as_function(op.graph):
        test, body = (_while_v2._get_graph(op, x, f"_{x}_graph") for x in ("cond", "body"))
    count = len(body.outputs)
    while body.outputs[count - 1].op.type == "TensorListPushBack":
        count -= 1
    return test, body, count


def branch_graphs(op: tf.Operation) -> list[Any]:
    """Those of a choice, or that of a call."""
    with _as_function(op.graph):
        if not op.type.endswith("Call"):
            return list(_cond_v2.get_func_graphs(op))
        shapes = [tensor.shape for tensor in op.inputs]
        return [_cond_v2.util.get_func_graph(op, shapes, op.get_attr("f").name)]


def element_type(tensor_list: tf.Tensor) -> tf.DType:
    return tf.as_dtype(
        _cond_v2.handle_data_util.get_resource_handle_data(tensor_list).shape_and_type[0].dtype
    )


@contextlib.contextmanager
def sampling_logits(call: Callable[..., Any]) -> Iterator[None]:
    """Inside this, `call(stock, **arguments)` gives this thread's sampled losses their logits."""
    module: Any = sys.modules[tf.nn.nce_loss.__module__]
    stock, thread = module._compute_sampled_logits, threading.get_ident()

    def logits(**given: Any) -> Any:
        return call(stock, **given) if threading.get_ident() == thread else stock(**given)

    module._compute_sampled_logits = logits
    try:
        yield
    finally:
        module._compute_sampled_logits = stock


def has_custom_gradient(op: tf.Operation) -> bool:
    plain = op.type == "Const" or op.type.endswith("PartitionedCall")
    return not plain and "_gradient_op_type" in op.node_def.attr


@contextlib.contextmanager
def through_custom_gradients(call: Callable[..., Any]) -> Iterator[None]:
    """Inside this, `call(gradient, op, *upstream)` runs each custom gradient of this thread."""
    find, thread = _ops.get_gradient_function, threading.get_ident()

    def finding(op: tf.Operation) -> Any:
        gradient = find(op)
        watched = gradient and threading.get_ident() == thread and has_custom_gradient(op)
        return functools.partial(call, gradient) if watched else gradient

    _ops.get_gradient_function = finding
    try:
        yield
    finally:
        _ops.get_gradient_function = find
