"""What a decoder reads at each time step, and when its sequences end.

Programs extend these classes, so the attributes keep TF1's names, private ones included.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ...layers.training_layers import replica_seed
from ..embeddings import embedding_lookup
from ..rnn.loops import swap_batch_and_time


def embedder(embedding: Any) -> Callable[[tf.Tensor], tf.Tensor]:
    """`embedding` is a function of ids already, or a table."""
    function: Callable[[tf.Tensor], tf.Tensor] = (
        embedding if callable(embedding) else functools.partial(embedding_lookup, embedding)
    )
    return function


def time_steps(inp: tf.Tensor) -> tf.TensorArray:
    """An array of the slices of `inp` along its first axis."""
    return tf.TensorArray(inp.dtype, tf.shape(inp)[0], element_shape=inp.shape[1:]).unstack(inp)


def _drawn_ids(logits: tf.Tensor, seed: int | None) -> tf.Tensor:
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


def _coin_flips(chance: tf.Tensor, count: Any, seed: int | None) -> tf.Tensor:
    return tf.random.uniform([count], dtype=chance.dtype, seed=seed) < chance


class Helper:
    """Says how a decoder starts, what it samples from each output, and what it reads next."""

    _batch_size: Any

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    @property
    def sample_ids_dtype(self) -> tf.DType:
        return tf.int32

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        """Which sequences are finished from the start, and the first inputs."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        raise NotImplementedError

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        """Which sequences are finished, the next inputs, and the next state."""
        raise NotImplementedError


class _OwnSamples(Helper):
    _sample_shape: tf.TensorShape
    _sample_dtype: tf.DType

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return self._sample_shape

    @property
    def sample_ids_dtype(self) -> tf.DType:
        return self._sample_dtype


class CustomHelper(_OwnSamples):
    """A helper whose three methods are given as functions."""

    def __init__(
        self,
        initialize_fn: Callable[..., Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn = initialize_fn, sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._sample_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_dtype = sample_ids_dtype or tf.int32

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Reads the given inputs, whatever the decoder says. Its samples are the likeliest ids."""

    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None
    ) -> None:
        self._inputs = tf.convert_to_tensor(inputs)
        by_time = self._inputs if time_major else swap_batch_and_time(self._inputs)
        self._input_tas, self._zero_inputs = time_steps(by_time), tf.zeros_like(by_time[0])
        self._sequence_length = tf.ensure_shape(tf.convert_to_tensor(sequence_length), [None])
        self._batch_size = tf.size(self._sequence_length)
        # Known before the loop, which then needs nothing of the other replicas' examples.
        self.longest_length = tf.cast(tf.reduce_max(self._sequence_length), tf.int32)

    @property
    def inputs(self) -> tf.Tensor:
        return self._inputs

    @property
    def sequence_length(self) -> tf.Tensor:
        return self._sequence_length

    def _read(self, steps: tf.TensorArray, time: Any) -> tf.Tensor:
        """Past the longest sequence, this gives zeros."""
        is_within = time < self.longest_length
        found = steps.read(tf.where(is_within, time, 0))
        return tf.where(is_within, found, tf.zeros_like(found))

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return tf.equal(self._sequence_length, 0), self._read(self._input_tas, 0)

    def sample(self, time: Any, outputs: Any, *_: Any, **unused: Any) -> Any:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, *_: Any, **unused: Any) -> Any:
        finished = time + 1 >= tf.cast(self._sequence_length, tf.int32)
        return finished, self._read(self._input_tas, time + 1), state


def _replaced(rows: tf.Tensor, chosen: tf.Tensor, make: Callable[[Any], Any]) -> tf.Tensor:
    """`make` sees only the chosen places, since optimizers visit each row that is looked up."""
    places = tf.where(chosen)
    return tf.tensor_scatter_nd_update(rows, places, make(places))


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With `sampling_probability`, reads an id drawn from the output. Other samples are -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn = embedder(embedding)
        self._sampling_probability = tf.convert_to_tensor(sampling_probability)
        self._seed, self._scheduling_seed = replica_seed(seed), replica_seed(scheduling_seed)

    def sample(self, time: Any, outputs: Any, *_: Any, **unused: Any) -> Any:
        chosen = _coin_flips(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return tf.where(chosen, _drawn_ids(outputs, self._seed), -1)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state)
        chosen = (sample_ids > -1) & (time + 1 < self.longest_length)
        inputs = _replaced(given, chosen, lambda x: self._embedding_fn(tf.gather_nd(sample_ids, x)))
        return finished, inputs, state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With `sampling_probability`, reads the output itself. Its samples say where it did."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[tf.Tensor], tf.Tensor] | None = None,
        auxiliary_inputs: Any = None,
        name: str | None = None,
    ) -> None:
        self._auxiliary_input_tas = None
        if auxiliary_inputs is not None:
            inputs = tf.concat([inputs, auxiliary_inputs], -1)
            by_time = tf.convert_to_tensor if time_major else swap_batch_and_time
            self._auxiliary_input_tas = time_steps(by_time(auxiliary_inputs))
        super().__init__(inputs, sequence_length, time_major)
        self._sampling_probability = tf.convert_to_tensor(sampling_probability)
        self._seed, self._next_inputs_fn = replica_seed(seed), next_inputs_fn

    def sample(self, time: Any, outputs: Any, *_: Any, **unused: Any) -> Any:
        chosen = _coin_flips(self._sampling_probability, self.batch_size, self._seed)
        return tf.cast(chosen, tf.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state)
        chosen = tf.cast(sample_ids, tf.bool) & (time + 1 < self.longest_length)
        steps = self._auxiliary_input_tas
        extra = [] if steps is None else [self._read(steps, time + 1)]
        if (function := self._next_inputs_fn) is None:
            rows = chosen[(..., *[None] * (given.shape.rank - 1))]
            return finished, tf.where(rows, tf.concat([outputs, *extra], -1), given), state

        def made(places: tf.Tensor) -> tf.Tensor:
            own, *others = (tf.gather_nd(x, places) for x in (outputs, *extra))
            return tf.concat([function(own), *others], -1)

        inputs = tf.cond(
            tf.reduce_any(chosen), lambda: _replaced(given, chosen, made), lambda: given
        )
        return finished, inputs, state


class GreedyEmbeddingHelper(Helper):
    """Reads the embedding of the likeliest id, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens = tf.ensure_shape(tf.convert_to_tensor(start_tokens, tf.int32), [None])
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        finished = tf.equal(sample_ids, self._end_token)
        inputs = tf.cond(
            tf.reduce_all(finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(sample_ids),
        )
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Reads the embedding of an id that is drawn from the output, taken as logits."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, replica_seed(seed)

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        temperature = self._softmax_temperature
        return _drawn_ids(outputs if temperature is None else outputs / temperature, self._seed)


class InferenceHelper(_OwnSamples):
    """Reads what `next_inputs_fn` makes of each sample, or the sample, until `end_fn` says so."""

    def __init__(
        self,
        sample_fn: Callable[[Any], Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Callable[[Any], Any],
        next_inputs_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_shape, self._sample_dtype = tf.TensorShape(sample_shape), sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._batch_size = tf.shape(self._start_inputs)[0]

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        inputs = sample_ids if self._next_inputs_fn is None else self._next_inputs_fn(sample_ids)
        return self._end_fn(sample_ids), inputs, state
