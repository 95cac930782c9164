"""The models of TF1's first sequence-to-sequence library. They take a list of time steps."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..embeddings import embedding_lookup
from ..legacy_seq2seq import rnn_decoder
from ..rnn.cells import linear
from ..rnn.embedding_wrapper import EmbeddingWrapper
from ..rnn.loops import static_rnn
from ..rnn.wrappers import OutputProjectionWrapper
from ..scope_state import current_scope
from ..scopes import name_scope, variable_scope
from ..sequence_losses import stepwise_loss, stepwise_loss_by_example
from ..variable_sharing import get_weight

Steps = Sequence[Any]
Feeder = Callable[[Any, int], Any]


def feeding_argmax(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Feeder:
    """A `loop_function` that reads the embedding of the likeliest id of the output before."""

    def feed(output: Any, _: int) -> tf.Tensor:
        if output_projection is not None:
            output = tf.nn.bias_add(tf.matmul(output, output_projection[0]), output_projection[1])
        vectors = embedding_lookup(embedding, tf.argmax(output, 1))
        return vectors if update_embedding else tf.stop_gradient(vectors)

    return feed


def _either_way(feed_previous: Any, decode: Callable[[bool, bool], Any]) -> Any:
    """`decode(feeds, trains_fed_rows)`. A choice that is a tensor builds both decoders."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous, True)

    def branch(feeds: bool) -> Any:
        with variable_scope(current_scope(), reuse=not feeds):
            return decode(feeds, False)

    return tf.cond(tf.convert_to_tensor(feed_previous), lambda: branch(True), lambda: branch(False))


def _embedded(ids: Steps, shape: list[int], feeds: bool, *feeding: Any) -> tuple[Steps, Any]:
    table = get_weight("embedding", shape)
    vectors = [embedding_lookup(table, x) for x in ids]
    return vectors, feeding_argmax(table, *feeding) if feeds else None


def _encoded(cell: Any, ids: Steps, symbols: int, size: int) -> Any:
    return static_rnn(EmbeddingWrapper(cell, symbols, size), ids, dtype=current_scope().dtype)


def basic_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> Any:
    """The decoder starts from the last state of an encoder, which is a copy of `cell`."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)[1]
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    loop_function: Feeder | None = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> Any:
    """As `basic_rnn_seq2seq`, with the same weights for the encoder and the decoder."""
    scope = scope or "tied_rnn_seq2seq"
    with variable_scope("combined_tied_rnn_seq2seq") as both:
        state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)[1]
        both.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def embedding_rnn_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Any:
    """Decodes ids. With `feed_previous`, only the first is read, and then its own likeliest."""
    feeding = feed_previous, output_projection, update_embedding_for_previous
    with variable_scope(scope or "embedding_rnn_decoder"):
        inputs, feed = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return rnn_decoder(inputs, initial_state, cell, feed)


def embedding_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    """From ids to logits, or with an `output_projection` to what that makes logits of."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encoded(
            copy.deepcopy(cell), encoder_inputs, num_encoder_symbols, embedding_size
        )
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        given = decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        return _either_way(feed_previous, lambda *how: embedding_rnn_decoder(*given, *how))


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    """As `embedding_rnn_seq2seq`, with one table and one cell for the encoder and the decoder."""
    with variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = get_weight("embedding", [num_symbols, embedding_size])
        sources = [embedding_lookup(table, ids) for ids in encoder_inputs]
        targets = [embedding_lookup(table, ids) for ids in decoder_inputs]
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)

        def decode(feeds: bool, trains: bool) -> Any:
            feed = feeding_argmax(table, output_projection, trains) if feeds else None
            return tied_rnn_seq2seq(sources, targets, cell, feed, opened.dtype)

        return _either_way(feed_previous, decode)


def _attending(memory: tf.Tensor, heads: int) -> Callable[[Any], list[tf.Tensor]]:
    """A function from a cell's state to what each head reads of the memory."""
    size, keys, directions = memory.shape[2], [], []
    for head in range(heads):
        kernel = get_weight(f"AttnW_{head}", [1, 1, size, size])
        keys.append(tf.squeeze(tf.nn.conv2d(memory[:, :, None], kernel, 1, "SAME"), 2))
        directions.append(get_weight(f"AttnV_{head}", [size]))

    def read(head: int, state: Any) -> tf.Tensor:
        with variable_scope(f"Attention_{head}"):
            query = tf.cast(linear(state, size, True), memory.dtype)
        scores = tf.reduce_sum(directions[head] * tf.tanh(keys[head] + query[:, None]), 2)
        shares = tf.cast(tf.nn.softmax(tf.cast(scores, tf.float32)), memory.dtype)
        return tf.reduce_sum(shares[:, :, None] * memory, 1)

    return lambda state: [read(head, state) for head in range(heads)]


def attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: tf.Tensor,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Feeder | None = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    """Each input and each output is joined with what the state attends to, and projected."""
    outputs: list[tf.Tensor] = []
    with variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        attend, state = _attending(attention_states, num_heads), initial_state
        shape = [tf.shape(decoder_inputs[0])[0], attention_states.shape[2]]
        read = attend(state) if initial_state_attention else [tf.zeros(shape)] * num_heads
        for time, now in enumerate(decoder_inputs):
            if time:
                opened.reuse_variables()
            if time and loop_function is not None:
                with variable_scope("loop_function"):
                    now = loop_function(outputs[-1], time)
            joined = [tf.cast(x, opened.dtype) for x in (now, *read)]
            output, state = cell(linear(joined, now.shape[1], True), state)
            with variable_scope(opened, reuse=initial_state_attention, auxiliary_name_scope=False):
                read = attend(state)
            with variable_scope("AttnOutputProjection"):
                joined = [tf.cast(output, opened.dtype), *read]
                outputs.append(linear(joined, output_size or cell.output_size, True))
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: tf.Tensor,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    """`attention_decoder` for ids, which it reads as `embedding_rnn_decoder` does."""
    feeding = feed_previous, output_projection, update_embedding_for_previous
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        inputs, feed = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return attention_decoder(
            *(inputs, initial_state, attention_states, cell, output_size, num_heads, feed),
            initial_state_attention=initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    """As `embedding_rnn_seq2seq`, with a decoder that attends to the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        encoder = copy.deepcopy(cell)
        outputs, state = _encoded(encoder, encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        given = decoder_inputs, state, tf.stack(outputs, 1), cell, num_decoder_symbols

        def decode(feeds: bool, trains: bool) -> Any:
            return embedding_attention_decoder(
                *(*given, embedding_size, num_heads, None, output_projection, feeds, trains),
                initial_state_attention=initial_state_attention,
            )

        return _either_way(feed_previous, decode)


def one2many_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs_dict: Mapping[Any, Steps],
    enc_cell: Any,
    dec_cells_dict: Mapping[Any, Any],
    num_encoder_symbols: int,
    num_decoder_symbols_dict: Mapping[Any, int],
    embedding_size: int,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """The logits and the last states of several decoders, which start from one encoder."""

    def decoded(name: Any) -> Any:
        symbols = num_decoder_symbols_dict[name]
        cell = OutputProjectionWrapper(dec_cells_dict[name], symbols)
        given = decoder_inputs_dict[name], state, cell, symbols, embedding_size, None
        with variable_scope(f"one2many_decoder_{name}"):
            return _either_way(feed_previous, lambda feeds, _: embedding_rnn_decoder(*given, feeds))

    with variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype):
        state = _encoded(enc_cell, encoder_inputs, num_encoder_symbols, embedding_size)[1]
        found = {name: decoded(name) for name in decoder_inputs_dict}
    return {name: x[0] for name, x in found.items()}, {name: x[1] for name, x in found.items()}


def model_with_buckets(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    targets: Steps,
    weights: Steps,
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Steps, Steps], Any],
    softmax_loss_function: Callable[..., tf.Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[tf.Tensor]]:
    """The outputs and the loss of `seq2seq` for each pair of lengths, all with the same weights."""
    longest = buckets[-1]
    if len(encoder_inputs) < longest[0] or min(len(targets), len(weights)) < longest[1]:
        raise ValueError(f"The inputs, targets and weights must fill the last bucket, {longest}.")
    outputs: list[Any] = []
    losses, loss = [], stepwise_loss_by_example if per_example_loss else stepwise_loss
    with name_scope(name, "model_with_buckets"):
        for source, target in buckets:
            with variable_scope(current_scope(), reuse=bool(outputs)):
                outputs.append(seq2seq(encoder_inputs[:source], decoder_inputs[:target])[0])
                given = outputs[-1], targets[:target], weights[:target]
                losses.append(loss(*given, softmax_loss_function=softmax_loss_function))
    return outputs, losses
