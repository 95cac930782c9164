"""Has Keras's recurrent layers take any mask and pass it on, on a GPU as on a CPU.

With cuDNN, Keras 3 asserts that a mask is of padding at the end, and that no sequence is empty.
It also gives zeros for masked steps, where its own loop repeats the output before. So each
sequence's steps are moved to its front, and their outputs are put back afterwards.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.tensorflow import rnn

from . import internals, sending_internals, trace_internals

_portable = contextvars.ContextVar("portable", default=False)


@contextlib.contextmanager
def without_cudnn() -> Iterator[None]:
    """For an export, which may be served on a CPU, as those of Keras 2 could."""
    token = _portable.set(True)
    try:
        yield
    finally:
        _portable.reset(token)


@contextlib.contextmanager
def cudnn_replaced(graph: Any) -> Iterator[None]:
    """The same for a `FedModel`, whose one trace holds Keras's own loop beside cuDNN's op."""
    choices = getattr(graph, "keras_support_rnns", [])
    for op, _, plain in choices:
        sending_internals.replace_first_input(op, plain)
    try:
        yield
    finally:
        for op, fast, _ in choices:
            sending_internals.replace_first_input(op, fast)


def _either(fast: tf.Tensor, plain: tf.Tensor) -> tf.Tensor:
    chosen = tf.identity(fast)
    earlier = getattr(chosen.graph, "keras_support_rnns", [])
    chosen.graph.keras_support_rnns = [*earlier, (chosen.op, fast, plain)]
    return chosen


def _for_any_mask(inner_loop: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(inner_loop)
    def loop(
        layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        def run(steps: Any, kept: Any) -> Any:
            return inner_loop(layer, steps, initial_state, kept, training)

        def plain() -> Any:
            return keras.layers.RNN.inner_loop(layer, sequences, initial_state, given, training)

        given = next(iter(tf.nest.flatten(mask)), None)
        if not _takes_cudnn(layer):
            return plain() if _portable.get() else run(sequences, mask)
        # Only a `FedModel`'s graph has a model. Nothing can be replaced in its branches and loops.
        fed = [hasattr(x, "model") for x in trace_internals.nested(internals.current_graph())]
        if _portable.get() or any(fed[1:]):
            return plain()
        if given is None:
            fast = run(sequences, mask)
        else:
            fast = _packed(layer, run, sequences, tf.cast(given, tf.bool), initial_state)
        if not any(fed):
            return fast
        return tf.nest.pack_sequence_as(
            fast, list(map(_either, tf.nest.flatten(fast), tf.nest.flatten(plain())))
        )

    return loop


def _takes_cudnn(layer: Any) -> bool:
    cell, reset_after = layer.cell, getattr(layer.cell, "reset_after", None)
    options = cell.activation, cell.recurrent_activation, layer.unroll, cell.use_bias, reset_after
    return bool(layer.use_cudnn and not cell.recurrent_dropout and rnn.cudnn_ok(*options))


def _packed(layer: Any, run: Callable[..., Any], x: Any, mask: Any, first: Any) -> Any:
    mask = mask[:, :, 0] if mask.shape.rank == 3 else mask
    counts, steps = tf.cast(mask, tf.int32), tf.shape(mask)[1]
    lengths = tf.reduce_sum(counts, 1)
    order = tf.argsort(tf.range(steps) + steps * (1 - counts))
    front = tf.ensure_shape(tf.gather(x, order, batch_dims=1), x.shape)
    _, outputs, states = run(front, tf.sequence_mask(tf.maximum(lengths, 1), steps))
    pairs = zip(states, tf.nest.flatten(first), strict=True)
    states = [tf.where(lengths[:, None] > 0, new, old) for new, old in pairs]

    # From here on, steps are in the order in which they were read.
    if layer.go_backwards:
        mask, counts = mask[:, ::-1], counts[:, ::-1]
    seen = tf.cumsum(counts, 1)
    shown = (mask if layer.zero_output_for_mask else seen > 0)[:, :, None]
    last = tf.where(shown[:, -1], states[0], tf.zeros_like(states[0]))
    if not layer.return_sequences:
        return last, last[:, None], states
    padding = (steps - lengths)[:, None] if layer.go_backwards else 0
    latest = tf.gather(outputs, tf.maximum(padding + seen - 1, 0), batch_dims=1)
    latest.set_shape([*x.shape[:2], layer.cell.units])
    return last, tf.where(shown, latest, tf.zeros_like(latest)), states


@functools.cache
def allow_any_mask() -> None:
    for kind in (keras.layers.LSTM, keras.layers.GRU):
        kind.inner_loop = _for_any_mask(kind.inner_loop)
    # Keras 3.16 turns this off, so that the next layer reads the padding. Keras 2 had it on.
    for kind in (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed):
        kind.supports_masking = property(lambda layer: True, lambda layer, value: None)
