"""The fused cells, which take a whole sequence, time first."""

from typing import Any

import tensorflow as tf

from ..scoped_layer import ScopedLayer
from .cells import LSTMBlockCell, RNNCell
from .loops import dynamic_rnn, reversed_in_time, reversed_steps, static_rnn


class LSTMBlockFusedCell(LSTMBlockCell):
    """A whole LSTM in one kernel."""

    default_name = "lstm_fused_cell"

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        listed = isinstance(inputs, list)
        whole = tf.stack(inputs) if listed else inputs
        outputs, state = ScopedLayer.__call__(self, whole, *args, **kwargs)
        return tf.unstack(outputs) if listed else outputs, state

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        if initial_state is None:
            initial_state = self.zero_state(tf.shape(inputs)[1], inputs.dtype)
        return self.over_time(inputs, initial_state, sequence_length)


class FusedRNNCellAdaptor:
    """Lets a plain cell be called like a fused one."""

    def __init__(self, cell: RNNCell, use_dynamic_rnn: bool = False) -> None:
        self._cell = cell

    def __call__(self, inputs: Any, initial_state: Any = None, *args: Any, **options: Any) -> Any:
        if isinstance(inputs, list):
            return static_rnn(self._cell, inputs, initial_state, *args, **options)
        options |= dict(zip(("dtype", "sequence_length", "scope"), args, strict=False))
        return dynamic_rnn(
            self._cell, inputs, initial_state=initial_state, time_major=True, **options
        )


class TimeReversedFusedRNN:
    """Runs a fused cell from the end of each sequence to its start."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        reverse = reversed_steps if isinstance(inputs, list) else reversed_in_time
        outputs, state = self._cell(
            reverse(inputs, sequence_length), initial_state, dtype, sequence_length, scope=scope
        )
        return reverse(outputs, sequence_length), state
