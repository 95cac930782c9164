"""Initializers whose TF1 arguments or defaults no Keras initializer has."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

# contrib widened its truncated normal by sqrt(1.3), and Keras does by 1 / 0.8796.
_CONTRIB_TRUNCATION = 1.3 * 0.87962566103423978**2


class Constant(keras.Initializer):
    """Pours `value` into the shape, and repeats its last element if it is too short."""

    def __init__(self, value: Any = 0, dtype: Any = None, verify_shape: bool = False) -> None:
        self.value = value

    def __call__(self, shape: Any, dtype: Any = None) -> tf.Tensor:
        values, size = np.ravel(self.value), int(np.prod(shape))
        if values.size > size:
            raise ValueError(f"{values.size} initial values are too many for the shape {shape}.")
        filled = np.pad(values, (0, size - values.size), "edge").reshape(shape)
        return tf.constant(filled.astype(tf.as_dtype(dtype or "float32").as_numpy_dtype))


class RandomNormal(keras.initializers.RandomNormal):
    """Has TF1's standard deviation of 1, where Keras has 0.05."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: Any = None, dtype: Any = None):
        super().__init__(mean, stddev, seed)


class TruncatedNormal(keras.initializers.TruncatedNormal):
    """Has TF1's standard deviation of 1, and draws again beyond twice that."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: Any = None, dtype: Any = None):
        super().__init__(mean, stddev, seed)


class RandomUniform(keras.initializers.RandomUniform):
    """Draws from 0 to 1 by default, where Keras draws from -0.05 to 0.05."""

    def __init__(self, minval: Any = 0.0, maxval: Any = None, seed: Any = None, dtype: Any = None):
        super().__init__(minval, 1.0 if maxval is None else maxval, seed)


def xavier(uniform: bool = True, seed: Any = None, **_: Any) -> Any:
    """Scales by the mean of the numbers of inputs and outputs."""
    return variance_scaling(1.0, "FAN_AVG", uniform, seed)


def variance_scaling(
    factor: float = 2.0, mode: str = "FAN_IN", uniform: bool = False, seed: Any = None, **_: Any
) -> Any:
    """contrib's, which differs from the core one."""
    scale = factor if uniform else factor * _CONTRIB_TRUNCATION
    distribution = "uniform" if uniform else "truncated_normal"
    return keras.initializers.VarianceScaling(scale, mode.lower(), distribution, seed)


def uniform_unit_scaling(factor: float = 1.0, seed: Any = None, **_: Any) -> Any:
    """Uniform values that keep the variance of a product with them, times `factor` squared."""

    def initialize(shape: Any, dtype: Any = None) -> tf.Tensor:
        limit = factor * np.sqrt(3 / max(np.prod(shape[:-1]), 1))
        return tf.random.uniform(shape, -limit, limit, dtype or tf.float32, seed)

    return initialize
