"""Runs a cell over sequences. Past its length, a sequence gives zeros and keeps its state."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from ..scopes import current_scope, variable_scope
from .cells import LSTMCell, RNNCell

_map = tf.nest.map_structure


def _first_state(cell: RNNCell, given: Any, example: tf.Tensor, dtype: Any) -> Any:
    """`example` has the batch on its first axis."""
    if given is not None:
        return given
    if dtype is None:
        raise ValueError("Without an initial state, an RNN needs a dtype.")
    return cell.zero_state(example.shape[0] or tf.shape(example)[0], dtype)


def _stepper(cell: RNNCell, lengths: Any) -> Callable[[Any, Any, Any], Any]:
    """A function for one time step, which makes the cell's weights only the first time."""
    scope, reuse = current_scope(), None
    lengths = None if lengths is None else tf.cast(lengths, tf.int32)

    def choose(time: Any, new: Any, old: Any) -> Any:
        if not isinstance(new, tf.Tensor) or new.shape.rank == 0:
            return new
        running = tf.reshape(time < lengths, [-1, *[1] * (new.shape.rank - 1)])
        return tf.ensure_shape(tf.where(running, new, old), new.shape)

    def advance(time: Any, inputs: Any, state: Any) -> Any:
        nonlocal reuse
        with variable_scope(scope, reuse=reuse, auxiliary_name_scope=False):
            output, new = cell(inputs, state)
        reuse = True
        if lengths is None:
            return output, new
        pairs = zip(tf.nest.flatten(new), tf.nest.flatten(state), strict=True)
        kept = tf.nest.pack_sequence_as(new, [choose(time, *pair) for pair in pairs])
        return _map(lambda x: choose(time, x, tf.zeros_like(x)), output), kept

    return advance


def swap_batch_and_time(x: tf.Tensor) -> tf.Tensor:
    """`x` with its first two axes exchanged."""
    x = tf.convert_to_tensor(x)
    return tf.transpose(x, [1, 0, *range(2, x.shape.rank)])


def dynamic_rnn(
    cell: RNNCell,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> Any:
    """The outputs of all time steps, and the last state."""
    inputs = _map(tf.convert_to_tensor if time_major else swap_batch_and_time, inputs)
    first = tf.nest.flatten(inputs)[0]
    steps = needed = tf.shape(first)[0]
    if sequence_length is not None:
        needed = tf.clip_by_value(tf.cast(tf.reduce_max(sequence_length), tf.int32), 1, steps)
    with variable_scope(scope or "rnn"):
        state = _first_state(cell, initial_state, swap_batch_and_time(first), dtype)
        advance, flat_state = _stepper(cell, sequence_length), tf.nest.flatten(state)
        if isinstance(cell, LSTMCell) and cell.has_kernel_for(inputs):
            advance(0, first[0], state)  # Only to make the weights.
            output, state = cell.over_time(first, flat_state, sequence_length)
            return output if time_major else swap_batch_and_time(output), state
        sources = _map(lambda x: tf.TensorArray(x.dtype, steps).unstack(x), inputs)
        dtype = dtype or flat_state[0].dtype
        sizes = tf.nest.flatten(cell.output_size)

        def body(time: tf.Tensor, written: list[Any], old: list[Any]) -> Any:
            now = _map(lambda source: source.read(time), sources)
            output, new = advance(time, now, tf.nest.pack_sequence_as(state, old))
            pairs = zip(written, tf.nest.flatten(output), strict=True)
            new = list(map(_shaped_like, tf.nest.flatten(new), old))
            return time + 1, [array.write(time, part) for array, part in pairs], new

        _, written, last = tf.while_loop(
            lambda time, *_: time < needed,
            body,
            (tf.constant(0), [tf.TensorArray(dtype, needed) for _ in sizes], flat_state),
            parallel_iterations=parallel_iterations or 32,
            swap_memory=swap_memory,
        )
    outputs = []
    for array, size in zip(written, sizes, strict=True):
        shape = first.shape[:2].concatenate(size if isinstance(size, tf.TensorShape) else [size])
        padding = [[0, steps - needed], *[[0, 0]] * (shape.rank - 1)]
        output = tf.ensure_shape(tf.pad(array.stack(), padding), shape)
        outputs.append(output if time_major else swap_batch_and_time(output))
    pack = tf.nest.pack_sequence_as
    return pack(cell.output_size, outputs), pack(state, last)


def _shaped_like(new: Any, old: Any) -> Any:
    return tf.ensure_shape(new, old.shape) if isinstance(new, tf.Tensor) else new


def static_rnn(
    cell: RNNCell,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    """As `dynamic_rnn`, from a list of time steps to a list."""
    with variable_scope(scope or "rnn"):
        state = _first_state(cell, initial_state, tf.nest.flatten(inputs)[0], dtype)
        advance, outputs = _stepper(cell, sequence_length), []
        for time, now in enumerate(inputs):
            output, state = advance(time, now, state)
            outputs.append(output)
    return outputs, state


def reversed_in_time(values: Any, lengths: Any, time_major: bool = True) -> Any:
    """Each sequence backwards, with its padding still at the end."""
    time, batch = (0, 1) if time_major else (1, 0)
    if lengths is None:
        return _map(lambda x: tf.reverse(x, [time]), values)
    return _map(lambda x: tf.reverse_sequence(x, lengths, time, batch), values)


def reversed_steps(steps: Sequence[Any], lengths: Any) -> list[Any]:
    """`reversed_in_time` for a list of time steps."""
    whole = reversed_in_time(_map(lambda *parts: tf.stack(parts), *steps), lengths)
    return [_map(lambda x, time=time: x[time], whole) for time in range(len(steps))]


def bidirectional_dynamic_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> Any:
    """The forward and backward outputs, and the forward and backward states."""
    options = dtype, parallel_iterations, swap_memory, time_major
    backwards = reversed_in_time(inputs, sequence_length, time_major)
    with variable_scope(scope or "bidirectional_rnn"):
        fw = dynamic_rnn(cell_fw, inputs, sequence_length, initial_state_fw, *options, "fw")
        bw = dynamic_rnn(cell_bw, backwards, sequence_length, initial_state_bw, *options, "bw")
    return (fw[0], reversed_in_time(bw[0], sequence_length, time_major)), (fw[1], bw[1])


def static_bidirectional_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    """The joined outputs of each time step, the forward state and the backward state."""
    backwards = reversed_steps(inputs, sequence_length)
    with variable_scope(scope or "bidirectional_rnn"):
        fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, "fw")
        bw = static_rnn(cell_bw, backwards, initial_state_bw, dtype, sequence_length, "bw")
    outputs = _map(lambda *both: tf.concat(both, -1), fw[0], reversed_steps(bw[0], sequence_length))
    return outputs, fw[1], bw[1]


def _stacked(run: Any, inputs: Any, cells: Any, states: Any, scope: Any) -> Any:
    last = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, pair in enumerate(zip(*cells, strict=True)):
            with variable_scope(f"cell_{index}"):
                first = [given[index] if given else None for given in states]
                inputs, *both = run(pair, inputs, first)
            last.append(both)
    return inputs, *zip(*last, strict=True)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    *,
    scope: Any = None,
    **options: Any,
) -> Any:
    """Layers that each read the joined outputs of both directions of the one before."""

    def run(cells: Any, x: Any, first: Any) -> Any:
        outputs, states = bidirectional_dynamic_rnn(
            cells[0], cells[1], x, sequence_length, first[0], first[1], dtype, **options
        )
        return tf.concat(outputs, 2), *states

    states = initial_states_fw, initial_states_bw
    return _stacked(run, inputs, (cells_fw, cells_bw), states, scope)


def stack_bidirectional_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Sequence[Any],
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    """As `stack_bidirectional_dynamic_rnn`, from a list of time steps to a list."""

    def run(cells: Any, x: Any, first: Any) -> Any:
        return static_bidirectional_rnn(
            cells[0], cells[1], x, first[0], first[1], dtype, sequence_length
        )

    states = initial_states_fw, initial_states_bw
    return _stacked(run, inputs, (cells_fw, cells_bw), states, scope)
