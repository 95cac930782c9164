"""Questions about a TensorFlow graph, for either side."""

from __future__ import annotations

import contextlib
import re
import sys
from typing import Any, Container, Iterable

from .patching import tf

_RANDOM = re.compile(r"Random(?!ShuffleQueue)|TruncatedNormal|Multinomial|CandidateSampler")
_WRITES = re.compile(r"(Resource)?(Sparse)?(Apply|Scatter)(?!Nd$)|Assign")
_VARIABLES = ("VariableV2", "Variable", "VarHandleOp")
_VIEWS = ("Identity", "ReadVariableOp", "Enter", "RefEnter", "Switch", "RefSwitch")
_KINKED = ("Relu", "Relu6", "LeakyRelu", "Selu", "Abs", "Maximum", "Minimum")
_LAYERS = ("MatMul", "Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "Conv3D")
_ROUNDING = 2e-6  # How near a kink, in units of the typical input, rounding may cross it.
_LARGE_POOL = 50_000  # With this many inputs, some window is likely to hold a near tie.
_SATURATED = 1e-3


def op_of(element: Any) -> Any:
    return element if hasattr(element, "control_inputs") else element.op


def ancestors(
    elements: Iterable[Any], stop_at: Iterable[Any] = (), awaited: bool = True
) -> set[Any]:
    """The ops that running `elements` runs, given the tensors `stop_at`.

    Without `awaited`, only those whose results go into them.
    """
    fed = {tensor.name for tensor in stop_at}
    found: set[Any] = set()
    pending = [op_of(element) for element in elements]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            pending += [x.op for x in op.inputs if not fed or x.name not in fed]
            pending += op.control_inputs if awaited else []
    return found


def descendants(tensors: Iterable[Any]) -> set[Any]:
    """The ops that take `tensors`, or what is computed from them."""
    found: set[Any] = set()
    pending = list(tensors)
    while pending:
        for op in set(pending.pop().consumers()) - found:
            found.add(op)
            pending += op.outputs
    return found


def elements(graph: Any, table: dict[Any, Any]) -> dict[Any, Any]:
    """The tensors and ops that the fetches or feeds in `table` stand for."""
    found = {}
    for path, fetch in table.items():
        # One that is wrong is for the session to complain about.
        with contextlib.suppress(TypeError, ValueError, KeyError):
            found[path] = graph.as_graph_element(fetch)
    return found


def in_function() -> bool:
    return bool(sys.modules["tensorflow.python.framework.ops"].inside_function())


def is_random(op: Any) -> bool:
    return bool(_RANDOM.search(op.type))


def is_variable(op: Any) -> bool:
    return op.type in _VARIABLES


def readers(variable: Any, among: Container[Any]) -> list[tuple[Any, Any]]:
    """The ops that compute from the variable of this op, each with the tensor that it takes."""
    found, pending = [], [variable.outputs[0]]
    while pending:
        tensor = pending.pop()
        for op in (x for x in tensor.consumers() if x in among):
            if op.type in _VIEWS and op.inputs[0] is tensor:
                pending += op.outputs
            elif written_variable(op) is not variable:
                found.append((op, tensor))
    return found


def behind_views(tensor: Any) -> Any:
    while tensor.op.type in _VIEWS:
        tensor = tensor.op.inputs[0]
    return tensor


def variable_op(tensor: Any) -> Any:
    """The op of the variable that `tensor` is, or is read from; else None."""
    op = behind_views(tensor).op
    return op if op.type in _VARIABLES else None


def written_variable(op: Any) -> Any:
    """The op of the variable that `op` changes, or None."""
    return variable_op(op.inputs[0]) if _WRITES.match(op.type) else None


def is_plain(element: Any, graph: Any) -> bool:
    """Whether `element` is in `graph` itself, and in no loop or branch, so can be fetched."""
    op = op_of(element)
    context = op._get_control_flow_context()
    if context is not None and op.type == "Exit":  # Such as the gradient of an RNN's weight.
        context = context.outer_context
    return op.graph is graph and context is None and graph.is_fetchable(op)


def can_stand_in(tensor: Any, graph: Any) -> bool:
    """Whether `tensor` can be fetched in one step, and fed in another."""
    opaque = tensor.dtype.name in ("variant", "resource")
    return bool(not opaque and is_plain(tensor, graph) and graph.is_feedable(tensor))


def fragility(ops: Iterable[Any], graph: Any) -> dict[str, Any]:
    """New tensors that tell when rounding may have an outsized effect on this step."""
    kinks, saturated = [], []
    for op in ops:
        if op.type not in (*_KINKED, "MaxPool", "Log") or not is_plain(op, graph):
            continue
        x = op.inputs[0]
        if not x.dtype.is_floating or _is_bound(op):
            continue
        if op.type in _KINKED:
            size = tf.abs(x - op.inputs[1] if len(op.inputs) == 2 else x)
            kinks.append(tf.reduce_any((size > 0) & (size < _ROUNDING * tf.reduce_mean(size))))
        elif op.type == "MaxPool":
            kinks.append(tf.size(x) > _LARGE_POOL)
        elif _is_complement(x):
            saturated.append(tf.reduce_any(x < _SATURATED))
    found = {"kink": kinks, "saturation": saturated}
    return {name: tf.reduce_any(tf.stack(flags)) for name, flags in found.items() if flags}


def _is_bound(op: Any) -> bool:
    """Whether this is like maximum(p, 1e-10), and so no ReLU that was written by hand."""
    if op.type not in ("Maximum", "Minimum"):
        return False
    values = map(tf.get_static_value, op.inputs)
    return any(value is not None and (value != 0).any() for value in values)


def _is_complement(tensor: Any) -> bool:
    """Whether this is like 1 - p + epsilon, which keeps few digits when p is near 1."""
    op = tensor.op
    near = [op, *(x.op for x in op.inputs)]
    return any(each.type == "Sub" for each in near)


def layer_size(variable: Any, allowed: set[Any]) -> Any:
    """A new tensor: the norm of the first product that the tensor `variable` is a kernel of."""
    pending, products = [variable], []
    while pending:
        for op in pending.pop().consumers():
            if op.type in ("Identity", "ReadVariableOp", "Cast"):
                pending.append(op.outputs[0])
            elif op.type in _LAYERS and op in allowed and is_plain(op, variable.graph):
                products.append(op)
    if not products:
        return None
    first = min(products, key=lambda op: op._id).outputs[0]
    return tf.norm(tf.cast(first, tf.float64))


def layer_types(ops: Iterable[Any]) -> set[str]:
    return {op.outputs[0].dtype.name for op in ops if op.type in _LAYERS}


def applied_rates(ops: Iterable[Any], graph: Any) -> list[Any]:
    """The learning rates that TensorFlow's own update kernels are given."""
    rates = {}
    for op in ops:
        if "Apply" in op.type and _WRITES.match(op.type):
            for parameter, tensor in zip(op.op_def.input_arg, op.inputs):
                if parameter.name in ("lr", "alpha") and is_plain(tensor, graph):
                    rates[tensor.name] = tensor
    return list(rates.values())
