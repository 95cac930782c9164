"""A cell that attends to a memory after each step, and reads the result in the next."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from ..rnn.cells import RNNCell
from .attention import projection


class AttentionWrapperState(NamedTuple):
    """With several mechanisms, each of the last three is a tuple."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> "AttentionWrapperState":
        """A state with these fields replaced. Their tensors keep what was known of the shapes."""

        def shaped(old: Any, new: Any) -> Any:
            both = isinstance(old, tf.Tensor) and isinstance(new, tf.Tensor)
            return tf.ensure_shape(new, old.shape) if both and old is not new else new

        state: AttentionWrapperState = tf.nest.map_structure(shaped, self, self._replace(**kwargs))
        return state


def compute_attention(
    attention_mechanism: Any, cell_output: tf.Tensor, attention_state: Any, attention_layer: Any
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """The attention, the alignments that it weighs the memory with, and the mechanism's state."""
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    attention = tf.squeeze(tf.matmul(alignments[:, None], attention_mechanism.values), 1)
    if attention_layer is not None:
        attention = attention_layer(tf.concat([cell_output, attention], 1))
    return attention, alignments, state


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple) else (given,)


class AttentionWrapper(RNNCell):
    """Gives the attention as its output, or without `output_attention` the cell's own."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Any, Any], Any] | None = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Callable[..., Any] | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Give attention_layer_size or attention_layer, not both.")
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms = mechanisms = _several(attention_mechanism)
        layers, sizes = None, [each.values.shape[-1] for each in mechanisms]
        if attention_layer_size is not None:
            sizes = list(_several(attention_layer_size))
            layers = tuple(
                projection(size, "attention_layer", each.dtype)
                for size, each in zip(sizes, mechanisms, strict=True)
            )
        elif attention_layer is not None:
            layers = _several(attention_layer)
            sizes = [
                layer.compute_output_shape(tf.TensorShape([None, cell.output_size + size]))[-1]
                for layer, size in zip(layers, sizes, strict=True)
            ]
        self._attention_layers, self._attention_layer_size = layers, sum(sizes)
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._cell_input_fn = cell_input_fn or (lambda *both: tf.concat(both, -1))
        self._attention_fn = attention_fn or compute_attention
        self._output_attention, self._alignment_history = output_attention, alignment_history

    def _batch_size_checks(self, batch_size: Any, error_message: str) -> list[Any]:
        sizes = (each.batch_size for each in self._attention_mechanisms)
        return [tf.debugging.assert_equal(batch_size, size, error_message) for size in sizes]

    def _item_or_tuple(self, seq: Iterable[Any]) -> Any:
        items = tuple(seq)
        return items if self._is_multi else items[0]

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        mechanisms, each = self._attention_mechanisms, self._item_or_tuple
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            each(x.alignments_size for x in mechanisms),
            each(x.alignments_size if self._alignment_history else () for x in mechanisms),
            each(x.state_size for x in mechanisms),
        )

    def zero_state(self, batch_size: Any, dtype: tf.DType) -> AttentionWrapperState:
        mechanisms, each = self._attention_mechanisms, self._item_or_tuple
        alignments = [x.initial_alignments(batch_size, dtype) for x in mechanisms]
        first = self._initial_cell_state
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype)
            if first is None
            else tf.nest.map_structure(tf.identity, first),
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.constant(0),
            each(alignments),
            each(
                tf.TensorArray(dtype, 0, True, element_shape=x.shape)
                if self._alignment_history
                else ()
                for x in alignments
            ),
            each(x.initial_state(batch_size, dtype) for x in mechanisms),
        )

    def call(self, inputs: Any, state: AttentionWrapperState) -> tuple[Any, Any]:
        joined = self._cell_input_fn(inputs, state.attention)
        output, cell_state = self._cell(joined, state.cell_state)
        mechanisms, each = self._attention_mechanisms, self._item_or_tuple
        layers = self._attention_layers or [None] * len(mechanisms)
        states = state.attention_state if self._is_multi else [state.attention_state]
        found = [
            self._attention_fn(mechanism, output, before, layer)
            for mechanism, before, layer in zip(mechanisms, states, layers, strict=True)
        ]
        attentions, alignments, states = zip(*found, strict=True)
        history = state.alignment_history
        if self._alignment_history:
            pairs = zip(tf.nest.flatten(history), alignments, strict=True)
            history = each(array.write(state.time, x) for array, x in pairs)
        attention = tf.concat(attentions, 1)
        state = AttentionWrapperState(
            cell_state, attention, state.time + 1, each(alignments), history, each(states)
        )
        return attention if self._output_attention else output, state
