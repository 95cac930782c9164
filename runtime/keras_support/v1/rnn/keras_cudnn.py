"""Keras 2's layers for cuDNN alone, as Keras 3's own with the weights that those had.

One vector holds two biases, of the input and of the state, and both are trained. cuDNN read each
gate's part of a kernel as a matrix of the transposed shape.
"""

from typing import Any

import keras
import tensorflow as tf

_PARAMETERS = """units kernel_initializer recurrent_initializer bias_initializer unit_forget_bias
    kernel_regularizer recurrent_regularizer bias_regularizer activity_regularizer kernel_constraint
    recurrent_constraint bias_constraint return_sequences return_state go_backwards stateful"""


class _CudnnWeights:
    """Mixed into a recurrent layer, whose cell is lent weights in its own layout for each call."""

    cell: Any
    names_cell = False
    _gates: int

    def __init__(self, *args: Any, time_major: bool = False, **options: Any) -> None:
        names = [x for x in _PARAMETERS.split() if self._gates == 4 or x != "unit_forget_bias"]
        options |= dict(zip(names, args, strict=False))
        if time_major:
            raise ValueError("Keras 3 has no time_major. Transpose the inputs and the outputs.")
        super().__init__(**options)

    def build(self, sequences_shape: Any, initial_state_shape: Any = None) -> None:
        cell = self.cell
        cell.use_bias = False
        super().build(sequences_shape, initial_state_shape)  # type: ignore[misc]
        cell.use_bias = True
        self.bias = self.add_weight(  # type: ignore[attr-defined]
            name="bias",
            shape=[2 * self._gates * cell.units],
            initializer=self._first_bias,
            regularizer=cell.bias_regularizer,
            constraint=cell.bias_constraint,
        )

    def _first_bias(self, shape: Any, dtype: Any = None) -> tf.Tensor:
        gates = tf.split(self.cell.bias_initializer(shape, dtype=dtype), 2 * self._gates)
        if getattr(self.cell, "unit_forget_bias", False):
            gates[5] = tf.ones_like(gates[5])
        return tf.concat(gates, 0)

    def inner_loop(self, *args: Any, **kwargs: Any) -> Any:
        cell, both = vars(self.cell), tf.reshape(self.bias, [2, -1])
        own = {name: cell[name] for name in ("kernel", "recurrent_kernel", "bias")}
        cell["bias"] = both[0] + both[1] if self._gates == 4 else both
        for name in ("kernel", "recurrent_kernel"):
            gates = tf.split(own[name], self._gates, 1)
            cell[name] = tf.concat([tf.transpose(tf.reshape(x, x.shape[::-1])) for x in gates], 1)
        try:
            return super().inner_loop(*args, **kwargs)  # type: ignore[misc]
        finally:
            cell.update(own)


@keras.saving.register_keras_serializable("keras_support")  # `Bidirectional` copies by config.
class CuDNNLSTM(_CudnnWeights, keras.layers.LSTM):
    """An `LSTM` whose bias has eight parts."""

    _gates = 4


@keras.saving.register_keras_serializable("keras_support")
class CuDNNGRU(_CudnnWeights, keras.layers.GRU):
    """A `GRU` whose bias is one vector of six parts."""

    _gates = 3
