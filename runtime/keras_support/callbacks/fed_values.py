"""Tensors of a model that a `StepCallback` sets, for one step at a time."""

from typing import Any

import tensorflow as tf

from .._core import step, variables

_PREFIX = "fed/"


def fed_value(
    dtype: Any = None, shape: Any = None, name: str | None = None, default: Any = None
) -> tf.Tensor:
    """What a callback gave to `feed` before this step, or else `default`."""
    this, known = step.current(), tf.TensorShape(shape)
    default = None if default is None else tf.convert_to_tensor(default)
    key = _PREFIX + this.op_prefix + this.unique("op", this.op_prefix, name or "Placeholder")
    sizes = [size or 0 for size in known] if known.rank else []

    def blank() -> tf.Tensor:
        return tf.zeros(sizes, dtype or default.dtype)

    value = variables.get_variable(key, blank, local=True, shape=known).read_value()
    is_set = variables.get_variable(f"{key}:set", False, local=True)
    result = value if default is None else tf.cond(is_set, lambda: value, lambda: default, "fed")
    result.fed_as = key
    return result


def set_fed(model: Any, target: Any, value: Any) -> tf.Variable:
    """Set a `fed_value`, which may be given by its name. Returns the flag that says so."""
    local = model.store.local
    key = _PREFIX + target.removesuffix(":0") if isinstance(target, str) else None
    key = getattr(target, "fed_as", key)
    if key not in local:
        raise ValueError(f"{target} cannot be fed. Make that tensor with `fed_value`.")
    local[key].assign(tf.cast(value, local[key].dtype))
    local[f"{key}:set"].assign(True)
    return local[f"{key}:set"]
