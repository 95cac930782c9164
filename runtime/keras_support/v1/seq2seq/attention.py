"""How much a decoder attends to each place of its memory.

Programs extend these classes, so the attributes keep TF1's names, private ones included.
"""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from ..scoped_layer import get_layer
from ..scopes import name_scope, variable_scope
from ..variable_sharing import get_weight


def projection(units: int, name: str, dtype: Any) -> keras.Layer:
    """It takes its scope from its first call."""
    dtype = dtype or tf.float32
    return get_layer(keras.layers.Dense, units, default_name=name, use_bias=False, dtype=dtype)


def _size(x: tf.Tensor, axis: int) -> Any:
    return x.shape[axis] or tf.shape(x)[axis]


def hardmax(logits: Any, name: str | None = None) -> tf.Tensor:
    """1 at the first largest logit, and 0 elsewhere."""
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), _size(logits, -1), dtype=logits.dtype)


def masked_memory(
    memory: Any,
    memory_sequence_length: Any = None,
    memory_mask: Any = None,
    check_inner_dims_defined: bool = True,
) -> Any:
    """`memory`, with zeros past each sequence's end."""

    def masked(x: Any) -> tf.Tensor:
        x, mask = tf.convert_to_tensor(x), memory_mask
        if memory_sequence_length is not None:
            mask = tf.sequence_mask(memory_sequence_length, tf.shape(x)[1])
        if mask is None:
            return x
        return x * tf.cast(mask, x.dtype)[(..., *[None] * (x.shape.rank - 2))]

    return tf.nest.map_structure(masked, memory)


def masked_score(
    score: tf.Tensor,
    memory_sequence_length: Any = None,
    memory_mask: Any = None,
    score_mask_value: Any = None,
) -> tf.Tensor:
    """`score`, with `score_mask_value` past each sequence's end."""
    if memory_sequence_length is not None:
        memory_mask = tf.sequence_mask(memory_sequence_length, tf.shape(score)[1])
    if memory_mask is None:
        return score
    filler = tf.convert_to_tensor(score_mask_value, score.dtype)
    return tf.ensure_shape(tf.where(memory_mask, score, filler), score.shape)


def luong_score(query: tf.Tensor, keys: tf.Tensor, scale: Any) -> tf.Tensor:
    """The product of the query with each key, times `scale` unless that is None."""
    score = tf.squeeze(tf.matmul(query[:, None], keys, transpose_b=True), 1)
    return score if scale is None else scale * score


def bahdanau_score(
    processed_query: tf.Tensor,
    keys: tf.Tensor,
    attention_v: Any,
    attention_g: Any = None,
    attention_b: Any = None,
) -> tf.Tensor:
    """`v . tanh(key + query)`. With `g` and `b`, `v` gets the length `g`, and `b` is added."""
    joined = keys + processed_query[:, None]
    if attention_g is not None and attention_b is not None:
        inverse_length = tf.math.rsqrt(tf.reduce_sum(tf.square(attention_v)))
        attention_v, joined = attention_g * attention_v * inverse_length, joined + attention_b
    return tf.reduce_sum(attention_v * tf.tanh(joined), 2)


class AttentionMechanism:
    """Called with a query and its state, it returns the alignments and its next state."""

    @property
    def alignments_size(self) -> Any:
        raise NotImplementedError

    @property
    def state_size(self) -> Any:
        raise NotImplementedError


class BaseAttention(AttentionMechanism):
    """Holds the masked memory as `values`, and its projection as `keys`."""

    _num_units: int
    _scale: bool
    _normalize: bool

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Callable[[Any, Any], Any],
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Callable[[Any, Any], Any] | None = None,
        name: str | None = None,
    ) -> None:
        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        with name_scope(name, "BaseAttentionMechanismInit"):
            self._values = masked_memory(memory, memory_sequence_length)
            self._keys = self._values if memory_layer is None else memory_layer(self._values)
            self.dtype = self._keys.dtype.name
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
        self._batch_size, self._alignments_size = _size(self._keys, 0), _size(self._keys, 1)
        lengths = memory_sequence_length
        if lengths is not None:
            message = "Attention needs a memory_sequence_length of at least 1 for each sequence."
            with tf.control_dependencies([tf.debugging.assert_positive(lengths, message)]):
                lengths = tf.identity(lengths)
        filler = -math.inf if score_mask_value is None else score_mask_value
        self._probability_fn: Callable[[Any, Any], Any] = lambda score, previous: probability_fn(
            masked_score(score, lengths, None, filler), previous
        )

    @property
    def memory_layer(self) -> Any:
        return self._memory_layer

    @property
    def query_layer(self) -> Any:
        return self._query_layer

    @property
    def values(self) -> Any:
        return self._values

    @property
    def keys(self) -> Any:
        return self._keys

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def alignments_size(self) -> Any:
        return self._alignments_size

    @property
    def state_size(self) -> Any:
        return self._alignments_size

    def initial_alignments(self, batch_size: Any, dtype: tf.DType) -> tf.Tensor:
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size: Any, dtype: tf.DType) -> Any:
        return self.initial_alignments(batch_size, dtype)

    def _product_score(self, query: tf.Tensor) -> tf.Tensor:
        scale = get_weight("attention_g", (), query.dtype, "ones") if self._scale else None
        return luong_score(query, self._keys, scale)

    def _additive_score(self, query: tf.Tensor) -> tf.Tensor:
        units, dtype = self._num_units, query.dtype
        query = query if self.query_layer is None else self.query_layer(query)
        weights = [get_weight("attention_v", [units], dtype)]
        if self._normalize:
            length = keras.initializers.Constant(math.sqrt(1 / units))
            weights.append(get_weight("attention_g", (), dtype, length))
            weights.append(get_weight("attention_b", [units], dtype, "zeros"))
        return bahdanau_score(query, self._keys, *weights)

    def _aligned(self, score: tf.Tensor, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class LuongAttention(BaseAttention):
    """Scores a key by its product with the query. `scale` adds a trained factor."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Callable[[Any], Any] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[[Any, Any], Any] | None = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._scale = num_units, scale

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        with variable_scope(None, "luong_attention"):
            score = self._product_score(query)
        return self._aligned(score, state)


class BahdanauAttention(BaseAttention):
    """Scores a key by a small network over it and the query. `normalize` is weight norm."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Callable[[Any], Any] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[[Any, Any], Any] | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(
            projection(num_units, "query_layer", dtype),
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._normalize = num_units, normalize

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        with variable_scope(None, "bahdanau_attention"):
            score = self._additive_score(query)
        return self._aligned(score, state)
