"""A `FedModel` as a TF1 meta graph, for the programs that still import one."""

import os
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from ..._core import effects, step
from ..._private.protos import meta_graph_pb2, saver_pb2
from .fed_model import FedModel, for_real


def write_meta_graph(
    model: FedModel, saved: Mapping[str, tf.Variable], filename: Any, as_text: bool
) -> meta_graph_pb2.MetaGraphDef:
    """The model's ops, its collections of texts and tensors, and ops that restore `saved`."""
    with model.tracing():
        for variable in saved.values():
            variable.read_value()  # Even one that no op uses must be there to be restored.
        collected = dict(step.current().collected)
    meta = meta_graph_pb2.MetaGraphDef(graph_def=model.trace.graph.as_graph_def())
    handles = _define_captures(model, meta.graph_def)
    _add_saver(meta, {name: (handles[id(x)], x) for name, x in saved.items()})
    for key, items in collected.items():
        if items and all(isinstance(each, str | bytes) for each in items):
            meta.collection_def[key].bytes_list.value.extend(map(tf.compat.as_bytes, items))
        elif items and all(isinstance(x, tf.Operation) or tf.is_symbolic_tensor(x) for x in items):
            meta.collection_def[key].node_list.value.extend(each.name for each in items)
    if filename is not None:
        folder, name = os.path.split(os.path.abspath(filename))
        effects.write_once(lambda: tf.io.write_graph(meta, folder, name, as_text=as_text), filename)
    return meta


def _define_captures(model: FedModel, graph: Any) -> dict[int, str]:
    """Turn what stands for variables and constants into such. Gives each variable's node."""
    captures = model.trace.captures()
    handles: dict[int, str] = {}
    for node in graph.node:
        node.ClearField("device")
        outer = captures.get(f"{node.name}:0")
        if outer is None:
            continue
        node.ClearField("attr")
        if outer.dtype != tf.resource:
            node.op, node.attr["dtype"].type = "Const", outer.dtype.as_datatype_enum
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(for_real(outer.numpy)))
            continue
        if id(outer) not in model.trace.variables:
            raise ValueError(
                f"{node.name} is a lookup table or the like, which a meta graph cannot hold. "
                "Export the model with `keras_support.v1.save_model`."
            )
        variable = model.trace.variables[id(outer)].variable
        node.op, node.attr["dtype"].type = "VarHandleOp", variable.dtype.as_datatype_enum
        node.attr["shape"].shape.CopyFrom(variable.shape.as_proto())
        node.attr["shared_name"].s = handles.setdefault(id(variable), node.name).encode()
    return handles


def _add_saver(meta: Any, saved: Mapping[str, tuple[str, tf.Variable]]) -> None:
    """`saved` gives, for each name in a checkpoint, the variable's node and the variable."""
    raw, graph, dtypes = tf.raw_ops, tf.Graph(), [x.dtype for _, x in saved.values()]
    with graph.as_default():
        nodes = {node: raw.Placeholder(dtype=tf.resource, name=node) for node, _ in saved.values()}
        handles = [nodes[node] for node, _ in saved.values()]
        with tf.name_scope("weight_saver"):
            path = raw.PlaceholderWithDefault(input="model", shape=[])
            where = {
                "prefix": path,
                "tensor_names": list(saved),
                "shape_and_slices": [""] * len(saved),
            }
            pairs = zip(handles, dtypes, strict=True)
            values = [raw.ReadVariableOp(resource=handle, dtype=kind) for handle, kind in pairs]
            with tf.control_dependencies([raw.SaveV2(tensors=values, **where)]):
                written = tf.identity(path)
            pairs = zip(handles, raw.RestoreV2(dtypes=dtypes, **where), strict=True)
            restore = tf.group([raw.AssignVariableOp(resource=x, value=y) for x, y in pairs])
    meta.graph_def.node.extend(x for x in graph.as_graph_def().node if x.name not in nodes)
    meta.saver_def.CopyFrom(
        saver_pb2.SaverDef(
            filename_tensor_name=path.name,
            save_tensor_name=written.name,
            restore_op_name=restore.name,
            version=saver_pb2.SaverDef.V2,
        )
    )
