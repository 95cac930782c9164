"""Batches of examples that several parts of a model compute, or that are chosen or sorted first.

Each example is a step of its own, which a queue takes when it lacks elements.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..ops import as_tensor_or_sparse
from .fed_queues import (
    FIFOQueue,
    PaddingFIFOQueue,
    QueueRunner,
    RandomShuffleQueue,
    add_queue_runner,
)
from .queue_contents import Element


class _Packing:
    """Turns a list or a dict of tensors, dense or sparse, into what a queue can hold, and back."""

    def __init__(self, tensors: Any, many: bool = False) -> None:
        self._keys = sorted(tensors) if isinstance(tensors, Mapping) else None
        self._many, self._like = many, self._listed(tensors)

    def _listed(self, tensors: Any) -> list[Any]:
        listed = tensors if self._keys is None else [tensors[key] for key in self._keys]
        return list(map(as_tensor_or_sparse, listed))

    def packed(self, tensors: Any) -> list[tf.Tensor]:
        serialize = tf.io.serialize_many_sparse if self._many else tf.io.serialize_sparse
        return [serialize(x) if _is_sparse(x) else x for x in self._listed(tensors)]

    def shapes(self, packed: Sequence[Sequence[tf.Tensor]], given: Any) -> list[tf.TensorShape]:
        found = [tf.TensorShape(None)] * len(self._like)
        for each in packed:
            found = [x.merge_with(y.shape[self._many :]) for x, y in zip(found, each, strict=True)]
        pairs = zip(self._like, found if given is None else given, strict=True)
        return [tf.TensorShape([3] if _is_sparse(like) else shape) for like, shape in pairs]

    def unpacked(self, batches: Sequence[tf.Tensor]) -> Any:
        parts = [
            tf.io.deserialize_many_sparse(x, like.dtype) if _is_sparse(like) else x
            for x, like in zip(batches, self._like, strict=True)
        ]
        return parts if self._keys is None else dict(zip(self._keys, parts, strict=True))


def _is_sparse(tensor: Any) -> bool:
    return isinstance(tensor, tf.SparseTensor)


def _fill(queue: FIFOQueue, examples: Sequence[Sequence[tf.Tensor]], many: bool, keep: Any) -> None:
    def update(tensors: Sequence[tf.Tensor]) -> tf.Operation:
        if keep is True:
            return queue.enqueue_many(tensors) if many else queue.enqueue(tensors)
        rows = [x if many else x[None] for x in tensors]
        kept = tf.where(tf.broadcast_to(keep, tf.shape(rows[0])[:1]))[:, 0]
        return queue.enqueue_many([tf.gather(x, kept) for x in rows])

    add_queue_runner(QueueRunner(queue, map(update, examples)))


def batched_in_turn(
    tensors_list: Sequence[Any],
    batch_size: Any,
    *,
    keep_input: Any = True,
    shuffle_buffer: int | None = None,
    seed: Any = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
) -> Any:
    """As `batched`, with an example from each item of `tensors_list` in turn."""
    packing = _Packing(tensors_list[0], enqueue_many)
    examples = list(map(packing.packed, tensors_list))
    form = [x.dtype for x in examples[0]], packing.shapes(examples, shapes)
    if shuffle_buffer is None:
        queue = (PaddingFIFOQueue if dynamic_pad else FIFOQueue)(1, *form)
    else:
        queue = RandomShuffleQueue(-1, shuffle_buffer, *form, seed=seed)
    _fill(queue, examples, enqueue_many, keep_input)
    batches = (queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many)(batch_size)
    parts = packing.unpacked(tf.nest.flatten(batches))
    return parts[0] if isinstance(parts, list) and len(parts) == 1 else parts


def bucketed(
    tensors: Any,
    which_bucket: Any,
    batch_size: Any,
    *,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
) -> tuple[tf.Tensor, Any]:
    """The next batch of examples that share a bucket, after its number.

    `batch_size` may be a list, with a size for each bucket.
    """
    packing = _Packing(tensors)
    example = [tf.convert_to_tensor(which_bucket, tf.int32), *packing.packed(tensors)]
    types = [x.dtype for x in example]
    shapes = [tf.TensorShape([]), *packing.shapes([example[1:]], shapes)]
    examples = (PaddingFIFOQueue if dynamic_pad else FIFOQueue)(1, types, shapes)
    _fill(examples, [example], False, keep_input)
    sizes = [tf.get_static_value(tf.convert_to_tensor(x)) for x in tf.nest.flatten(batch_size)]
    if any(size is None for size in sizes):
        raise ValueError("The batch size of a bucket must be known when the model is made.")
    is_one = not isinstance(batch_size, list | tuple)
    rows = tf.TensorShape([int(sizes[0]) if is_one and not allow_smaller_final_batch else None])
    batches = PaddingFIFOQueue(1, types, [shapes[0], *map(rows.concatenate, shapes[1:])])
    batches.filled_from = examples.filled_from
    buckets: dict[int, list[Element]] = {}

    def pass_on(number: int) -> None:
        numbers, *parts = examples.batch_of(buckets.pop(number))
        batches.contents.put([[numbers[0, ...], *parts]])

    def sort_one() -> None:
        if taken := examples.contents.take(1):
            number = int(taken[0][0])
            buckets.setdefault(number, []).extend(taken)
            if len(buckets[number]) == sizes[0 if is_one else number]:
                pass_on(number)
        elif buckets and allow_smaller_final_batch:
            pass_on(min(buckets))
        else:
            raise tf.errors.OutOfRangeError(None, None, "End of sequence")

    batches.contents.fillers.append(sort_one)
    number, *parts = batches.dequeue()
    found = packing.unpacked(parts)
    return number, found[0] if isinstance(found, list) and len(found) == 1 else found


def bucketed_by_length(
    input_length: Any,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Sequence[int],
    *,
    shapes: Any = None,
    **options: Any,
) -> tuple[tf.Tensor, Any]:
    """The next batch of examples of similar lengths, after those. It has `bucketed`'s options."""
    length = tf.convert_to_tensor(input_length, tf.int32)
    number = tf.reduce_sum(tf.cast(tf.constant(bucket_boundaries, tf.int32) <= length, tf.int32))
    keys = sorted(tensors) if isinstance(tensors, Mapping) else None
    example = [length, *(tensors if keys is None else [tensors[key] for key in keys])]
    shapes = None if shapes is None else [[], *shapes]
    _, (lengths, *parts) = bucketed(example, number, batch_size, shapes=shapes, **options)
    return lengths, parts if keys is None else dict(zip(keys, parts, strict=True))


def prefetched(tensors: Any, dynamic_pad: bool = False) -> FIFOQueue:
    """A queue that computes `tensors`, a list or a dict, anew for each element."""
    names = sorted(tensors) if isinstance(tensors, Mapping) else None
    listed = list(tensors) if names is None else [tensors[name] for name in names]
    kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
    queue = kind(1, [x.dtype for x in listed], [x.shape for x in listed], names)
    _fill(queue, [listed], False, True)
    return queue
