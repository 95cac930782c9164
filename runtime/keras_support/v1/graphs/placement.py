"""`tf.device` for programs that may give it a function."""

import contextlib
from typing import Any

import tensorflow as tf

from ..._core import placement


def placed_by(name_or_function: Any) -> Any:
    """A function chose a device for each op and variable. The strategy does so now."""
    if not callable(name_or_function):
        return tf.device(name_or_function)
    if not placement.is_pinned():
        return contextlib.nullcontext()
    # Towers are often built inside a block for the host, which their function overrode.
    context = tf.distribute.get_replica_context()
    index = int(tf.get_static_value(context.replica_id_in_sync_group)) if context else 0
    return tf.device(f"GPU:{index % len(tf.config.get_visible_devices('GPU'))}")
