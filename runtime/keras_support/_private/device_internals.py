"""The private names of TensorFlow behind devices, their kernels, and the order of their ops."""

import sys
import types
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

_context: Any = sys.modules[tf.executing_eagerly.__module__]


def requested_device() -> str:
    """What the `tf.device` blocks around this call ask for."""
    return str(_context.context().device_name if tf.executing_eagerly() else tf.constant(0).device)


def on_devices(devices: Sequence[str]) -> dict[str, Any]:
    """The argument of `tf.Variable` that has a strategy put its copies there."""
    return {"colocate_with": types.SimpleNamespace(_devices=tuple(devices))}


def abort_collectives(message: str) -> None:
    """Have those that are waiting, and all later ones, raise `DeadlineExceededError`."""
    _context.context().abort_collective_ops(tf.errors.DEADLINE_EXCEEDED, message)
