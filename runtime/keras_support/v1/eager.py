"""The gradients of TF1's first eager programs, which did not name their variables."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def implicit_value_and_gradients(f: Callable[..., Any]) -> Callable[..., tuple[Any, list[Any]]]:
    """A function that gives `f`'s value, and a (gradient, variable) for each that it reads."""

    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, list[Any]]:
        with tf.GradientTape() as tape:
            value = f(*args, **kwargs)
        if not (variables := tape.watched_variables()):
            raise ValueError("The function read no trainable variable, so it has no gradients.")
        return value, list(zip(tape.gradient(value, variables), variables, strict=True))

    return differentiated


def implicit_gradients(f: Callable[..., Any]) -> Callable[..., list[Any]]:
    """As `implicit_value_and_gradients`, without the value."""
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]
