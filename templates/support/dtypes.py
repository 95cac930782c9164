"""As in TF1, a layer computes in the float type of its first input. Keras would cast to float32."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf


class _FollowInput(keras.DTypePolicy):
    def __init__(self, layer: keras.Layer) -> None:
        super().__init__("float32")
        self.layer = layer

    def convert_input(self, x: Any, autocast: bool, dtype: str) -> Any:
        if isinstance(x, tf.Tensor) and x.dtype in (tf.float16, tf.float64):
            self.layer.dtype_policy = x.dtype.name
            return x
        return super().convert_input(x, autocast, dtype)


@contextlib.contextmanager
def following_input_dtypes(layers: list[keras.Layer]) -> Iterator[None]:
    """For those of `layers` that have the default policy and have yet to make their weights."""
    waiting = [x for x in layers if not x.weights and x.dtype_policy.name == "float32"]
    for layer in waiting:
        layer.dtype_policy = _FollowInput(layer)
    try:
        yield
    finally:
        for layer in waiting:
            if isinstance(layer.dtype_policy, _FollowInput):
                layer.dtype_policy = "float32"
