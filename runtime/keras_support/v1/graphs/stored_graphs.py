"""A `FedModel` as a `GraphDef`, and a SavedModel as part of a `FedModel`."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf
from google.protobuf import text_format

from ..._core import cluster
from ..._private.masked_rnns import cudnn_replaced
from ..._private.protos import graph_pb2, saved_model_pb2
from . import feeds, pruning
from .fed_model import FedModel, for_real


def graph_of(model: FedModel, add_shapes: bool = False) -> graph_pb2.GraphDef:
    """The model's ops, to look at. Each variable is a placeholder."""
    return model.trace.graph.as_graph_def(add_shapes=add_shapes)


def operations_of(model: FedModel) -> list[tf.Operation]:
    """The ops that the model has from imported meta graphs, outside their loops and branches."""
    return [each for each in model.trace.imported.values() if isinstance(each, tf.Operation)]


def freeze(model: FedModel, output_node_names: Sequence[str]) -> graph_pb2.GraphDef:
    """The ops behind these outputs, with the weights' present values as constants."""
    with cudnn_replaced(model.trace.graph):
        return _frozen(model, output_node_names)


def _frozen(model: FedModel, output_node_names: Sequence[str]) -> graph_pb2.GraphDef:
    trace, whole = model.trace, graph_of(model)
    outputs = [model.find(f"{name}:0") for name in output_node_names]
    targets = [x if tf.is_symbolic_tensor(x) else _read(model, x) for x in outputs]
    ops, captures = pruning.needed_ops(trace, targets, ()), trace.captures()
    frozen = graph_pb2.GraphDef(versions=whole.versions, library=whole.library)
    nodes = {op: frozen.node.add() for op in ops}
    kept = {f"^{op.name}" for op in ops}
    for op, node in nodes.items():
        node.CopyFrom(op.node_def)
        node.ClearField("device")
        node.attr.pop("_class", None)
        node.input[:] = [x for x in node.input if not x.startswith("^") or x in kept]
    for op, node in nodes.items():
        outer = captures.get(op.outputs[0].name) if op.outputs else None
        if outer is None:
            continue
        if outer.dtype == tf.resource and id(outer) not in trace.variables:
            raise ValueError(f"{op.name} is a lookup table or the like, which cannot be frozen.")
        held = trace.variables[id(outer)].variable if outer.dtype == tf.resource else outer
        _make_constant(node, model.value_of(held), held.dtype)
        if outer.dtype == tf.resource:
            _read_constant(
                frozen, node, [nodes[x] for x in op.outputs[0].consumers() if x in nodes]
            )
    return frozen


def _read(model: FedModel, variable: tf.Variable) -> tf.Tensor:
    with model.tracing(), tf.name_scope(""):
        return tf.identity(variable, name=variable.name.removesuffix(":0"))


def _make_constant(node: Any, value: Any, dtype: tf.DType) -> None:
    node.op = "Const"
    node.ClearField("attr")
    node.attr["dtype"].type = dtype.as_datatype_enum
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, dtype))


def _read_constant(graph: Any, constant: Any, users: Iterable[Any]) -> None:
    """Have the users of a variable take the constant that is now in its place."""
    kind = constant.attr["dtype"].type
    for user in users:
        if user.op == "ReadVariableOp":
            user.op = "Identity"
            user.ClearField("attr")
            user.attr["T"].type = kind
        elif user.op == "ResourceGather":
            axis = graph.node.add(name=f"{user.name}/frozen_axis")
            _make_constant(axis, user.attr["batch_dims"].i, tf.int32)
            user.op = "GatherV2"
            user.input.insert(2, axis.name)
            for key in set(user.attr) - {"Tindices", "batch_dims"}:
                del user.attr[key]
            user.attr["Tparams"].type, user.attr["Taxis"].type = kind, tf.int32.as_datatype_enum
        else:  # A branch or a loop takes a handle.
            handle = _variable_for(graph, constant, f"{user.name}/{constant.name}")
            user.input[:] = [handle if x == constant.name else x for x in user.input]


def _variable_for(graph: Any, constant: Any, name: str) -> str:
    """Add a variable that is given the constant's value before each use."""
    handle = graph.node.add(name=f"{name}/handle", op="VarHandleOp")
    handle.attr["shape"].shape.CopyFrom(constant.attr["value"].tensor.tensor_shape)
    handle.attr["shared_name"].s = name.encode()
    write = graph.node.add(name=f"{name}/write", op="AssignVariableOp")
    write.input[:] = handle.name, constant.name
    handle.attr["dtype"].type = write.attr["dtype"].type = constant.attr["dtype"].type
    ready = graph.node.add(name=name, op="Identity", input=[handle.name, f"^{write.name}"])
    ready.attr["T"].type = tf.resource.as_datatype_enum
    return name


def load_export(model: FedModel, tags: Sequence[str], export_dir: Any) -> Any:
    """Add a SavedModel's signatures to `model`, where `find` knows their tensors by name.

    Returns the export's `MetaGraphDef`, whose `signature_def` lists those names.
    """
    path = os.fsdecode(export_dir)
    for_real(lambda: cluster.agree(model.strategy, "loads an export"))  # The chief may be writing.
    loaded = for_real(lambda: tf.saved_model.load(path, tags))
    stored = next(x for x in _meta_graphs(path) if set(x.meta_info_def.tags) == set(tags))
    model.trace.exports.append(loaded)
    known = model.trace.imported
    with model.tracing():
        for key, function in loaded.signatures.items():
            signature = stored.signature_def[key]
            for info in signature.inputs.values():
                if info.name not in known:
                    spec = tf.TensorSpec(tf.TensorShape(info.tensor_shape), info.dtype)
                    known[info.name] = feeds.stand_in(spec)
            outputs = function(**{name: known[x.name] for name, x in signature.inputs.items()})
            for name, info in signature.outputs.items():
                known.setdefault(info.name, outputs[name])
    return stored


def _meta_graphs(folder: str) -> Any:
    saved, path = saved_model_pb2.SavedModel(), os.path.join(folder, "saved_model.pb")
    binary = tf.io.gfile.exists(path)
    with tf.io.gfile.GFile(path if binary else f"{path}txt", "rb") as file:
        content = file.read()
    return (saved.FromString(content) if binary else text_format.Parse(content, saved)).meta_graphs
