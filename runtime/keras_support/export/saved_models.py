"""Writes a SavedModel that keeps its keys and method names, and loads with no strategy."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from .._core import hooks
from .._core.checkpoint_files import open_checkpoint
from .._core.resources import read_by
from .._core.weights import weight_name
from .._private.protos import saved_model_pb2, variable_pb2


@dataclasses.dataclass(frozen=True)
class Signature:
    inputs: dict[str, tf.TensorSpec]
    traced: Any  # Takes the inputs in order, and returns the outputs of each signature by name.
    method: str
    defaults: dict[int, Any]  # By position, for the inputs that a client may leave out.
    # By key, the names of the inputs' and outputs' ops, for clients that read no signature.
    op_names: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {})


def _function(name: str, signature: Signature) -> Any:
    specs = [
        tf.TensorSpec(spec.shape, spec.dtype, f"input_{index}")
        for index, spec in enumerate(signature.inputs.values())
    ]
    function = tf.function(lambda *sent: signature.traced(*sent)[name], autograph=False)
    return function.get_concrete_function(*specs)


def write_saved_model(
    path: str,
    signatures: Mapping[str, Signature],
    assets_extra: Mapping[str, str],
    as_text: bool,
    tags: Sequence[str] = (tf.saved_model.SERVING,),
) -> None:
    functions = {name: _function(name, signature) for name, signature in signatures.items()}
    root = tf.Module()
    root.resources = read_by(list(functions.values()))
    with hooks.observer.exporting(path):
        tf.saved_model.save(root, path, functions)
        _rewrite(path, signatures, as_text, tags, root.resources)
        for name, source in assets_extra.items():
            target = os.path.join(path, "assets.extra", name)
            tf.io.gfile.makedirs(os.path.dirname(target))
            tf.io.gfile.copy(source, target)


def _rewrite(
    path: str,
    signatures: Mapping[str, Signature],
    as_text: bool,
    tags: Sequence[str],
    resources: list[Any],
) -> None:
    file = os.path.join(path, "saved_model.pb")
    with tf.io.gfile.GFile(file, "rb") as stored:
        saved = saved_model_pb2.SavedModel.FromString(stored.read())
    _restore_names(saved.meta_graphs[0], signatures)
    _name_variables(saved.meta_graphs[0], os.path.join(path, "variables", "variables"), resources)
    _list_variables(saved.meta_graphs[0])
    saved.meta_graphs[0].meta_info_def.tags[:] = tags
    for stale in (file, os.path.join(path, "fingerprint.pb")):
        if tf.io.gfile.exists(stale):
            tf.io.gfile.remove(stale)
    with tf.io.gfile.GFile(f"{file}txt" if as_text else file, "wb") as stored:
        stored.write(str(saved).encode() if as_text else saved.SerializeToString())


def _name_variables(graph: Any, prefix: str, resources: list[Any]) -> None:
    """Store them under TF1's names and not by number, so that a warm start finds them."""
    reader = open_checkpoint(prefix)
    dtypes = reader.get_variable_to_dtype_map()
    names = {key: key for key in dtypes}
    for index, each in enumerate(resources):
        key = f"resources/{index}/.ATTRIBUTES/VARIABLE_VALUE"
        if key in names and weight_name(each) not in names.values():
            names[key] = weight_name(each)
    for function in graph.graph_def.library.function:
        for node in (x for x in function.node_def if x.name.endswith("/tensor_names")):
            listed = node.attr["value"].tensor.string_val
            listed[:] = [names.get(key.decode(), key.decode()).encode() for key in listed]
    with tf.device("CPU:0"):
        values = [tf.constant(reader.get_tensor(key), dtypes[key]) for key in names]
        for shard in tf.io.gfile.listdir(os.path.dirname(prefix)):
            tf.io.gfile.remove(os.path.join(os.path.dirname(prefix), shard))
        whole = [""] * len(names)
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=list(names.values()), shape_and_slices=whole, tensors=values
        )


def _list_variables(graph: Any) -> None:
    """As TF1 did. `tf.saved_model.load` then makes each once, on one device.

    Otherwise every function places its own, and beside a GPU a signature misses what was restored.
    """
    nodes = graph.graph_def.node
    for handle in [node for node in nodes if node.op == "VarHandleOp"]:
        read = nodes.add(name=f"{handle.name}/snapshot", op="ReadVariableOp", input=[handle.name])
        read.attr["dtype"].type = handle.attr["dtype"].type
        listed = variable_pb2.VariableDef(
            variable_name=f"{handle.name}:0",
            initializer_name=nodes.add(name=f"{handle.name}/restored", op="NoOp").name,
            snapshot_name=f"{read.name}:0",
            is_resource=True,
        )
        graph.collection_def["variables"].bytes_list.value.append(listed.SerializeToString())


def _restore_names(graph: Any, signatures: Mapping[str, Signature]) -> None:
    """`tf.saved_model.save` allows only identifiers as keys, and calls each method "predict"."""
    graph.ClearField("object_graph_def")  # Without it, loaders go by the signatures alone.
    # They would take the op that fills the tables for a signature. A collection names it too.
    graph.signature_def.pop("__saved_model_init_op", None)
    for name, signature in signatures.items():
        stored = graph.signature_def[name]
        numbered = {key: info.SerializeToString() for key, info in stored.inputs.items()}
        stored.ClearField("inputs")
        for index, key in enumerate(signature.inputs):
            stored.inputs[key].ParseFromString(numbered[f"input_{index}"])
            if index in signature.defaults:
                _give_default(graph.graph_def, stored.inputs[key].name, signature.defaults[index])
        stored.method_name = signature.method
    _name_ops(graph, signatures)
    functions = graph.graph_def.library.function
    for node in [*graph.graph_def.node, *(x for each in functions for x in each.node_def)]:
        if "/job:" in node.device:
            node.device = ""


def _name_ops(graph: Any, signatures: Mapping[str, Signature]) -> None:
    """Signatures that share an input by name now share its placeholder."""
    nodes = graph.graph_def.node
    taken, renamed = {node.name for node in nodes}, {}
    for name, signature in signatures.items():
        stored, (inputs, outputs) = graph.signature_def[name], signature.op_names
        for key, op in inputs.items():
            if op not in taken:
                renamed[stored.inputs[key].name.removesuffix(":0")] = op
                stored.inputs[key].name = f"{op}:0"
        for key, op in outputs.items():
            if op not in taken and op not in inputs.values():
                taken.add(op)
                node = nodes.add(name=op, op="Identity", input=[stored.outputs[key].name])
                node.attr["T"].type = stored.outputs[key].dtype
                stored.outputs[key].name = f"{op}:0"
    seen = set()
    for index, node in reversed(list(enumerate(nodes))):
        node.name = renamed.get(node.name, node.name)
        node.input[:] = [renamed.get(each, each) for each in node.input]
        if node.name in seen:
            del nodes[index]
        seen.add(node.name)


def _give_default(graph: Any, tensor_name: str, value: Any) -> None:
    node = next(each for each in graph.node if f"{each.name}:0" == tensor_name)
    constant = graph.node.add(name=f"{node.name}/default", op="Const")
    constant.attr["dtype"].type = node.attr["dtype"].type
    constant.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, node.attr["dtype"].type))
    node.op = "PlaceholderWithDefault"
    node.input.append(constant.name)
