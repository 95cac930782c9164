"""Groups ready-made batches, one for each replica, and tells whether they are a worker's own."""

import hashlib
import itertools
from typing import Any

import tensorflow as tf

from .._core import cluster
from .._private.protos import graph_pb2
from . import augmentation, checksums
from .batches import ReplicaBatches, ShardBatches
from .read_ahead import resumed

_IGNORE_PYTHON_STATE = 1
_BATCHES_TO_COMPARE = 3


def replica_batches(dataset: tf.data.Dataset, strategy: tf.distribute.Strategy) -> tf.data.Dataset:
    """Give each replica the next whole batch, for input whose batch size cannot be multiplied."""
    count = strategy.num_replicas_in_sync
    if count == 1:
        return dataset
    return augmentation.made_from(dataset, _grouped(dataset, count, ReplicaBatches))


def sharded(
    dataset: tf.data.Dataset, strategy: tf.distribute.Strategy, generator_shards: bool = True
) -> tf.data.Dataset:
    """Mark per-replica batches that are this worker's own. Training ends with the longest shard.

    If all workers turn out to have the same input, this is `replica_batches`. Where random numbers
    hide whether they do, a Python generator counts as a shard unless `generator_shards` is False.
    """
    if cluster.worker_count(strategy) > 1:
        are_own, dataset = _are_own(dataset, strategy, generator_shards)
        if are_own:
            return _grouped(dataset, len(strategy.extended.worker_devices), ShardBatches)
    return replica_batches(dataset, strategy)


def consecutive(dataset: tf.data.Dataset, count: int) -> tf.data.Dataset:
    """Each `count` elements as one, for as long as there are so many."""
    if count == 1:
        return dataset
    groups = _grouped(dataset, count, ReplicaBatches)
    return groups.filter(lambda group: group.filled == count).map(lambda group: group.parts)


def _grouped(dataset: tf.data.Dataset, count: int, kind: type[ReplicaBatches]) -> tf.data.Dataset:
    if count == 1:
        return dataset.map(lambda *batch: kind((batch if len(batch) > 1 else batch[0],), 1))

    def group(_: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        padded = window.concatenate(window.take(1).repeat(count))
        parts = tuple(padded.skip(index).take(1).get_single_element() for index in range(count))
        return tf.data.Dataset.from_tensors(kind(parts, window.reduce(0, lambda n, _: n + 1)))

    return dataset.group_by_window(lambda *_: tf.constant(0, tf.int64), group, window_size=count)


def _are_own(
    dataset: tf.data.Dataset, strategy: tf.distribute.Strategy, generator_shards: bool
) -> tuple[bool, tf.data.Dataset]:
    """Whether the workers have different batches, and the dataset to read on from.

    A pipeline's numbers mostly tell, such as the index of a shard. File names and Python code do
    not, so the first batches are then compared. All workers must call this.
    """
    numbers, texts, ops = _made_of(dataset)
    of_workers = zip(*cluster.exchange(strategy, [numbers, texts]), strict=True)
    numbers_differ, texts_differ = (len(set(digests)) > 1 for digests in of_workers)
    if numbers_differ or not (texts_differ or any("PyFunc" in op for op in ops)):
        return numbers_differ, dataset
    iterator, freedoms = iter(dataset), augmentation.freedoms(dataset)
    first = list(itertools.islice(iterator, _BATCHES_TO_COMPARE))
    own = [checksums.of_tensors(checksums.named_leaves(batch), freedoms) for batch in first]
    sums = cluster.exchange(strategy, own)
    differ = len(set(map(len, sums))) > 1 or any(map(checksums.differing, zip(*sums, strict=True)))
    if not any(each.tells_rows_apart for batch in own for each in batch.values()):
        differ |= texts_differ or (generator_shards and "GeneratorDataset" in ops)
    return differ, resumed(dataset, first, iterator)


def _made_of(dataset: tf.data.Dataset) -> tuple[str, str, set[str]]:
    """Digests of a pipeline's numbers and of its texts, and the types of its ops."""
    graph = graph_pb2.GraphDef.FromString(
        tf.raw_ops.DatasetToGraphV2(
            input_dataset=tf.data.experimental.to_variant(dataset),
            external_state_policy=_IGNORE_PYTHON_STATE,
        ).numpy()
    )
    in_functions = [node for function in graph.library.function for node in function.node_def]
    # The other constants fill lookup tables, in an order that differs between processes.
    arguments = {name for node in graph.node if "Dataset" in node.op for name in node.input}
    nodes = [*(node for node in graph.node if node.name in arguments), *in_functions]
    values = [node.attr["value"].tensor for node in nodes if node.op == "Const"]
    numbers = _digest([x for x in values if x.dtype not in (tf.resource, tf.string)])
    texts = _digest([x for x in values if x.dtype == tf.string])
    return numbers, texts, {node.op for node in in_functions}


def _digest(tensors: list[Any]) -> str:
    each = sorted(hashlib.sha256(x.SerializeToString()).digest() for x in tensors)
    return hashlib.sha256(b"".join(each)).hexdigest()
