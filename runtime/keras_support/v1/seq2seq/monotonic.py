"""Attention that only moves forwards through its memory."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from ...layers.training_layers import replica_seed
from ..scopes import variable_scope
from ..variable_sharing import get_weight
from .attention import BaseAttention, projection


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
    """`tf.math.cumprod` of probabilities, as a sum of logarithms."""
    x = tf.convert_to_tensor(x)
    logs = tf.math.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1))
    return tf.exp(tf.cumsum(logs, *args, **kwargs))


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> tf.Tensor:
    """The chance of stopping at each place, for one who goes on from `previous_attention`."""
    stops, before = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "recursive":
        passes = tf.pad(1 - stops[:, :-1], [[0, 0], [1, 0]], constant_values=1)
        reaches = tf.scan(
            lambda last, here: tf.ensure_shape(here[0] * last + here[1], last.shape),
            [tf.transpose(passes), tf.transpose(before)],
            tf.zeros_like(stops[:, 0]),
        )
        return stops * tf.transpose(reaches)
    if mode == "parallel":
        passes = safe_cumprod(1 - stops, axis=1, exclusive=True)
        return stops * passes * tf.cumsum(before / tf.clip_by_value(passes, 1e-10, 1), axis=1)
    if mode == "hard":
        stops *= tf.cumsum(before, axis=1)
        return stops * tf.math.cumprod(1 - stops, axis=1, exclusive=True)
    raise ValueError(f"The mode of monotonic attention is recursive, parallel or hard: {mode!r}.")


def monotonic_probability_fn(
    score: tf.Tensor,
    previous_alignments: Any,
    sigmoid_noise: float,
    mode: str,
    seed: int | None = None,
) -> tf.Tensor:
    """`monotonic_attention` for scores, to which noise is added first."""
    if sigmoid_noise > 0:
        noise = tf.random.normal(tf.shape(score), dtype=score.dtype, seed=replica_seed(seed))
        score += sigmoid_noise * noise
    stops = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
    return monotonic_attention(stops, previous_alignments, mode)


class BaseMonotonicAttention(BaseAttention):
    """Starts at the first place of the memory."""

    _score_bias_init: Any

    def initial_alignments(self, batch_size: Any, dtype: tf.DType) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _biased(self, score: tf.Tensor) -> tf.Tensor:
        return score + get_weight("attention_score_bias", None, score.dtype, self._score_bias_init)


def _noisy(sigmoid_noise: float, mode: str, seed: int | None) -> Any:
    options: dict[str, Any] = {"sigmoid_noise": sigmoid_noise, "mode": mode, "seed": seed}
    return functools.partial(monotonic_probability_fn, **options)


class BahdanauMonotonicAttention(BaseMonotonicAttention):
    """The scores of `BahdanauAttention` and a trained bias, read as the chances of stopping."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(
            projection(num_units, "query_layer", dtype),
            memory,
            _noisy(sigmoid_noise, mode, sigmoid_noise_seed),
            memory_sequence_length,
            projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._normalize = num_units, normalize
        self._score_bias_init = score_bias_init

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        with variable_scope(None, "bahdanau_monotonic_attention"):
            score = self._biased(self._additive_score(query))
        return self._aligned(score, state)


class LuongMonotonicAttention(BaseMonotonicAttention):
    """The scores of `LuongAttention` and a trained bias, read as the chances of stopping."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            _noisy(sigmoid_noise, mode, sigmoid_noise_seed),
            memory_sequence_length,
            projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._scale, self._score_bias_init = num_units, scale, score_bias_init

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        with variable_scope(None, "luong_monotonic_attention"):
            score = self._biased(self._product_score(query))
        return self._aligned(score, state)
