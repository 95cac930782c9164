"""The private names of TensorFlow behind devices, their kernels, and the order of their ops."""

import functools
import types
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import kernels


@functools.cache
def has_gpu_kernel(op_type: str, dtype: tf.DType) -> bool:
    """Whether a GPU can apply the op to a variable of `dtype`."""
    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and all(
            dtype.as_datatype_enum in each.allowed_values.list.type
            for each in kernel.constraint
            if each.name in ("T", "dtype")
        )
        for kernel in kernels.get_registered_kernels_for_op(op_type).kernel
    )


def requested_device() -> str:
    """What the `tf.device` blocks around this call ask for."""
    return str(context.context().device_name if tf.executing_eagerly() else tf.constant(0).device)


def on_devices(devices: Sequence[str]) -> dict[str, Any]:
    """The argument of `tf.Variable` that has a strategy put its copies there."""
    return {"colocate_with": types.SimpleNamespace(_devices=tuple(devices))}


def abort_collectives(message: str) -> None:
    """Have those that are waiting, and all later ones, raise `DeadlineExceededError`."""
    context.context().abort_collective_ops(tf.errors.DEADLINE_EXCEEDED, message)
