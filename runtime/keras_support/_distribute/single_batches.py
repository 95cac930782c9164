"""Turns the input for all replicas back into the batches that one process would take."""

from typing import Any

import tensorflow as tf

from .._core import cluster
from .._private import dataset_internals
from . import augmentation, read_ahead, shards
from .batches import ReplicaBatches, ShardBatches
from .step_inputs import examples_in, rows_of

_OUT_OF_SIGHT = (
    "This model needs batches of {0}, and a stage that follows the input's batching, such as scan "
    "or flat_map, may treat those of all replicas differently. Batch by {0}, and pass the dataset "
    "through keras_support.distribute.single_batches."
)


def single_batches(dataset: tf.data.Dataset, strategy: tf.distribute.Strategy) -> tf.data.Dataset:
    """Have each step take one of these batches, for a model that may hold their size as a number.

    The replicas divide that batch, and `whole_batch_size` multiplies nothing.
    """
    if strategy.num_replicas_in_sync > 1:
        dataset = dataset.with_options(tf.data.Options())
        dataset.keras_support_is_single = True
    return dataset


def is_marked(dataset: tf.data.Dataset) -> bool:
    return hasattr(dataset, "keras_support_is_single")


def one_at_a_time(dataset: tf.data.Dataset, size: int, strategy: Any) -> tf.data.Dataset:
    """The batches of `size` examples that `dataset` has in groups, or joined."""
    if not isinstance(dataset.element_spec, ReplicaBatches):
        source = augmentation.source_of(dataset)
        if (again := dataset_internals.batched_again(source, size)) is not None:
            return again
        if any(map(_batches, augmentation.pipeline(source))):
            raise ValueError(_OUT_OF_SIGHT.format(size))
        return _cut_up(dataset, size)
    own = dataset.flat_map(lambda x: read_ahead.listed(x.parts).take(tf.cast(x.filled, tf.int64)))
    if not isinstance(dataset.element_spec, ShardBatches):
        return augmentation.made_from(dataset, own)
    workers = list(range(cluster.worker_count(strategy)))
    return _generated(lambda: shards.by_turns(iter(own), workers, strategy), own.element_spec)


def _batches(dataset: tf.data.Dataset) -> bool:
    return any(stage.size is not None for stage in dataset_internals.last_stages(dataset)[1])


def _cut_up(dataset: tf.data.Dataset, size: int) -> tf.data.Dataset:
    def pieces(*parts: Any) -> tf.data.Dataset:
        batch = parts if type(dataset.element_spec) is tuple else parts[0]
        starts = tf.data.Dataset.from_tensor_slices(tf.range(0, examples_in(batch), size))
        return starts.map(lambda start: rows_of(batch, start, size))

    return augmentation.made_from(dataset, dataset.flat_map(pieces))


def _generated(batches: Any, spec: Any) -> tf.data.Dataset:
    """It never reads ahead, since the workers talk to each other for every batch."""

    def packed(*parts: Any) -> Any:
        given = iter(parts)
        flat = [next(given) if augmentation.leaves(x) else None for x in tf.nest.flatten(spec)]
        return tf.nest.pack_sequence_as(spec, flat)

    flat = tf.data.Dataset.from_generator(
        lambda: (tuple(augmentation.leaves(batch)) for batch in batches()),
        output_signature=tuple(augmentation.leaves(spec)),
    )
    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.inject_prefetch = False
    return flat.map(tf.autograph.experimental.do_not_convert(packed)).with_options(options)
