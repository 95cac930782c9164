"""TF1's graph functions, which may have a gradient of their own."""

import functools
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import step
from .scope_state import current_scope
from .scopes import variable_scope


def defun(
    *input_types: Any,
    grad_func: Callable[..., Any] | None = None,
    python_grad_func: Callable[..., Any] | None = None,
    **placement: Any,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function of tensors. All its calls share the weights that it makes.

    `grad_func` gets the inputs, and then the gradients for the outputs. `python_grad_func` gets
    an object with `inputs` and `outputs` in place of the former. Other options have no effect.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def defined(*args: Any, **options: Any) -> Any:
            hints = input_types or [None] * len(args)
            inputs = [tf.convert_to_tensor(x, None, y) for x, y in zip(args, hints, strict=True)]
            found = _sharing_weights(function, inputs)
            if found is None:
                return tf.no_op()
            listed = found if isinstance(found, list | tuple) else [found]
            outputs = [tf.convert_to_tensor(x) for x in listed]
            if python_grad_func is not None:
                outputs = _with_gradient(python_grad_func, inputs, outputs)
            elif grad_func is not None:
                outputs = _with_gradient(lambda op, *up: grad_func(*inputs, *up), inputs, outputs)
            return outputs[0] if len(outputs) == 1 else tuple(outputs)

        return defined

    return decorate


def _sharing_weights(function: Callable[..., Any], inputs: list[tf.Tensor]) -> Any:
    """TF1 ran the function's Python only once."""
    if step.running_step() is None:
        return function(*inputs)
    first = step.collection(f"defined:{id(function)}")
    is_again = bool(first)
    first += [current_scope(), function]  # While `function` lives, no other gets its id.
    with variable_scope(first[0], reuse=is_again, auxiliary_name_scope=False):
        return function(*inputs)


def _with_gradient(gradient: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> Any:
    op = types.SimpleNamespace(inputs=inputs)

    def backward(*upstream: Any) -> list[Any]:
        pairs = zip(upstream, op.outputs, strict=True)
        given = [tf.zeros_like(y) if x is None else tf.convert_to_tensor(x) for x, y in pairs]
        found = tf.nest.flatten(gradient(op, *given))
        return [
            tf.cast(each, x.dtype) if each is not None and x.dtype.is_floating else None
            for each, x in zip(found, inputs, strict=True)
        ]

    values = [tf.stop_gradient(x) for x in outputs]
    op.outputs = tf.custom_gradient(lambda *_: (values, backward))(*inputs)
    return op.outputs
