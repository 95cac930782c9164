"""Exports a `FedModel` as a SavedModel."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from ..._core import effects, variables
from ...export.saved_models import Signature, write_saved_model
from .fed_model import FedModel
from .serving import detached

Tensors = Mapping[str, Any]


class Endpoint(NamedTuple):
    """One signature of an export."""

    inputs: Tensors
    outputs: Tensors
    method_name: str | None = tf.saved_model.PREDICT_METHOD_NAME


def save_model(model: FedModel, export_dir: Any, inputs: Tensors, outputs: Tensors) -> None:
    """Write a model whose default signature computes `outputs` from `inputs`."""
    export = ModelExport(export_dir)
    export.add(model, [tf.saved_model.SERVING], {"serving_default": Endpoint(inputs, outputs)})
    export.save()


def _op_names(tensors: Tensors) -> dict[str, str]:
    return {key: x.op.name for key, x in tensors.items() if not x.value_index}


class ModelExport:
    """The chief writes it, and it loads with no strategy."""

    def __init__(self, export_dir: Any) -> None:
        self._directory = os.fspath(export_dir)
        self._signatures: dict[str, Signature] = {}
        self._tags: list[str] = []
        self._weights: dict[str, tf.Variable] = {}

    def add(
        self, model: FedModel, tags: Sequence[str], signature_def_map: Mapping[str, Endpoint]
    ) -> None:
        """Take the model's weights as they are now."""
        self._tags = list(tags)
        for key, endpoint in signature_def_map.items():
            with model.tracing():
                outputs = {name: tf.convert_to_tensor(x) for name, x in endpoint.outputs.items()}
            self._add_signature(model, key, endpoint._replace(outputs=outputs))

    def _add_signature(self, model: FedModel, key: str, endpoint: Endpoint) -> None:
        inputs, outputs = list(endpoint.inputs.values()), {key: dict(endpoint.outputs)}
        serve = detached(model.trace, inputs, outputs, self._weights)
        specs = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in endpoint.inputs.items()}
        names = _op_names(endpoint.inputs), _op_names(endpoint.outputs)
        self._signatures[key] = Signature(specs, serve, endpoint.method_name or "", {}, names)

    def save(self, as_text: bool = False) -> str:
        arguments: Any = self._directory, self._signatures, {}, as_text, self._tags
        write = functools.partial(write_saved_model, *arguments)
        effects.write_once(lambda: variables.outside_step(write), self._directory)
        return os.path.join(self._directory, f"saved_model.pb{'txt' if as_text else ''}")
