"""Describes a set of record files, and gives a `FedModel` their examples one at a time."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from ..graphs.iterators import Batches
from ..graphs.queues import produce_files
from ..internal_ops import data_files


class Dataset:
    """The files, the function that makes their reader, the decoder, and any other facts."""

    def __init__(
        self,
        data_sources: Any,
        reader: Any,
        decoder: Any,
        num_samples: Any,
        items_to_descriptions: Any,
        **facts: Any,
    ) -> None:
        self.data_sources, self.reader, self.decoder = data_sources, reader, decoder
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions
        vars(self).update(facts)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"The dataset was given no {name!r}.")


def parallel_read(
    data_sources: Any,
    reader_class: Any,
    num_epochs: Any = None,
    num_readers: int = 4,
    shuffle: bool = True,
    min_after_dequeue: int = 128,
    seed: Any = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The key and the bytes of the next record, from `num_readers` files in turn."""
    files = produce_files(data_files(data_sources), num_epochs, shuffle, seed)
    records = files.interleave(reader_class().records, num_readers)
    records = records.shuffle(min_after_dequeue + 1, seed) if shuffle else records
    key, record = Batches(records).get_next()
    return key, record


class DatasetDataProvider:
    """The decoded items of a dataset's next example, for `batched` to make batches of.

    Methods: get, list_items, num_samples
    """

    def __init__(
        self,
        dataset: Any,
        num_readers: int = 1,
        shuffle: bool = True,
        num_epochs: Any = None,
        common_queue_min: int = 128,
        record_key: str = "record_key",
        seed: Any = None,
    ) -> None:
        reading = num_epochs, num_readers, shuffle, common_queue_min, seed
        key, record = parallel_read(dataset.data_sources, dataset.reader, *reading)
        names = dataset.decoder.list_items()
        if record_key in names:
            raise ValueError(f"An item is named {record_key!r}. Choose another `record_key`.")
        items = zip(names, dataset.decoder.decode(record, names), strict=True)
        self._items, self._count = {**dict(items), record_key: key}, dataset.num_samples

    def get(self, items: Sequence[str]) -> list[Any]:
        if unknown := [name for name in items if name not in self._items]:
            raise ValueError(f"There is no item {unknown[0]!r}, only {list(self._items)}.")
        return [self._items[name] for name in items]

    def list_items(self) -> Any:
        return self._items.keys()

    def num_samples(self) -> Any:
        return self._count
