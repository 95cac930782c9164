"""contrib's cuDNN layers, on any device, and the cells that read their checkpoints.

A layer has one weight, laid out as cuDNN has it: the matrices of every layer and direction, and
then their biases. Each has its gates' parts for the input, and then those for the state.
"""

import functools
import itertools
import math
from typing import Any

import keras
import tensorflow as tf

from ..._distribute.layouts import Rows
from ..._distribute.row_blocks import by_example
from ..scoped_layer import ScopedLayer
from ..variable_sharing import fresh_initializer
from .cells import GRUCell, LSTMBlockCell
from .loops import swap_batch_and_time

#: The `direction` of a cuDNN layer that reads forwards.
CUDNN_RNN_UNIDIRECTION = "unidirectional"
#: The `direction` of one that also reads backwards.
CUDNN_RNN_BIDIRECTION = "bidirectional"
#: The usual `input_mode`.
CUDNN_INPUT_LINEAR_MODE = "linear_input"

# Of one layer and direction: the input's kernel, the state's kernel, and the bias of each.
_Weights = tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    """Computes what a layer of `CudnnLSTM` does, under the names in its checkpoints."""

    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, 0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")

    def has_kernel_for(self, inputs: Any) -> bool:
        dense = isinstance(inputs, tf.Tensor) and inputs.shape.rank == 3
        return type(self) is CudnnCompatibleLSTMCell and dense and inputs.dtype == tf.float32


class CudnnCompatibleGRUCell(GRUCell):
    """Computes what a layer of `CudnnGRU` does: the reset gate acts after the product."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, input_shape: tf.TensorShape) -> None:
        units, depth, first = self._num_units, input_shape[-1], self._kernel_initializer
        self._gate_kernel = self.add_weight("gates/kernel", [depth + units, 2 * units], None, first)
        self._gate_bias = self.add_weight("gates/bias", [2 * units], None, "ones")
        parts = {"candidate/input_projection": depth, "candidate/hidden_projection": units}
        kernels = [
            self.add_weight(f"{x}/kernel", [n, units], None, first) for x, n in parts.items()
        ]
        biases = [self.add_weight(f"{x}/bias", [units], None, "zeros") for x in parts]
        self._input_kernel, self._hidden_kernel = kernels
        self._input_bias, self._hidden_bias = biases

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        gates = tf.matmul(tf.concat([inputs, state], 1), self._gate_kernel) + self._gate_bias
        reset, update = tf.split(tf.sigmoid(gates), 2, 1)
        candidate = tf.matmul(inputs, self._input_kernel) + self._input_bias
        candidate += reset * (tf.matmul(state, self._hidden_kernel) + self._hidden_bias)
        output = update * state + (1 - update) * tf.tanh(candidate)
        return output, output


class _CudnnRNN(ScopedLayer):
    rnn_mode: str
    _gates, _states, _cell_name = 1, 1, "basic_rnn_cell"

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = CUDNN_INPUT_LINEAR_MODE,
        direction: str = CUDNN_RNN_UNIDIRECTION,
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: Any = tf.float32,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        if direction not in (CUDNN_RNN_UNIDIRECTION, CUDNN_RNN_BIDIRECTION):
            raise ValueError(f"The direction is unidirectional or bidirectional, not {direction}.")
        self.num_layers, self.num_units = int(num_layers), int(num_units)
        self.input_mode, self.direction = input_mode, direction
        self.num_dirs = 2 if direction == CUDNN_RNN_BIDIRECTION else 1
        self._dropout, self._seed = dropout, seed
        self._kernel_initializer = kernel_initializer or keras.initializers.GlorotUniform(seed)
        self._bias_initializer = bias_initializer or "zeros"

    def state_shape(self, batch_size: Any) -> tuple[list[Any], ...]:
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * self._states

    @property
    def canonical_weight_shapes(self) -> list[tuple[int, int]]:
        units, ways = self.num_units, self.num_dirs
        depths = [self.input_size] * ways + [units * ways] * ways * (self.num_layers - 1)
        return [(units, x) for depth in depths for x in (depth, units) for _ in range(self._gates)]

    @property
    def canonical_bias_shapes(self) -> list[list[int]]:
        return [[self.num_units] for _ in self.canonical_weight_shapes]

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        self.input_size = int(input_shape[-1])
        projects = self.input_mode == "auto_select" and self.input_size != self.num_units
        if self.input_mode != CUDNN_INPUT_LINEAR_MODE and not projects:
            raise ValueError(
                f"The input_mode {self.input_mode} is not supported. Use linear_input."
            )
        parts = [
            *((self._kernel_initializer, shape) for shape in self.canonical_weight_shapes),
            *((self._bias_initializer, shape) for shape in self.canonical_bias_shapes),
        ]

        def packed(shape: Any, dtype: Any = None) -> tf.Tensor:
            drawn = [keras.initializers.get(fresh_initializer(x))(y, dtype=dtype) for x, y in parts]
            return tf.concat([tf.reshape(each, [-1]) for each in drawn], 0)

        size = sum(math.prod(shape) for _, shape in parts)
        self.kernel = self.add_weight("opaque_kernel", [size], initializer=packed)
        if isinstance(self.kernel, tf.Variable):
            self.kernel.also_saved_as = self._for_compatible_cells

    def _unpacked(self, kernel: tf.Tensor) -> list[_Weights]:
        width = self._gates * self.num_units
        depths = [depth for _, depth in self.canonical_weight_shapes[:: self._gates]]
        parts = tf.split(kernel, [width * x for x in depths] + [width] * len(depths))
        kernels = [tf.transpose(tf.reshape(parts[i], [width, x])) for i, x in enumerate(depths)]
        biases = parts[len(depths) :]
        return list(zip(kernels[::2], kernels[1::2], biases[::2], biases[1::2], strict=True))

    def _for_compatible_cells(self, kernel: tf.Tensor) -> dict[str, tf.Tensor]:
        """What TF1 saved beside the weight, so that plain cells could take the layer's place."""
        scopes = [f"rnn/multi_rnn_cell/cell_{layer}" for layer in range(self.num_layers)]
        if self.num_dirs == 2:
            pairs = itertools.product(range(self.num_layers), ("fw", "bw"))
            scopes = [f"stack_bidirectional_rnn/cell_{x}/bidirectional_rnn/{y}" for x, y in pairs]
        return {
            f"{self.scope_name}/{scope}/{self._cell_name}/{name}": value
            for scope, weights in zip(scopes, self._unpacked(kernel), strict=True)
            for name, value in self._cell_weights(weights).items()
        }

    def _cell_weights(self, weights: _Weights) -> dict[str, tf.Tensor]:
        return {"kernel": tf.concat(weights[:2], 0), "bias": weights[2] + weights[3]}

    def _advance(self, of_input: tf.Tensor, of_state: tf.Tensor, state: Any) -> list[tf.Tensor]:
        raise NotImplementedError

    def call(
        self,
        inputs: Any,
        initial_state: Any = None,
        sequence_lengths: Any = None,
        time_major: bool = True,
        training: bool = True,
    ) -> Any:
        """The last layer's outputs, and the last states of all: `(h, c)` for an LSTM, or `(h,)`."""
        time_first = tf.identity if time_major else swap_batch_and_time
        x = time_first(tf.convert_to_tensor(inputs, self.weight_dtype))
        given = [time_first(tf.convert_to_tensor(y, x.dtype)) for y in initial_state or ()]
        lengths = None if sequence_lengths is None else tf.convert_to_tensor(sequence_lengths)
        kernel, ways = tf.convert_to_tensor(self.kernel), self.num_dirs
        done: list[Any] = []
        for layer in range(0, self.num_layers * ways, ways):
            if layer and training and self._dropout:
                x = tf.nn.dropout(x, self._dropout, seed=self._seed)
            done += [
                by_example(
                    functools.partial(self._one_way, index, index > layer),
                    *(kernel, x, lengths, *(state[index] for state in given)),
                    axes=[None, 1, 0, *[0] * len(given)],
                    results=[Rows(1), *[Rows()] * self._states],
                )
                for index in range(layer, layer + ways)
            ]
            x = tf.concat([way[0] for way in done[layer:]], -1)
        _, *last = zip(*done, strict=True)
        return time_first(x), tuple(time_first(tf.stack(states)) for states in last)

    def _one_way(
        self, index: int, backward: bool, kernel: Any, x: tf.Tensor, lengths: Any, *first: Any
    ) -> list[tf.Tensor]:
        input_kernel, state_kernel, input_bias, state_bias = self._unpacked(kernel)[index]
        steps, batch = tf.shape(x)[0], tf.shape(x)[1]
        lengths = tf.fill([batch], steps) if lengths is None else lengths
        running = tf.transpose(tf.sequence_mask(lengths, steps))[:, :, None]
        first = first or (tf.zeros([batch, self.num_units], x.dtype),) * self._states

        def advance(state: Any, now: Any) -> list[tf.Tensor]:
            new = self._advance(now[0], tf.matmul(state[0], state_kernel) + state_bias, state)
            pairs = zip(new, state, strict=True)
            return [tf.ensure_shape(tf.where(now[1], y, old), old.shape) for y, old in pairs]

        of_inputs = tf.matmul(x, input_kernel) + input_bias
        states = tf.scan(advance, (of_inputs, running), list(first), reverse=backward)
        outputs = tf.where(running, states[0], tf.zeros([], x.dtype))
        outputs.set_shape([*x.shape[:2], self.num_units])
        return [outputs, *(each[0 if backward else -1] for each in states)]


class CudnnLSTM(_CudnnRNN):
    """Layers of LSTMs over whole sequences, by default with time first."""

    rnn_mode = "lstm"
    _gates, _states, _cell_name = 4, 2, "cudnn_compatible_lstm_cell"

    def _advance(self, of_input: tf.Tensor, of_state: tf.Tensor, state: Any) -> list[tf.Tensor]:
        entry, forget, candidate, exit_ = tf.split(of_input + of_state, 4, 1)
        c = tf.sigmoid(forget) * state[1] + tf.sigmoid(entry) * tf.tanh(candidate)
        return [tf.sigmoid(exit_) * tf.tanh(c), c]

    def _cell_weights(self, weights: _Weights) -> dict[str, tf.Tensor]:
        gates = {name: tf.split(x, 4, -1) for name, x in super()._cell_weights(weights).items()}
        return {name: tf.concat([i, c, f, o], -1) for name, (i, f, c, o) in gates.items()}


class CudnnGRU(_CudnnRNN):
    """Layers of GRUs over whole sequences, by default with time first."""

    rnn_mode = "gru"
    _gates, _cell_name = 3, "cudnn_compatible_gru_cell"

    def _advance(self, of_input: tf.Tensor, of_state: tf.Tensor, state: Any) -> list[tf.Tensor]:
        x, h = tf.split(of_input, 3, 1), tf.split(of_state, 3, 1)
        reset, update = tf.sigmoid(x[0] + h[0]), tf.sigmoid(x[1] + h[1])
        return [update * state[0] + (1 - update) * tf.tanh(x[2] + reset * h[2])]

    def _cell_weights(self, weights: _Weights) -> dict[str, tf.Tensor]:
        edge, joined = 2 * self.num_units, super()._cell_weights(weights)
        parts = itertools.product(("kernel", "bias"), ("input", "hidden"))
        return {f"gates/{name}": x[..., :edge] for name, x in joined.items()} | {
            f"candidate/{side}_projection/{name}": x[..., edge:]
            for (name, side), x in zip(parts, weights, strict=True)
        }


class CudnnRNNTanh(_CudnnRNN):
    """Layers of plain RNNs with tanh."""

    rnn_mode = "rnn_tanh"

    def _advance(self, of_input: tf.Tensor, of_state: tf.Tensor, state: Any) -> list[tf.Tensor]:
        return [tf.tanh(of_input + of_state)]


class CudnnRNNRelu(_CudnnRNN):
    """Layers of plain RNNs with ReLU."""

    rnn_mode = "rnn_relu"

    def _advance(self, of_input: tf.Tensor, of_state: tf.Tensor, state: Any) -> list[tf.Tensor]:
        return [tf.nn.relu(of_input + of_state)]
