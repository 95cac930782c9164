"""What hand-written layers took from TensorFlow's private helpers, to read their options."""

from typing import Any

import tensorflow as tf

from .._core import step

_FORMATS = {"channels_last": "N{}C", "channels_first": "NC{}"}


def normalize_tuple(value: Any, n: int, name: str) -> tuple[Any, ...]:
    """`n` sizes, given as one for all or as one for each."""
    sizes = (value,) * n if isinstance(value, int) else tuple(value)
    if len(sizes) != n:
        raise ValueError(f"`{name}` takes one integer or {n} of them, and not {value!r}.")
    return sizes


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    """The same, as integers above zero."""
    given = value if hasattr(value, "__len__") else int(value)
    sizes = tuple(map(int, normalize_tuple(given, n, "value")))
    if min(sizes) < 1:
        raise ValueError(f"Sizes must be positive, unlike {value!r}.")
    return sizes


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    """A height and a width."""
    return tuple(map(int, normalize_tuple(int_or_tuple, 2, "int_or_tuple")))


def _one_of(value: str, *allowed: str) -> str:
    if value.lower() not in allowed:
        raise ValueError(f"{value!r} is none of {', '.join(allowed)}.")
    return value.lower()


def normalize_padding(value: str) -> str:
    """In lower case."""
    return _one_of(value, "valid", "same")


def normalize_data_format(value: str) -> str:
    """In lower case."""
    return _one_of(value, *_FORMATS)


def convert_data_format(data_format: str, ndim: int) -> str:
    """The name that ops have for a layer's format, such as "NHWC"."""
    if data_format not in _FORMATS or ndim not in (3, 4, 5):
        raise ValueError(f"No op has the format {data_format!r} with {ndim} axes.")
    return _FORMATS[data_format].format("DHW"[5 - ndim :])


def deconv_output_length(
    input_length: int | None, filter_size: int, padding: str, stride: int
) -> int | None:
    """The length of a transposed convolution's output along one axis."""
    if input_length is None:
        return None
    extra = {"valid": max(filter_size - stride, 0), "full": 2 - stride - filter_size}
    return input_length * stride + extra.get(padding, 0)


def constant_value(pred: Any) -> Any:
    """The value of a condition, or None if only a run can tell."""
    if isinstance(pred, tf.Variable):
        return None
    return tf.get_static_value(pred) if tf.is_tensor(pred) else pred


def noise_shape_of(x: tf.Tensor, noise_shape: Any) -> Any:
    """The shape of a dropout's mask. A size that is None is that of `x`."""
    if noise_shape is None:
        return tf.shape(x)
    if tf.is_tensor(noise_shape) or len(noise_shape) != x.shape.rank:
        return noise_shape
    return [x.shape[axis] if size is None else size for axis, size in enumerate(noise_shape)]


def current_name_scope() -> str:
    """The name scopes that the program has opened, without those of Keras and the strategy."""
    this = step.running_step()
    return tf.get_current_name_scope() if this is None else this.op_prefix.removesuffix("/")
