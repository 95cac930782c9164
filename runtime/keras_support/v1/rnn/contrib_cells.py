"""The less common cells of contrib, with its weights."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from ..scopes import variable_scope
from ..variable_sharing import get_weight
from .cells import LayerRNNCell, LSTMStateTuple, RNNCell, linear
from .wrappers import Wrapper


class AttentionCellWrapper(RNNCell):
    """Attends to its own last `attn_length` outputs. Those and their summary join the state."""

    def __init__(
        self,
        cell: RNNCell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._length, self._input_size = cell, attn_length, input_size
        self.output_size = attn_size or cell.output_size
        self._key_size, self._joined = attn_vec_size or self.output_size, not state_is_tuple
        self._sizes = cell.state_size, self.output_size, self.output_size * attn_length
        self.state_size = sum(self._sizes) if self._joined else self._sizes

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        inner, summary, window = tf.split(state, self._sizes, 1) if self._joined else state
        window = tf.reshape(window, [-1, self._length, self.output_size])
        mixed = linear([inputs, summary], self._input_size or inputs.shape[1], True)
        output, inner = self._cell(mixed, inner)
        with variable_scope("attention"):
            keys = get_weight("attn_w", [1, 1, self.output_size, self._key_size])[0, 0]
            scorer = get_weight("attn_v", [self._key_size])
            query = linear(tf.nest.flatten(inner), self._key_size, True)
        scores = tf.reduce_sum(scorer * tf.tanh(window @ keys + query[:, None]), 2)
        summary = tf.einsum("bt,btd->bd", tf.nn.softmax(scores), window)
        with variable_scope("attn_output_projection"):
            output = linear([output, summary], self.output_size, True)
        window = tf.concat([window[:, 1:], output[:, None]], 1)
        state = inner, summary, tf.reshape(window, [-1, self._sizes[2]])
        return output, tf.concat(state, 1) if self._joined else state


class HighwayWrapper(Wrapper):
    """Gates of the input mix it with the cell's output."""

    def __init__(
        self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._coupled, self._first_bias = couple_carry_transform_gates, carry_bias_init

    def _mixed(self, x: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
        def gate(name: str, first_bias: float) -> tf.Tensor:
            kernel = get_weight(f"{name}_w", [x.shape[1], x.shape[1]])
            start = keras.initializers.Constant(first_bias)
            return tf.sigmoid(x @ kernel + get_weight(f"{name}_b", [x.shape[1]], None, start))

        carry = gate("carry", self._first_bias)
        return x * carry + output * (
            1 - carry if self._coupled else gate("transform", -self._first_bias)
        )

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._cell(inputs, state, scope)
        return tf.nest.map_structure(self._mixed, inputs, output), state


class NASCell(LayerRNNCell):
    """The cell that Zoph and Le's architecture search found: a tree over eight gates."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(_reuse=reuse, **options)
        self._units, self._projects, self._biased = num_units, num_proj is not None, use_bias
        self.output_size = num_proj or num_units
        self.state_size = LSTMStateTuple(num_units, self.output_size)

    def build(self, input_shape: tf.TensorShape) -> None:
        width = 8 * self._units
        self._recurrent = self.add_weight("recurrent_kernel", [self.output_size, width])
        self._kernel = self.add_weight("kernel", [input_shape[-1], width])
        self._bias = self.add_weight("bias", [width], initializer="zeros") if self._biased else 0
        if self._projects:
            shape = [self._units, self.output_size]
            self._projection = self.add_weight("projection_weights", shape)

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        memory, hidden = state
        from_input = tf.split(tf.matmul(inputs, self._kernel), 8, 1)
        from_state = tf.split(tf.matmul(hidden, self._recurrent) + self._bias, 8, 1)
        leaves = enumerate(zip(_NAS_GATES, from_input, from_state, strict=True))
        g = [squash(x * h if index == 3 else x + h) for index, (squash, x, h) in leaves]
        memory = tf.tanh(tf.tanh(g[0] * g[1]) + memory) * tf.tanh(g[2] + g[3])
        hidden = tf.tanh(memory * tf.tanh(tf.tanh(g[4] * g[5]) + tf.sigmoid(g[6] + g[7])))
        if self._projects:
            hidden = tf.matmul(hidden, self._projection)
        return hidden, LSTMStateTuple(memory, hidden)


_NAS_GATES: list[Callable[..., Any]] = [tf.sigmoid, tf.nn.relu] * 2 + [tf.tanh, tf.sigmoid] * 2
