"""Decodes the likeliest few continuations of each sequence side by side."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from ..scopes import name_scope
from .attention_wrapper import AttentionWrapperState
from .beams import gather_tree, gather_tree_from_array, merged_beams, split_beams
from .decoders import CellDecoder
from .helpers import embedder

_map = tf.nest.map_structure


class BeamSearchDecoderState(NamedTuple):
    """Its tensors have the examples on their first axis, and the beams on their second."""

    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    """Each beam's score and newest id, and the beam of the step before that it continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The ids of the final beams, the best first, and the outputs of all steps."""

    predicted_ids: Any
    beam_search_decoder_output: Any


def _has_rank(x: Any, least: int) -> bool:
    return not isinstance(x, tf.TensorArray) and tf.convert_to_tensor(x).shape.rank >= least


def _is_zero(weight: Any) -> bool:
    return not tf.is_tensor(weight) and weight == 0


def _mean_alignments(cell_state: Any) -> tf.Tensor:
    def mean(parts: list[tf.Tensor]) -> tf.Tensor:
        return tf.reduce_mean(tf.stack(parts, -1), -1)

    states = [cell_state, *cell_state] if isinstance(cell_state, tuple) else []
    found = [x.alignments for x in states if isinstance(x, AttentionWrapperState)]
    if not found:
        raise ValueError("A coverage penalty needs a cell that is an AttentionWrapper.")
    found = found[:1] if isinstance(cell_state, AttentionWrapperState) else found
    return mean([mean(tf.nest.flatten(x)) for x in found])


def beam_search_step(
    time: Any,
    logits: tf.Tensor,
    next_cell_state: Any,
    beam_state: BeamSearchDecoderState,
    batch_size: Any,
    beam_width: int,
    end_token: Any,
    length_penalty_weight: Any,
    coverage_penalty_weight: Any,
) -> tuple[BeamSearchDecoderOutput, BeamSearchDecoderState]:
    """Keep the best of all continuations, whose `logits` are by example, beam and id."""
    finished, dtype = beam_state.finished, logits.dtype
    words = logits.shape[-1] or tf.shape(logits)[-1]
    is_end = tf.equal(tf.range(words), end_token)
    only_end = tf.where(is_end, tf.zeros([], dtype), dtype.min)
    steps = tf.where(finished[:, :, None], only_end, tf.nn.log_softmax(logits))
    scores = log_probs = beam_state.log_probs[:, :, None] + steps
    if not _is_zero(length_penalty_weight):
        grows = tf.cast(~finished[:, :, None] & ~is_end, tf.int64)
        lengths = tf.cast(beam_state.lengths[:, :, None] + grows, tf.float32)
        power = tf.convert_to_tensor(length_penalty_weight, tf.float32)
        scores /= tf.cast((5.0 + lengths) ** power / 6.0**power, dtype)
    attended: Any = ()
    if not _is_zero(coverage_penalty_weight):
        added = _mean_alignments(next_cell_state) * tf.cast(~finished, dtype)[:, :, None]
        attended = beam_state.accumulated_attention_probs + added
        covered = tf.minimum(tf.where(tf.equal(attended, 0), tf.ones([], dtype), attended), 1)
        penalty = tf.reduce_sum(tf.math.log(covered), 2) * tf.cast(finished, dtype)
        scores += (penalty * coverage_penalty_weight)[:, :, None]
    scores, places = tf.math.top_k(tf.reshape(scores, [batch_size, -1]), beam_width)
    ids, parents = places % words, places // words

    def inherited(x: Any) -> Any:
        if not _has_rank(x, 2):
            return x
        return tf.ensure_shape(tf.gather(x, parents, batch_dims=1), x.shape)

    finished = inherited(finished)
    return BeamSearchDecoderOutput(scores, ids, parents), BeamSearchDecoderState(
        _map(inherited, next_cell_state),
        tf.gather(tf.reshape(log_probs, [batch_size, -1]), places, batch_dims=1),
        finished | tf.equal(ids, end_token),
        inherited(beam_state.lengths) + tf.cast(~finished, tf.int64),
        _map(inherited, attended),
    )


class BeamSearchDecoder(CellDecoder):
    """`initial_state`, and any memory that the cell attends to, must come from `tile_batch`."""

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        self._cell, self._output_layer, self._beam_width = cell, output_layer, beam_width
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._reorder_tensor_arrays, self._embedding_fn = reorder_tensor_arrays, embedder(embedding)
        tokens = tf.ensure_shape(tf.convert_to_tensor(start_tokens, tf.int32), [None])
        self._batch_size = tf.size(tokens)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._initial_cell_state = _map(self._maybe_split_batch_beams, initial_state)
        self._start_tokens = tf.tile(tokens[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        # All beams start alike, so only the first may go on.
        self._finished = tf.zeros_like(self._start_tokens) < tf.range(beam_width)

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def tracks_own_finished(self) -> bool:
        return True

    @property
    def output_size(self) -> Any:
        return BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.nest.flatten(self._initial_cell_state)[0].dtype
        return BeamSearchDecoderOutput(dtype, tf.int32, tf.int32)

    # Subclasses call these four, and pass them the shape of one beam's part.
    def _merge_batch_beams(self, t: tf.Tensor, s: Any = None) -> tf.Tensor:
        return merged_beams(t)

    def _split_batch_beams(self, t: tf.Tensor, s: Any = None) -> tf.Tensor:
        return split_beams(tf.convert_to_tensor(t), self._batch_size, self._beam_width)

    def _maybe_merge_batch_beams(self, t: Any, s: Any = None) -> Any:
        return self._merge_batch_beams(t, s) if _has_rank(t, 2) else t

    def _maybe_split_batch_beams(self, t: Any, s: Any = None) -> Any:
        return self._split_batch_beams(t, s) if _has_rank(t, 1) else t

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        cell_state, finished = self._initial_cell_state, self._finished
        zero = tf.zeros([], tf.nest.flatten(cell_state)[0].dtype)
        state = BeamSearchDecoderState(
            cell_state,
            tf.where(finished, zero - math.inf, zero),
            finished,
            tf.zeros_like(finished, tf.int64),
            () if _is_zero(self._coverage_penalty_weight) else _mean_alignments(cell_state),
        )
        return finished, self._start_inputs, state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with name_scope(name, "BeamSearchDecoderStep"):
            merged = _map(self._maybe_merge_batch_beams, (inputs, state.cell_state))
            outputs, cell_state = _map(self._maybe_split_batch_beams, tuple(self._cell(*merged)))
            output, state = beam_search_step(
                *(time, self._projected(outputs), cell_state, state),
                *(self._batch_size, self._beam_width, self._end_token),
                *(self._length_penalty_weight, self._coverage_penalty_weight),
            )
            inputs = tf.cond(
                tf.reduce_all(state.finished),
                lambda: self._start_inputs,
                lambda: self._embedding_fn(output.predicted_ids),
            )
        return output, state, inputs, state.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        parents, lengths = outputs.parent_ids, final_state.lengths
        longest = tf.reduce_max(lengths, 1)
        ids = gather_tree(outputs.predicted_ids, parents, longest, self._end_token)
        cell_state = _map(
            lambda x: gather_tree_from_array(x.stack(), parents, lengths) if self._sorts(x) else x,
            final_state.cell_state,
        )
        state = final_state._replace(cell_state=cell_state)
        return FinalBeamSearchDecoderOutput(ids, outputs), state

    def _sorts(self, array: Any) -> bool:
        """TF1 left an array unsorted, and an array, if its shape and the batch were all known."""
        if not (self._reorder_tensor_arrays and isinstance(array, tf.TensorArray)):
            return False
        shape, batch = array.element_shape, tf.get_static_value(self._batch_size)
        if not shape.rank or batch is None or shape[0] is None:
            return bool(shape.rank)
        is_open = shape.rank == 1 or shape[1] is None
        fits = is_open or list(shape[:2]) == [batch, self._beam_width]
        return bool(shape[0] == batch * self._beam_width and fits)
