"""Input of which each worker has a shard: whether it really has, and how it ends."""

import base64
import hashlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from .._core import cluster, variables
from .._private.protos import graph_pb2
from . import augmentation, checksums

_IGNORE_PYTHON_STATE = 1
_BATCHES_TO_COMPARE = 3


def are_own(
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
    return differ, _resumed(dataset, itertools.chain(first, iterator))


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


def _resumed(dataset: tf.data.Dataset, begun: Iterator[Any]) -> tf.data.Dataset:
    """Its first pass is `begun`, since a generator may not give its first batches twice."""
    passes, spec = itertools.chain([begun], itertools.repeat(dataset)), dataset.element_spec

    def tensors() -> Iterator[tuple[Any, ...]]:
        return (tuple(augmentation.leaves(batch)) for batch in next(passes))

    def batch(*parts: Any) -> Any:
        given = iter(parts)
        flat = [next(given) if augmentation.leaves(x) else None for x in tf.nest.flatten(spec)]
        return tf.nest.pack_sequence_as(spec, flat)

    flat = tf.data.Dataset.from_generator(tensors, output_signature=(*augmentation.leaves(spec),))
    resumed = flat.map(tf.autograph.experimental.do_not_convert(batch)).prefetch(1)
    return augmentation.made_from(dataset, resumed)


class ShardReader:
    """Gives a step this worker's `ShardBatches`, and after them one that counts for nothing.

    That one holds real examples, since made-up ones could give NaN. All workers must make this.
    """

    def __init__(self, groups: tf.data.Dataset, strategy: tf.distribute.Strategy) -> None:
        self._strategy, self._iterator = strategy, iter(groups)
        self._first = self._iterator.get_next_as_optional()
        self._begun = variables.outside_step(lambda: tf.Variable(0, False, dtype=tf.int64))
        have = cluster.exchange(strategy, bool(self._first.has_value()))
        spare = self._first.get_value() if self._first.has_value() else None
        if any(have) and not all(have):
            spare = lent(spare, groups.element_spec, have.index(True), strategy)
        self._spare = spare and spare._replace(filled=tf.constant(0))

    def next(self) -> tuple[tf.Tensor, Callable[[], Any]]:
        """Whether any worker has a batch left, and a function that gives this one's."""
        begun = self._begun.assign_add(1) > 1
        group = tf.cond(begun, self._iterator.get_next_as_optional, lambda: self._first)
        left = self._strategy.run(lambda: tf.cast(group.has_value(), tf.float32))
        more = self._strategy.reduce("SUM", left, axis=None) > 0
        if self._spare is None:  # No worker has any.
            return more, group.get_value
        return more, lambda: tf.cond(group.has_value(), group.get_value, lambda: self._spare)


def lent(own: Any, spec: Any, lender: int, strategy: tf.distribute.Strategy) -> Any:
    """The element that one worker has, on all of them. None if it has none."""
    lends = cluster.worker_index(strategy) == lender and own is not None
    parts = [x for x in tf.nest.flatten(own, expand_composites=True) if lends and x is not None]
    texts = [base64.b64encode(tf.io.serialize_tensor(x).numpy()).decode() for x in parts]
    if not (texts := cluster.exchange(strategy, texts)[lender]):
        return None
    given = map(base64.b64decode, texts)
    parts = [
        tf.io.parse_tensor(next(given), x.dtype) if augmentation.leaves(x) else None
        for x in tf.nest.flatten(spec, expand_composites=True)
    ]
    return tf.nest.pack_sequence_as(spec, parts, expand_composites=True)
