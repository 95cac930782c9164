"""The inputs of a `FedModel`, and the values that go into its steps and come out of them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..._core import step
from ..._private import trace_internals
from .trace import Trace, current_trace


class SparseValue(NamedTuple):
    """A sparse tensor as NumPy arrays, as a step takes and returns it."""

    indices: Any
    values: Any
    dense_shape: Any


class SlicesValue(NamedTuple):
    """Some rows of a gradient as NumPy arrays, as a step returns them."""

    values: Any
    indices: Any
    dense_shape: Any


def _named(tensor: Any, name: str | None) -> Any:
    this = step.current()
    unique = this.unique("op", this.op_prefix, name or "Placeholder")
    current_trace().inputs[f"{this.op_prefix}{unique}:0"] = tensor
    return tensor


def model_input(dtype: Any, shape: Any = None, name: str | None = None) -> tf.Tensor:
    """An input of the model, which each step that needs it must be fed."""
    shape = tf.TensorShape(shape if shape is None or np.iterable(shape) else [shape])
    return _named(tf.raw_ops.Placeholder(dtype=tf.as_dtype(dtype), shape=shape, name=name), name)


def optional_input(input: Any, shape: Any, name: str | None = None) -> tf.Tensor:
    """An input that has the value `input` unless it is fed."""
    return _named(tf.raw_ops.PlaceholderWithDefault(input=input, shape=shape, name=name), name)


def sparse_input(dtype: Any, shape: Any = None, name: str | None = None) -> tf.SparseTensor:
    """An input that is fed as (indices, values, dense_shape)."""
    shape = tf.get_static_value(shape) if tf.is_tensor(shape) else shape
    sizes = None if shape is None else [None if x in (None, -1) else int(x) for x in shape]
    tensor: tf.SparseTensor = stand_in(tf.SparseTensorSpec(sizes, tf.as_dtype(dtype)))
    return _named(tensor, name)


def stand_in(spec: Any) -> Any:
    """A tensor of the trace for which each step is given a value."""

    def placeholder(part: tf.TensorSpec) -> tf.Tensor:
        return tf.raw_ops.Placeholder(dtype=part.dtype, shape=part.shape)

    tensor = tf.nest.map_structure(placeholder, spec, expand_composites=True)
    if not isinstance(spec, tf.TensorSpec):
        parts = tf.nest.flatten(tensor, expand_composites=True)
        current_trace().composite_parts.update(part.name for part in parts)
    if isinstance(spec, tf.SparseTensorSpec):
        names = tensor.indices.name, tensor.values.name, tensor.dense_shape.name
        current_trace().sparse_tensors.append(names)
    return tensor


def fed_values(trace: Trace, key: Any, value: Any) -> Iterator[tuple[tf.Tensor, tf.Tensor]]:
    """The dense tensors that one entry of a feed is for, each with its value."""
    if isinstance(key, tf.Tensor):
        yield key, _checked(key, value)
    elif isinstance(key, tf.Variable):
        for read in trace.reads_of(key):
            yield read, _checked(read, value)
    elif isinstance(key, tf.SparseTensor):
        sparse = isinstance(value, tf.SparseTensor)
        parts = (value.indices, value.values, value.dense_shape) if sparse else value
        yield from fed_values(trace, [key.indices, key.values, key.dense_shape], parts)
    elif isinstance(key, list | tuple):
        for part, item in zip(key, value, strict=True):
            yield from fed_values(trace, part, item)
    else:
        raise TypeError(f"Only inputs and tensors of the model can be fed, not {key!r}.")


def _checked(tensor: tf.Tensor, value: Any) -> tf.Tensor:
    array = np.asarray(value, tensor.dtype.as_numpy_dtype)
    if not _fits(array.shape, tensor.shape):
        raise ValueError(
            f"The input {tensor.op.name!r} has shape {tensor.shape}, but was fed {array.shape}."
        )
    return trace_internals.eager_tensor(array, tensor.dtype)


def _fits(sizes: tuple[int, ...], shape: tf.TensorShape) -> bool:
    """`is_compatible_with`, in a tenth of its time."""
    if shape.rank is None:
        return True
    return len(sizes) == shape.rank and all(
        x in (None, y) for x, y in zip(shape, sizes, strict=True)
    )


def _widening(name: str) -> Callable[..., Any]:
    def operator(self: Any, other: Any) -> Any:
        wide = type(other) in (float, int)
        result = getattr(np.float64(self) if wide else np.float32(self), name)(other)
        return Float32(result) if type(result) is np.float32 else result

    return operator


class Float32(np.float32):
    """Gives a float64 with a Python number, as before NumPy 2, so running sums keep their type."""

    __add__, __radd__ = _widening("__add__"), _widening("__radd__")
    __sub__, __rsub__ = _widening("__sub__"), _widening("__rsub__")
    __mul__, __rmul__ = _widening("__mul__"), _widening("__rmul__")
    __truediv__, __rtruediv__ = _widening("__truediv__"), _widening("__rtruediv__")
    __pow__, __rpow__ = _widening("__pow__"), _widening("__rpow__")

    def __repr__(self) -> str:
        return str(np.float32(self))


def as_numpy(value: Any) -> Any:
    array = value.numpy()
    return Float32(array) if type(array) is np.float32 else array


def fetched_value(fetch: Any, computed: dict[str, tf.Tensor]) -> Any:
    """What a step returns for one of the things that it names."""
    if isinstance(fetch, tf.Tensor):
        return as_numpy(computed[fetch.name] if tf.is_symbolic_tensor(fetch) else fetch)
    if isinstance(fetch, tf.SparseTensor | tf.IndexedSlices):
        kind = SparseValue if isinstance(fetch, tf.SparseTensor) else SlicesValue
        return kind(*(fetched_value(getattr(fetch, field), computed) for field in kind._fields))
    return None if fetch is None or isinstance(fetch, tf.Operation) else as_numpy(fetch)
