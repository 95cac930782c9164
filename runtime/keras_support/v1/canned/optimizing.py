"""Optimizers as canned Estimators took them: by name, as objects or as functions."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from ..._core import step
from ..._core.weights import trainable_weights
from ..._distribute import updates
from ..._engine import keras_optimizers
from ...optimizers import optimizers, proximal, rmsprop
from .. import keras2_optimizers
from ..scopes import name_scope

_BY_NAME = {
    "Adagrad": (optimizers.Adagrad, keras2_optimizers.Adagrad),
    "Adam": (optimizers.Adam, keras2_optimizers.Adam),
    "Ftrl": (proximal.Ftrl, keras2_optimizers.Ftrl),
    "RMSProp": (rmsprop.RMSProp, keras2_optimizers.RMSprop),
    "SGD": (optimizers.SGD, keras2_optimizers.SGD),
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
    counter = step.get_global_step()
    before = counter.read_value()
    for index, (given, chosen) in enumerate(parts):
        optimizer = optimizer_instance(given)
        weights = trainable_weights() if chosen is None else list(map(updates.tf_variable, chosen))
        if optimizer is None:
            raise ValueError("Pass an optimizer to `compile` before calling `fit`.")
        if type(optimizer).__module__ == keras2_optimizers.__name__:
            with name_scope(f"{scope}/"):  # Only the first went by the global step.
                optimizer.minimize(loss, weights, None if index else counter)
        else:
            keras_optimizers.minimize(optimizer, loss, weights)
        updates.assign(counter, before)  # The next one's schedule must see the same step.
    updates.assign_add(counter, 1)
    return tf.no_op()
