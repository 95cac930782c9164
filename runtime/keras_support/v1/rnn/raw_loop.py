"""A recurrent loop whose inputs and end the caller computes as it goes."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ..scopes import name_scope, variable_scope

_map = tf.nest.map_structure


def looped(goes_on: Callable[..., Any], body: Callable[..., Any], first: Any, *options: Any) -> Any:
    """`tf.while_loop` over a tuple of nests, whose tensors keep the shapes that they start with."""

    def each_time(*flat: Any) -> list[Any]:
        with name_scope("while"):  # It is part of the name of a Keras layer's weights.
            new = body(*tf.nest.pack_sequence_as(first, flat))
        return [
            tf.ensure_shape(x, old.shape) if isinstance(old, tf.Tensor) else x
            for x, old in zip(tf.nest.flatten(new), flat, strict=True)
        ]

    last = tf.while_loop(
        lambda *flat: goes_on(*tf.nest.pack_sequence_as(first, flat)),
        each_time,
        [
            x if isinstance(x, tf.TensorArray | tf.SparseTensor) else tf.convert_to_tensor(x)
            for x in tf.nest.flatten(first)
        ],
        None,
        options[0] or 32,
        swap_memory=options[1],
    )
    return tf.nest.pack_sequence_as(first, last)


def unless_finished(finished: tf.Tensor, new: Any, old: Any = None) -> Any:
    """The nest `new`, with zeros or the rows of `old` for the sequences that are finished."""

    def choose(x: Any, kept: Any = None) -> Any:
        if isinstance(x, tf.TensorArray) or (x := tf.convert_to_tensor(x)).shape.rank == 0:
            return x
        kept = tf.zeros_like(x) if kept is None else kept
        rank = kept.shape.rank if x.shape.rank is None else x.shape.rank
        rows = finished[(..., *[None] * (rank - (finished.shape.rank or 1)))]
        return tf.ensure_shape(tf.where(rows, kept, x), x.shape)

    if old is None:
        return _map(choose, new)
    return tf.nest.pack_sequence_as(old, list(map(choose, *map(tf.nest.flatten, (new, old)))))


def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """What `loop_fn` emits, in `tf.TensorArray`s, the cell's last state, and the loop's.

    `loop_fn(time, output, state, loop_state)` returns which sequences are finished, the next
    input, the next state, what to emit, and its own state. Its first call has only the time.
    """
    with variable_scope(scope or "rnn"):
        start = tf.constant(0)
        finished, inputs, state, example, first_notes = loop_fn(start, None, None, None)
        state = _map(tf.convert_to_tensor, state)
        if example is None:
            example, dtype = cell.output_size, tf.nest.flatten(state)[0].dtype
            arrays = [tf.TensorArray(dtype, 0, True) for _ in tf.nest.flatten(example)]
        else:
            arrays = [tf.TensorArray(x.dtype, 0, True) for x in tf.nest.flatten(example)]

        def body(time: Any, finished: Any, inputs: Any, arrays: Any, old: Any, notes: Any) -> Any:
            ended, inputs, new, emitted, noted = loop_fn(time + 1, *cell(inputs, old), notes)
            parts = tf.nest.flatten(unless_finished(finished, emitted))
            arrays = [array.write(time, x) for array, x in zip(arrays, parts, strict=True)]
            new = unless_finished(finished, new, old)
            return (
                time + 1,
                finished | ended,
                inputs,
                arrays,
                new,
                notes if noted is None else noted,
            )

        *_, arrays, state, notes = looped(
            lambda _, finished, *rest: ~tf.reduce_all(finished),
            body,
            (start, finished, inputs, arrays, state, start if first_notes is None else first_notes),
            parallel_iterations,
            swap_memory,
        )
    return tf.nest.pack_sequence_as(example, arrays), state, None if first_notes is None else notes
