"""Computes the values that variables start with, outside the trace that asks for them."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

_LARGE = 1 << 22  # Elements. Below this, tracing costs more than the memory is worth.


def is_stock(initializer: Any) -> bool:
    keras_class = isinstance(initializer, keras.Initializer)
    return keras_class and type(initializer).__call__.__module__.startswith("keras.")


def drawn(initializer: keras.Initializer, shape: Sequence[int], dtype: str) -> Any:
    """What a stock initializer gives. Run op by op, a random one needs three times the memory."""
    if np.prod(shape) < _LARGE or not isinstance(getattr(initializer, "seed", None), int):
        return initializer(tuple(shape), dtype=dtype)
    # A graph scales and shifts in place, unless it folds its constants.
    folds = tf.config.optimizer.get_experimental_options().get("constant_folding", True)
    tf.config.optimizer.set_experimental_options({"constant_folding": False})
    try:
        return tf.function(lambda: initializer(tuple(shape), dtype=dtype), autograph=False)()
    finally:
        tf.config.optimizer.set_experimental_options({"constant_folding": folds})
