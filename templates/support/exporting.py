"""Exports a `FedModel` as a SavedModel."""

import os
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from . import cluster, pruning, variables
from .copying import Copier
from .fed_model import FedModel

Tensors = Mapping[str, Any]


def export_model(model: FedModel, export_dir: Any, inputs: Tensors, outputs: Tensors) -> None:
    """Have the chief write a model whose default signature computes `outputs` from `inputs`."""
    export_signatures(model, export_dir, {"serving_default": (inputs, outputs)})


def export_signatures(
    model: FedModel, export_dir: Any, signatures: Mapping[str, tuple[Tensors, Tensors]]
) -> None:
    """Each signature is a pair of inputs and outputs. The export loads with no strategy."""

    def export() -> None:
        root = tf.Module()
        root.weights, root.tables = {}, dict(model.tables)
        functions = {key: _signature(model, root, *pair) for key, pair in signatures.items()}
        tf.saved_model.save(root, os.fspath(export_dir), functions)

    if cluster.worker_index(model.strategy) == 0:
        variables.outside_step(export)


def _signature(model: FedModel, root: tf.Module, inputs: Tensors, outputs: Tensors) -> Any:
    with model.tracing():
        outputs = {key: tf.convert_to_tensor(value) for key, value in outputs.items()}
    fed = [tensor.name for tensor in inputs.values()]
    ops = pruning.needed_ops(model.trace, outputs.values(), fed)
    used = {tensor.name for op in ops for tensor in op.outputs}
    handles = {}
    for name, handle in model.trace.captures().items():
        made = model.trace.variables.get(id(handle))
        if made is not None and name in used:
            key = made.variable.name.removesuffix(":0")
            if key not in root.weights:
                root.weights[key] = tf.Variable(made.variable.numpy(), name=key)
            handles[name] = root.weights[key].handle

    def serve(*values: tf.Tensor) -> dict[str, tf.Tensor]:
        copier = Copier(model.trace, dict(zip(fed, values, strict=True)), None, 0)
        copier.captures.update(handles)
        copier.copy_all(ops)
        return {key: copier.whole(tensor) for key, tensor in outputs.items()}

    specs = [tf.TensorSpec(x.shape, x.dtype, name=key) for key, x in inputs.items()]
    return tf.function(serve, autograph=False).get_concrete_function(*specs)
