"""Cells that are made of other cells."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from ...layers.training_layers import replica_seed
from ..scopes import variable_scope
from .cells import LSTMStateTuple, RNNCell, batch_shape, linear


class MultiRNNCell(RNNCell):
    """A stack, in which each cell's output is the next one's input."""

    def __init__(self, cells: Sequence[RNNCell], state_is_tuple: bool = True) -> None:
        super().__init__()
        self._cells, self._state_is_tuple = list(cells), state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: tf.DType) -> Any:
        return self._joined([cell.zero_state(batch_size, dtype) for cell in self._cells])

    def _joined(self, states: list[Any]) -> Any:
        return tuple(states) if self._state_is_tuple else tf.concat(states, 1)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = tf.split(state, [cell.state_size for cell in self._cells], 1)
        states = []
        for index, cell in enumerate(self._cells):
            with variable_scope(f"cell_{index}"):
                inputs, next_state = cell(inputs, state[index])
            states.append(next_state)
        return inputs, self._joined(states)


class Wrapper(RNNCell):
    def __init__(self, cell: RNNCell, **options: Any) -> None:
        super().__init__(**options)
        self._cell = cell

    @property
    def wrapped_cell(self) -> RNNCell:
        return self._cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: tf.DType) -> Any:
        return self._cell.zero_state(batch_size, dtype)


class DropoutWrapper(Wrapper):
    """Draws new masks at every time step, unless `variational_recurrent` is set."""

    def __init__(
        self,
        cell: RNNCell,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        kept = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        self._rates = {part: 1 - p for part, p in kept.items() if tf.is_tensor(p) or p < 1}
        self._seed, self._masks = replica_seed(seed), {}
        sizes = {"input": input_size, "state": cell.state_size, "output": cell.output_size}
        for part in self._rates if variational_recurrent else ():
            ones = [tf.ones(batch_shape(1, size), dtype) for size in tf.nest.flatten(sizes[part])]
            self._masks[part] = [self._drop(part, *pair) for pair in enumerate(ones)]

    def _drop(self, part: str, index: int, x: tf.Tensor) -> tf.Tensor:
        if part in self._masks:
            return x * self._masks[part][index]
        seed = (
            None if self._seed is None else self._seed + 3 * index + list(self._rates).index(part)
        )
        return tf.nn.dropout(x, self._rates[part], seed=seed)

    def _dropped(self, part: str, values: Any) -> Any:
        if part not in self._rates:
            return values
        spared = {id(x) for x in _memories(values)} if part == "state" else set()
        flat = enumerate(tf.nest.flatten(values))
        dropped = [x if id(x) in spared else self._drop(part, index, x) for index, x in flat]
        return tf.nest.pack_sequence_as(values, dropped)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._cell(self._dropped("input", inputs), state, scope)
        return self._dropped("output", output), self._dropped("state", state)


def _memories(state: Any) -> list[Any]:
    """The `c` of each LSTM state, which dropout leaves alone."""
    if isinstance(state, LSTMStateTuple):
        return [state.c]
    return [c for part in state for c in _memories(part)] if isinstance(state, list | tuple) else []


class ResidualWrapper(Wrapper):
    """Adds the input to the cell's output."""

    def __init__(self, cell: RNNCell, residual_fn: Callable[..., Any] | None = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn or (lambda *both: tf.nest.map_structure(tf.add, *both))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._cell(inputs, state, scope)
        return self._residual_fn(inputs, output), state


class DeviceWrapper(Wrapper):
    """Runs the cell where its replica runs: the strategy places it."""

    def __init__(self, cell: RNNCell, device: Any = None) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return self._cell(inputs, state, scope)


class InputProjectionWrapper(Wrapper):
    """Passes the input through a dense layer before the cell."""

    def __init__(
        self,
        cell: RNNCell,
        num_proj: int,
        activation: Any = None,
        input_size: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(linear(inputs, self._num_proj, True)), state)


class OutputProjectionWrapper(Wrapper):
    """Passes the cell's output through a dense layer."""

    def __init__(
        self, cell: RNNCell, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state
