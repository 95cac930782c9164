"""contrib's convolutional LSTM, and its cells with fewer gates, with their weights."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from ..variable_sharing import get_weight
from .cells import LayerRNNCell, LSTMStateTuple, RNNCell, linear


class ConvLSTMCell(RNNCell):
    """An LSTM over images, whose gates are convolutions. `initializers` never had an effect."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        *places, channels = input_shape
        if len(places) != conv_ndims:
            raise ValueError(f"The shape {input_shape} lacks {conv_ndims} axes and the channels.")
        self._window, self._width = tuple(kernel_shape), 4 * output_channels
        self._use_bias, self._skips, self._forget_bias = use_bias, skip_connection, forget_bias
        self._places, self._channels = tuple(places), (output_channels, channels)

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(*[tf.TensorShape([*self._places, self._channels[0]])] * 2)

    @property
    def output_size(self) -> Any:
        return tf.TensorShape([*self._places, sum(self._channels[: 1 + self._skips])])

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        joined = tf.concat([inputs, state[1]], -1)
        kernel = get_weight("kernel", [*self._window, joined.shape[-1], self._width], joined.dtype)
        gates = tf.nn.convolution(joined, kernel, padding="SAME")
        if self._use_bias:
            gates += get_weight("biases", [self._width], joined.dtype, "zeros")
        entry, candidate, forget, exit_ = tf.split(gates, 4, -1)
        c = tf.sigmoid(forget + self._forget_bias) * state[0] + tf.sigmoid(entry) * tf.tanh(
            candidate
        )
        h = tf.tanh(c) * tf.sigmoid(exit_)
        h = tf.concat([h, inputs], -1) if self._skips else h
        return h, LSTMStateTuple(c, h)


class Conv2DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over two axes."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class SRUCell(LayerRNNCell):
    """The simple recurrent unit, whose gates read only the input."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        **more: Any,
    ) -> None:
        super().__init__(_reuse=reuse, name=name, **more)
        self.state_size = self.output_size = int(num_units)
        self._activation = activation or tf.tanh

    def build(self, input_shape: tf.TensorShape) -> None:
        self._kernel = self.add_weight("kernel", [input_shape[1], 4 * self.output_size])
        self._bias = self.add_weight("bias", [2 * self.output_size], initializer="zeros")

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        units = self.output_size
        candidate, gates, passed = tf.split(inputs @ self._kernel, [units, 2 * units, units], 1)
        forget, reset = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        c = forget * state + (1 - forget) * candidate
        return reset * self._activation(c) + (1 - reset) * passed, c


class IndRNNCell(LayerRNNCell):
    """Each unit reads the input, and of the state only its own part."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self.state_size = self.output_size = int(num_units)
        self._activation = activation or tf.tanh

    def build(self, input_shape: tf.TensorShape) -> None:
        units, uniform = self.output_size, keras.initializers.RandomUniform(-1, 1)
        self._kernel_w = self.add_weight("kernel_w", [input_shape[1], units])
        self._kernel_u = self.add_weight("kernel_u", [1, units], initializer=uniform)
        self._bias = self.add_weight("bias", [units], initializer="zeros")

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        output = self._activation(inputs @ self._kernel_w + state * self._kernel_u + self._bias)
        return output, output


class UGRNNCell(RNNCell):
    """One gate chooses between the state and a candidate."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size = self.output_size = int(num_units)
        self._initializer, self._forget_bias, self._activation = (
            initializer,
            forget_bias,
            activation,
        )

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        both = linear([inputs, state], 2 * self.output_size, True, None, self._initializer)
        gate, candidate = tf.split(both, 2, 1)
        kept = tf.sigmoid(gate + self._forget_bias)
        output = kept * state + (1 - kept) * self._activation(candidate)
        return output, output
