"""The order in which TF1's `top_k` left its results on a CPU, when it was not asked to sort them.

That is the order of a binary heap with the worst kept item on top. TensorFlow now leaves another.
Items are their ranks here: 0 is the best, and none tie.
"""

from typing import Any

import tensorflow as tf

from .._distribute.layouts import Rows
from .._distribute.row_blocks import by_example

Heap = list[tf.Tensor]  # Each place holds its item of all rows.
_MOST_KEPT, _LONGEST_ROW = 32, 2048  # The heap takes some ops for each place and each item.


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> Any:
    """Like `tf.math.top_k`. Unsorted results have TF1's order on a CPU, for up to 32 of 2,048."""
    input, count = tf.convert_to_tensor(input), tf.get_static_value(k)
    is_small = count is not None and 1 < count <= _MOST_KEPT
    is_short = input.shape.rank and (input.shape[-1] or 0) <= _LONGEST_ROW
    if sorted or not (is_small and is_short) or tf.config.get_visible_devices("GPU"):
        return tf.math.top_k(input, k, sorted, name=name)

    def best_of(rows: tf.Tensor) -> Any:
        best = tf.math.top_k(rows, int(count))
        order = _kept_ranks(rows[..., :_LONGEST_ROW], int(count))
        return best._make(
            tf.gather(x, order, axis=-1, batch_dims=rows.shape.rank - 1) for x in best
        )

    axes = [0 if input.shape.rank > 1 else None]
    best = by_example(best_of, input, axes=axes, results=(Rows(), Rows()))
    return best._make(tf.identity_n(list(best), name)) if name else best


def _kept_ranks(rows: tf.Tensor, k: int) -> tf.Tensor:
    """For each row along the last axis, the numbers below `k` in the order of its heap."""
    length = tf.shape(rows)[-1]
    ranks = tf.argsort(tf.math.top_k(rows, length).indices)
    last = rows.shape.rank - 1
    columns = tf.transpose(ranks, [last, *range(last)])
    heap = [columns[tf.minimum(place, length - 1)] for place in range(k + 1)]
    for place in reversed(range(k + 1)):
        _sink(heap, place)

    def offer(place: tf.Tensor, heap: Heap) -> tuple[tf.Tensor, Heap]:
        return place + 1, _with_top(heap, tf.minimum(columns[place], heap[0]))

    start = (tf.constant(k + 1), _with_top(heap[:-1], heap[-1]))
    _, heap = tf.while_loop(lambda place, _: place < length, offer, start)
    # A whole row was sorted all the same.
    return tf.where(length > k, tf.stack(heap, -1), tf.range(k))


def _with_top(heap: Heap, item: tf.Tensor) -> Heap:
    heap = [item, *heap[1:]]
    _sink(heap, 0)
    return heap


def _sink(heap: Heap, place: int) -> None:
    """Each row takes its own way down, so both ways are gone. The other is in order already."""
    below = [each for each in (2 * place + 1, 2 * place + 2) if each < len(heap)]
    item = heap[place]
    for each in below:
        heap[place] = tf.maximum(heap[place], heap[each])
    for each in below:
        heap[each] = tf.where(tf.equal(heap[each], heap[place]), item, heap[each])
        _sink(heap, each)
