"""Fixed draws in the place of TensorFlow's samplers, made from a fixed uniform one.

A seed would not do: a replica would draw for its rows what the original draws for the first ones.
They need only be plausible, and depend on the sampler's arguments.
"""

from __future__ import annotations

from typing import Any, Callable

from .patching import tf

# Takes a shape, and whether that may have a batch among its axes.
Uniform = Callable[[Any, bool], Any]


def _integers(drawn: Any, uniform: Uniform, _: Any, low: Any, high: Any) -> Any:
    share = tf.cast(uniform(tf.shape(drawn), True), tf.float64)
    return low + tf.cast(share * (tf.cast(high, tf.float64) - tf.cast(low, tf.float64)), low.dtype)


def _classes(drawn: Any, uniform: Uniform, logits: Any, _: Any) -> Any:
    """The largest logit after Gumbel noise. Rounding changes it less often than a quantile."""
    shape = tf.concat([tf.shape(drawn), tf.shape(logits)[1:]], 0)
    noise = -tf.math.log(-tf.math.log(uniform(shape, True)))
    return tf.argmax(tf.cast(logits, tf.float32)[:, None] + noise, 2, output_type=drawn.dtype)


def _permutation(drawn: Any, uniform: Uniform, value: Any) -> Any:
    if value.shape.ndims == 0:
        return value
    return tf.gather(value, tf.argsort(uniform(tf.shape(value)[:1], False)))


def _gamma(drawn: Any, uniform: Uniform, _: Any, alpha: Any) -> Any:
    return alpha * tf.cast(0.5 + uniform(tf.shape(drawn), True), alpha.dtype)


def _counts(drawn: Any, uniform: Uniform, _: Any, rate: Any) -> Any:
    share = uniform(tf.shape(drawn), True)
    return tf.cast(tf.floor(tf.cast(rate, tf.float32) * (0.5 + share) + share), drawn.dtype)


FIXED: dict[str, Callable[..., Any]] = {
    "random_uniform_int": _integers,
    "multinomial": _classes,
    "random_shuffle": _permutation,
    "random_gamma": _gamma,
    "random_poisson_v2": _counts,
}


def fixed(name: str, drawn: Any, uniform: Uniform) -> Any:
    """What stands for `drawn`, the result of the op that the function `name` makes."""
    return FIXED[name](drawn, uniform, *drawn.op.inputs)
