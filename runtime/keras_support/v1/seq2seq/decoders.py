"""Runs a decoder, one time step after another, until all its sequences are finished."""

import contextlib
from typing import Any, NamedTuple

import tensorflow as tf

from ..rnn.loops import swap_batch_and_time
from ..rnn.raw_loop import looped, unless_finished
from ..scopes import name_scope, variable_scope
from . import helpers

_map = tf.nest.map_structure
_ENDING_BY_LENGTH = (
    helpers.TrainingHelper,
    helpers.ScheduledEmbeddingTrainingHelper,
    helpers.ScheduledOutputTrainingHelper,
)


class Decoder:
    """The base of what `dynamic_decode` runs. A subclass gives its outputs' `output_dtype`."""

    @property
    def batch_size(self) -> Any:
        raise NotImplementedError

    @property
    def output_size(self) -> Any:
        raise NotImplementedError

    @property
    def output_dtype(self) -> Any:
        raise NotImplementedError

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a place that was finished may go on, as when beams change places."""
        return False

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        """Which sequences are finished from the start, the first inputs, and the first state."""
        raise NotImplementedError

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        """The outputs, the next state, the next inputs, and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return outputs, final_state


class CellDecoder(Decoder):
    _cell: Any
    _output_layer: Any

    def _rnn_output_size(self) -> Any:
        sizes = self._cell.output_size
        if self._output_layer is None:
            return sizes
        shapes = _map(lambda size: tf.TensorShape([None]).concatenate(size), sizes)
        found = self._output_layer.compute_output_shape(shapes)
        if all(isinstance(x, tf.TensorShape) for x in tf.nest.flatten(found)):
            return _map(lambda shape: shape[1:], found)
        return tf.TensorShape(found)[1:]  # Keras gives a tuple.

    def _projected(self, outputs: Any) -> Any:
        return outputs if self._output_layer is None else self._output_layer(outputs)


class BasicDecoderOutput(NamedTuple):
    """The cell's output after the output layer, and what the helper sampled from it."""

    rnn_output: Any
    sample_id: Any


class BasicDecoder(CellDecoder):
    """Runs a cell and an output layer on what a helper gives them."""

    def __init__(
        self, cell: Any, helper: helpers.Helper, initial_state: Any, output_layer: Any = None
    ) -> None:
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.as_dtype(tf.nest.flatten(self._initial_state)[0].dtype)
        outputs = _map(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(outputs, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with name_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            now = {"time": time, "outputs": self._projected(outputs), "state": state}
            ids = self._helper.sample(**now)
            finished, inputs, state = self._helper.next_inputs(**now, sample_ids=ids)
        return BasicDecoderOutput(now["outputs"], ids), state, inputs, finished


def _known_steps(decoder: Any) -> Any:
    """A loop that counts its steps, and does not ask all sequences, is divided among replicas."""
    if type(decoder) is BasicDecoder and type(decoder._helper) in _ENDING_BY_LENGTH:
        return tf.maximum(decoder._helper.longest_length, 0)  # type: ignore[attr-defined]
    return None


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """The outputs of all time steps, the last state, and the length of each sequence.

    With `impute_finished`, a finished sequence gives zeros and keeps its state.
    """
    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        steps, limit = _known_steps(decoder), maximum_iterations
        if limit is not None:
            limit = tf.convert_to_tensor(limit, tf.int32)
            steps = None if steps is None else tf.clip_by_value(limit, 0, steps)
        layout = decoder.output_size
        arrays = [
            tf.TensorArray(dtype, 0, True) if steps is None else tf.TensorArray(dtype, steps)
            for dtype in tf.nest.flatten(decoder.output_dtype)
        ]

        def goes_on(time: Any, finished: Any, *_: Any) -> Any:
            if steps is not None:
                return time < steps
            unfinished = ~tf.reduce_all(finished)
            return unfinished if limit is None else unfinished & (time < limit)

        def body(time: Any, finished: Any, lengths: Any, inputs: Any, old: Any, arrays: Any) -> Any:
            outputs, state, inputs, ended = decoder.step(time, inputs, old)
            if impute_finished:
                outputs = unless_finished(finished, outputs)
                state = unless_finished(finished, state, old)
            pairs = zip(arrays, tf.nest.flatten(outputs), strict=True)
            arrays = [array.write(time, x) for array, x in pairs]
            lengths = tf.where(finished, lengths, time + 1)
            finished = ended if decoder.tracks_own_finished else tf.logical_or(ended, finished)
            return time + 1, finished, lengths, inputs, state, arrays

        first = 0, tf.convert_to_tensor(finished), tf.zeros_like(finished, tf.int32), inputs, state
        _, _, lengths, _, state, arrays = looped(
            goes_on, body, (*first, arrays), parallel_iterations, swap_memory
        )
        outputs = tf.nest.pack_sequence_as(layout, [array.stack() for array in arrays])
        with contextlib.suppress(NotImplementedError):  # How a subclass said that it has no need.
            outputs, state = decoder.finalize(outputs, state, lengths)
    return outputs if output_time_major else _map(_batch_first, outputs), state, lengths


def _batch_first(x: tf.Tensor) -> tf.Tensor:
    if x.shape.rank is None:
        return tf.transpose(x, tf.concat([[1, 0], tf.range(2, tf.rank(x))], 0))
    return x if x.shape.rank < 2 else swap_batch_and_time(x)
