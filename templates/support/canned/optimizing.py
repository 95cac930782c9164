"""Optimizers as canned Estimators took them: by name, as objects or as functions."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .. import optimizers, step, updates
from . import keras2

_BY_NAME = {
    "Adagrad": (optimizers.Adagrad, keras.optimizers.Adagrad),
    "Adam": (optimizers.Adam, keras.optimizers.Adam),
    "Ftrl": (optimizers.Ftrl, keras.optimizers.Ftrl),
    "RMSProp": (optimizers.RMSProp, keras.optimizers.RMSprop),
    "SGD": (optimizers.SGD, keras.optimizers.SGD),
}


def get_optimizer(optimizer: Any, learning_rate: float | None = None, version: int = 1) -> Any:
    """The optimizer that a name meant in this `version` of TensorFlow. Anything else is kept."""
    if not isinstance(optimizer, str):
        return optimizer
    if optimizer not in _BY_NAME:
        raise ValueError(f"The optimizer {optimizer!r} is none of {list(_BY_NAME)}.")
    kind = _BY_NAME[optimizer][version - 1]
    return kind() if learning_rate is None else kind(learning_rate)


def optimizer_instance(opt: Any, learning_rate: float | None = None) -> Any:
    """As `get_optimizer`, but a function is called."""
    return opt() if callable(opt) else get_optimizer(opt, learning_rate)


def minimize(loss: tf.Tensor, parts: Sequence[tuple[Any, Any]], scope: str = "training") -> Any:
    """Have each optimizer update the weights that it is paired with, and count one step."""
    for index, (given, weights) in enumerate(parts):
        optimizer = optimizer_instance(given)
        if optimizer is None:
            raise ValueError("Pass an optimizer to `compile` before calling `fit`.")
        if hasattr(optimizer, "minimize"):
            optimizer.minimize(loss, var_list=weights)
        else:
            keras2.update(optimizer, loss, weights, scope, leads=index == 0)
    updates.assign_add(step.get_global_step(), 1)
    return tf.no_op()
