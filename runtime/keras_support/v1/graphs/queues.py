"""TF1's input producers, readers and batching for a `FedModel`, as `tf.data` pipelines."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..._distribute.copying import Copier
from ..._distribute.step_trace import components
from ..ops import as_tensor_or_sparse
from . import pruning
from .fed_queues import FIFOQueue
from .iterators import Batches
from .joined_batches import batched_in_turn
from .trace import current_trace


def _repeated(dataset: tf.data.Dataset, epochs: Any, shuffle: bool, seed: Any) -> tf.data.Dataset:
    if shuffle:
        dataset = dataset.shuffle(dataset.cardinality(), seed)
    return dataset.repeat(epochs)


def produce_slices(
    tensor_list: Any, num_epochs: Any = None, shuffle: bool = True, seed: Any = None
) -> list[tf.Tensor]:
    """One row of each tensor at a time."""
    rows = tf.data.Dataset.from_tensor_slices(tuple(map(tf.convert_to_tensor, tensor_list)))
    return list(Batches(_repeated(rows, num_epochs, shuffle, seed)).get_next())


def produce_files(
    string_tensor: Any, num_epochs: Any = None, shuffle: bool = True, seed: Any = None
) -> tf.data.Dataset:
    """The names for a `RecordReader` to read."""
    names = tf.data.Dataset.from_tensor_slices(tf.convert_to_tensor(string_tensor))
    return _repeated(names, num_epochs, shuffle, seed)


def produce_range(
    limit: Any, num_epochs: Any = None, shuffle: bool = True, seed: Any = None
) -> tf.data.Dataset:
    """The numbers below `limit`."""
    return produce_files(tf.range(limit), num_epochs, shuffle, seed)


def next_of(produced: tf.data.Dataset, name: str | None = None) -> Any:
    """One element of what `produce_files` or `produce_range` gave, for each step."""
    return Batches(produced).get_next()


class RecordReader:
    """Reads one record at a time, with a key that starts with its file's name."""

    def __init__(self, records: Callable[[tf.Tensor], tf.data.Dataset], *settings: Any) -> None:
        self.records, self._settings = records, settings

    def read(self, queue: Any, name: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        """Readers of the same kind share the files of a queue, so each record is read once."""
        shared = vars(queue).setdefault("keras_support_readers", {})
        if (kind := (current_trace(), *self._settings)) not in shared:
            is_fed = isinstance(queue, FIFOQueue)
            shared[kind] = self._of_fed(queue) if is_fed else self._of_produced(queue)
        key, value = shared[kind]()
        return key, value

    def _of_produced(self, files: tf.data.Dataset) -> Callable[[], Any]:
        return Batches(files.flat_map(self.records)).get_next

    def _of_fed(self, files: FIFOQueue) -> Callable[[], Any]:
        records = FIFOQueue(1, [tf.string] * 2, [[], []])
        rest: Iterator[Any] = iter(())

        def read_one() -> None:
            nonlocal rest
            while (record := next(rest, None)) is None:
                if (taken := files.contents.take(1)) is None:
                    raise tf.errors.OutOfRangeError(None, None, "End of sequence")
                rest = iter(self.records(tf.constant(taken[0][0].item())))
            records.contents.put([[np.array(part.numpy(), object) for part in record]])

        records.contents.fillers.append(read_one)
        return records.dequeue


def _numbered(path: tf.Tensor, records: tf.data.Dataset, first: int = 0) -> tf.data.Dataset:
    def keyed(number: tf.Tensor, record: tf.Tensor) -> Any:
        return tf.strings.join([path, ":", tf.as_string(number)]), record

    return records.enumerate(first).map(keyed)


def line_reader(skip_header_lines: int | None = None) -> RecordReader:
    """Reads text files, one line at a time."""
    skipped = skip_header_lines or 0
    return RecordReader(
        lambda x: _numbered(x, tf.data.TextLineDataset(x), 1).skip(skipped), "lines", skipped
    )


def example_reader() -> RecordReader:
    """Reads TFRecord files, one record at a time."""
    return RecordReader(lambda path: _numbered(path, tf.data.TFRecordDataset(path)), "examples")


def file_reader() -> RecordReader:
    """Reads one whole file at a time."""
    return RecordReader(lambda x: tf.data.Dataset.from_tensors((x, tf.io.read_file(x))), "files")


def fixed_length_reader(
    record_bytes: int, header_bytes: int | None = None, footer_bytes: int | None = None
) -> RecordReader:
    """Reads `record_bytes` at a time."""
    sizes = record_bytes, header_bytes, footer_bytes
    return RecordReader(lambda x: _numbered(x, tf.data.FixedLengthRecordDataset(x, *sizes)), sizes)


def batched(
    tensors: Any,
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
    """Batches of `tensors`, a list or a dict, which are computed anew for each example."""
    keys = sorted(tensors) if isinstance(tensors, dict) else range(len(tensors))
    listed = [as_tensor_or_sparse(tensors[key]) for key in keys]
    if keep_input is not True or not _is_dataset(listed, batch_size):
        return batched_in_turn(
            [dict(zip(keys, listed, strict=True)) if isinstance(tensors, dict) else listed],
            batch_size,
            keep_input=keep_input,
            shuffle_buffer=shuffle_buffer,
            seed=seed,
            enqueue_many=enqueue_many,
            shapes=shapes,
            dynamic_pad=dynamic_pad,
            allow_smaller_final_batch=allow_smaller_final_batch,
        )
    examples = _examples(listed)
    examples = examples.unbatch() if enqueue_many else examples
    if shapes is not None:
        examples = examples.map(lambda *parts: tuple(map(tf.ensure_shape, parts, shapes)))
    if shuffle_buffer is not None:
        examples = examples.shuffle(max(shuffle_buffer, 1), seed)
    batch = examples.padded_batch if dynamic_pad else examples.batch
    dataset = batch(tf.cast(batch_size, tf.int64), drop_remainder=not allow_smaller_final_batch)
    parts = Batches(dataset.prefetch(1)).get_next()
    if isinstance(tensors, dict):
        return dict(zip(keys, parts, strict=True))
    return parts[0] if len(parts) == 1 else list(parts)


def _is_dataset(tensors: list[Any], batch_size: Any) -> bool:
    """Not if a queue is read, or a dataset more than once, or if each step is fed its size."""
    trace = current_trace()
    ops = pruning.needed_ops(trace, components(tensors), ())
    read = [getattr(x, "batches", None) for x in {trace.sources.get(op) for op in ops} - {None}]
    sizing = pruning.needed_ops(trace, filter(tf.is_symbolic_tensor, [batch_size]), ())
    captures = trace.captures()
    fed = (x for x in sizing if x.type.startswith("Placeholder"))
    is_fed = any(op.outputs[0].name not in captures for op in fed)
    return None not in read and len(set(read)) == len(read) and not is_fed


def _examples(tensors: list[Any]) -> tf.data.Dataset:
    """The dataset behind `tensors`, with the ops that lead to them mapped over it."""
    trace = current_trace()
    ops = pruning.needed_ops(trace, components(tensors), ())
    readers: list[Any] = list(dict.fromkeys(trace.sources[op] for op in ops if op in trace.sources))
    names = [tensor.name for reader in readers for tensor in reader.tensors]

    def example(*elements: Any) -> tuple[Any, ...]:
        copier = Copier(trace, dict(zip(names, components(elements), strict=False)), None, 0)
        copier.copy_all(op for op in ops if op not in trace.sources)
        return tuple(tf.nest.map_structure(copier.whole, tensors, expand_composites=True))

    endless = tf.data.Dataset.from_tensors(0).repeat()
    return tf.data.Dataset.zip((*(each.batches.dataset for each in readers), endless)).map(example)
