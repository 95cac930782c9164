"""The values of tensors, for code that has no model."""

from typing import Any

import tensorflow as tf

from .graphs.feeds import fetched_value


def to_numpy(tensors: Any) -> Any:
    """NumPy values in the same nest, as `Session.run` gave them.

    A float32 scalar gives a float64 when it meets a Python number, as it did before NumPy 2.
    """
    return tf.nest.map_structure(_value_of, tensors)


def _value_of(tensor: Any) -> Any:
    # A branch of `tf.cond` that gives a Python value now gives it as it is.
    is_plain = tensor is not None and not tf.is_tensor(tensor)
    return fetched_value(tf.convert_to_tensor(tensor) if is_plain else tensor, {})
