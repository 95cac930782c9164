"""Calls a SavedModel, whichever TensorFlow wrote it, with NumPy values."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf


class Predictor:
    """One signature of an export, as a function from a dict of inputs to a dict of outputs."""

    def __init__(
        self, export_dir: Any, signature_def_key: str | None = None, tags: str | None = None
    ) -> None:
        self._loaded = tf.saved_model.load(os.fsdecode(export_dir), (tags or "serve").split(","))
        key, signatures = signature_def_key or "serving_default", self._loaded.signatures
        if key not in signatures:
            raise ValueError(f"{export_dir} has no signature {key!r}, only {list(signatures)}.")
        self._function = signatures[key]
        self.feed_tensors = dict(self._function.structured_input_signature[1])
        self.fetch_tensors = dict(self._function.structured_outputs)

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        if input_dict.keys() != self.feed_tensors.keys():
            raise ValueError(
                f"The model takes {sorted(self.feed_tensors)}, not {list(input_dict)}."
            )
        sent = {
            key: tf.constant(np.asarray(input_dict[key], spec.dtype.as_numpy_dtype), spec.dtype)
            for key, spec in self.feed_tensors.items()
        }
        return {key: value.numpy() for key, value in self._function(**sent).items()}
