"""Combines a tensor of the model over the replicas, where a program did so by hand."""

from typing import Any

import tensorflow as tf

from .._core import step
from .._distribute import replicas


def all_reduce(tensor: Any, average: bool = True) -> Any:
    """The mean or the sum over the replicas. Only training has more than one."""
    sparse = isinstance(tensor, tf.IndexedSlices)
    (total,) = replicas.all_sum([tensor if sparse else tf.convert_to_tensor(tensor)])
    count = step.current().replicas if average else 1
    if sparse:
        return tf.IndexedSlices(total.values / count, total.indices, total.dense_shape)
    return total / count if total.dtype.is_floating else total // count
