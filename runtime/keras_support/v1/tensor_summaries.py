"""The summaries that contrib chose by what a tensor is, and named after it."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .._core.op_names import op_name
from .._core.step import summarize
from .._core.weights import weight_name


def _name(tensor: Any) -> str:
    return weight_name(tensor) if isinstance(tensor, tf.Variable) else op_name(tensor.op)


def summarize_tensor(tensor: Any, tag: str | None = None) -> Any:
    """Record a scalar as it is, and any other numbers as a histogram."""
    if tensor.dtype in (tf.string, tf.bool):
        return None
    kind = "scalar" if tensor.shape.rank == 0 else "histogram"
    return summarize(tag or f"{_name(tensor)}_summary", tensor, kind)


def summarize_tensors(
    tensors: Iterable[Any], summarizer: Callable[[Any], Any] = summarize_tensor
) -> list[Any]:
    """Record each of `tensors`."""
    return list(map(summarizer, tensors))


def summarize_activation(op: tf.Tensor) -> Any:
    """Record a histogram, and for a rectifier the share of its inputs that it cuts off."""
    name, kind = _name(op), op.op.type
    if kind in ("Relu", "Relu6", "Softplus"):
        summarize(f"{name}/zeros", tf.reduce_mean(tf.cast(op.op.inputs[0] < 0, tf.float32)))
    if kind == "Relu6":
        summarize(f"{name}/sixes", tf.reduce_mean(tf.cast(op.op.inputs[0] > 6, tf.float32)))
    return summarize(f"{name}/activation", op, "histogram")


def add_gradients_summaries(grads_and_vars: Iterable[tuple[Any, Any]]) -> list[Any]:
    """Record the spread and the norm of each gradient."""
    recorded = []
    for gradient, variable in grads_and_vars:
        if gradient is not None:
            values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
            name = f"{weight_name(variable)}_gradient"
            recorded.append(summarize(name, values, "histogram"))
            recorded.append(summarize(f"{name}_norm", tf.linalg.global_norm([values])))
    return recorded
