"""Makes the op of today for one node of a graph that TF1 stored."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from .stored_flow import Node

# The ops that took one of TF1's variables, and whose twins have another name than "Resource" + it.
_TWINS = {name: f"{name}VariableOp" for name in ("Assign", "AssignAdd", "AssignSub")}
PASSING_ON = ("Identity", "Enter", "Exit", "LoopCond", "LoopSwitch", "NextIteration", "Switch")
_NOTES = ("_class", "_output_shapes")
_ARRAY_OP = re.compile(r"TensorArray(Write|Read|Scatter|Gather|Size|Split|Concat)V3")


@dataclasses.dataclass(frozen=True)
class Held:
    """A variable, once the ops `after` have run. `read` is the value that a node has of it."""

    variable: tf.Variable
    is_resource: bool
    after: tuple[tf.Operation, ...] = ()
    read: tf.Tensor | None = None

    def value(self, name: str | None = None) -> tf.Tensor:
        with tf.control_dependencies(self.after):
            handle, dtype = self.variable.handle, self.variable.dtype
            return tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype, name=name)


class Array(NamedTuple):
    """A `TensorArray` at one point, in both forms.

    Stored gradients look the array up by its handle, and new ones can only pass through a list.
    """

    items: tf.Tensor
    flow: tf.Tensor


Value: TypeAlias = tf.Tensor | Held | Array


class Made(NamedTuple):
    outputs: Sequence[Value]
    op: tf.Operation  # What the nodes that wait for this one wait for.


def tensor_of(value: Value, waits: bool = False) -> tf.Tensor:
    """Reading a variable gave its very memory, so a node that `waits` sees it as it then is."""
    if isinstance(value, Held):
        if value.is_resource:
            return value.variable.handle
        return value.value() if waits or value.read is None else value.read
    return value.flow if isinstance(value, Array) else value


def stored_shape(node: Node, index: int = 0) -> tf.TensorShape:
    shapes = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else []
    return tf.TensorShape(shapes[index] if index < len(shapes) else None)


def opaque(handle: tf.Tensor) -> tf.Tensor:
    """Gradients take a handle for a variable's, if they can see what it holds."""
    return tf.raw_ops.PlaceholderWithDefault(input=handle, shape=handle.shape)


def take_shape(tensor: tf.Tensor, shape: tf.TensorShape) -> None:
    """Some results that nothing reads, as of batch norm's gradient, have another shape today."""
    if tensor.shape.is_compatible_with(shape):
        tensor.set_shape(shape)


def make(graph: tf.Graph, node: Node, inputs: list[Value], name: str, of_gradient: bool) -> Made:
    """`of_gradient` tells of an op on a `TensorArray` that the array holds gradients."""
    if node.op in PASSING_ON:
        return passed_on(node, inputs[0], name)
    if node.op in ("IsVariableInitialized", "ControlTrigger"):
        always = tf.constant(True, name=name)
        return Made([always], always.op)
    if inputs and isinstance(held := inputs[0], Held) and not held.is_resource:
        twin = _TWINS.get(node.op, f"Resource{node.op}")
        if node.op in _TWINS or re.match(
            r"(Sparse)?Apply|Scatter(?!Nd$)|.*Assign|CountUp", node.op
        ):
            return _written(graph, node, twin, inputs, name)
    if _ARRAY_OP.fullmatch(node.op) and not of_gradient:
        return _on_array(graph, node, inputs, name)
    op = _copied(graph, node, inputs, name)
    if node.op == "TensorArrayV3":
        shape = _element_shape(node)
        size, dtype = op.inputs[0], op.get_attr("dtype")
        items = tf.raw_ops.TensorListReserve(
            element_shape=shape, num_elements=size, element_dtype=dtype
        )
        return Made([opaque(op.outputs[0]), Array(items, tf.stop_gradient(op.outputs[1]))], op)
    return Made(op.outputs, op)


def passed_on(node: Node, value: Value, name: str) -> Made:
    count = 1 + node.op.endswith("Switch")
    if isinstance(value, Held) and (value.is_resource or node.passes_variable):
        with tf.control_dependencies(value.after):
            op = tf.no_op(name)
        return Made([Held(value.variable, value.is_resource, (op,))] * count, op)
    if isinstance(value, Held) and node.op == "Identity" and not node.waits:
        read = value.value(name)
        return Made([dataclasses.replace(value, read=read)], read.op)
    if isinstance(value, Array):
        flow = tf.identity(value.flow, name)
        return Made([Array(tf.identity(value.items), flow)] * count, flow.op)
    copy = tf.identity(tensor_of(value, bool(node.waits)), name)
    return Made([copy] * count, copy.op)


def _copied(graph: tf.Graph, node: Node, inputs: Sequence[Value], name: str | None) -> tf.Operation:
    attributes = {key: node.attr[key] for key in node.attr if key not in _NOTES}
    tensors = [tensor_of(each, bool(node.waits)) for each in inputs]
    with tf.control_dependencies([op for x in inputs if isinstance(x, Held) for op in x.after]):
        op = graph.create_op(node.op, tensors, name=name, attrs=attributes)
    for index, output in enumerate(op.outputs):
        take_shape(output, stored_shape(node, index))
    return op


def _written(graph: tf.Graph, node: Node, twin: str, inputs: list[Any], name: str) -> Made:
    """The result of such an op was the variable."""
    definition = graph.op_def_for_type(twin)
    known = {each.name for each in definition.attr} - {"validate_shape"}
    given = {"dtype": node.attr["T"], **node.attr}
    attributes = {key: value for key, value in given.items() if key in known}
    arguments = [
        dataclasses.replace(x, is_resource=True) if wanted.type == tf.resource else x
        for x, wanted in zip(inputs, definition.input_arg, strict=True)
    ]
    write = _copied(graph, dataclasses.replace(node, op=twin, attr=attributes), arguments, None)
    held = Held(inputs[0].variable, False, (write,))
    if write.outputs:
        return Made([tf.identity(write.outputs[0], name)], write)
    return Made([dataclasses.replace(held, read=held.value(name))], write)


def _element_shape(node: Node) -> tf.Tensor:
    stated = node.attr["element_shape"].shape if "element_shape" in node.attr else None
    return _as_sizes(tf.TensorShape(stated))


def _as_sizes(shape: tf.TensorShape) -> tf.Tensor:
    sizes = -1 if shape.rank is None else [-1 if size is None else size for size in shape]
    return tf.constant(sizes, tf.int32)


def _on_array(graph: tf.Graph, node: Node, inputs: list[Value], name: str) -> Made:
    kind, raw, (handle, *given, array) = node.op[11:-2], tf.raw_ops, inputs
    if kind in ("Split", "Concat") or not isinstance(array, Array):
        raise ValueError(f"{node.op} is not supported here")
    tensors = [tensor_of(each, bool(node.waits)) for each in given]
    if kind in ("Write", "Scatter"):
        place, value = tensors
        write = _copied(graph, node, [handle, place, tf.stop_gradient(value), array], name)
        if kind == "Write":
            items = raw.TensorListSetItem(
                input_handle=array.items,
                index=place,
                item=value,
                resize_if_index_out_of_bounds=True,
            )
        else:
            items = raw.TensorListScatterIntoExistingList(
                input_handle=array.items, tensor=value, indices=place
            )
        return Made([Array(items, tf.stop_gradient(write.outputs[0]))], write)
    shape, source = stored_shape(node), {"input_handle": array.items, "name": name}
    if kind == "Size":
        found = raw.TensorListLength(**source)
    elif kind == "Read":
        source |= {"element_shape": _as_sizes(shape), "element_dtype": node.attr["dtype"].type}
        found = raw.TensorListGetItem(index=tensors[0], **source)
    else:
        source |= {"element_shape": _element_shape(node), "element_dtype": node.attr["dtype"].type}
        found = raw.TensorListGather(indices=tensors[0], **source)
    found.set_shape(shape)
    return Made([found], found.op)
