"""`tf.device` for programs that may give it a function."""

import contextlib
from typing import Any

import tensorflow as tf


def placed_by(name_or_function: Any) -> Any:
    """A function chose a device for each op and variable. The strategy does so now."""
    return contextlib.nullcontext() if callable(name_or_function) else tf.device(name_or_function)
