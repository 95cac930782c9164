"""Takes a `tf.data` pipeline apart, which needs private names. Look here after an upgrade."""

import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

Transformation = Callable[[tf.data.Dataset], tf.data.Dataset]


@dataclasses.dataclass(frozen=True)
class Stage:
    """One transformation, which `apply` repeats on another input."""

    kind: str  # "map", "batch", "pad", or "order" for one that never looks at its elements.
    apply: Transformation
    graph: Any = None  # That of a map's function.
    size: Any = None  # That of a batch.
    drops_remainder: bool = False


def last_stages(dataset: Any) -> tuple[Any, list[Stage]]:
    """The input of the call that made `dataset`, and what it did. No stages if that is unknown."""
    source, name = getattr(dataset, "_input_dataset", None), type(dataset).__name__
    if name in ("_MapDataset", "_ParallelMapDataset"):
        # tf.data would have made a plain map parallel, but does not do so inside a function.
        return source, [_map(dataset, getattr(dataset, "_num_parallel_calls", tf.data.AUTOTUNE))]
    if name in ("_BatchDataset", "_ParallelBatchDataset"):
        return source, [_batch(dataset._batch_size, dataset._drop_remainder)]
    if name == "_MapAndBatchDataset":
        batch = _batch(dataset._batch_size_t, dataset._drop_remainder_t)
        return source, [_map(dataset, dataset._num_parallel_calls_t), batch]
    if name == "_PaddedBatchDataset":
        size, drops = dataset._batch_size, bool(dataset._drop_remainder)
        padding = dataset._padded_shapes, dataset._padding_values
        return source, [Stage("pad", lambda x: x.padded_batch(size, *padding), None, size, drops)]
    if name in _ORDERS:
        return source, [Stage("order", lambda x: _ORDERS[name](dataset, x))]
    return source, []


def batched_again(dataset: Any, size: int) -> tf.data.Dataset | None:
    """The same pipeline with another size for its last batching. None if that is out of sight."""
    source, stages = last_stages(dataset)
    if stages and stages[-1].size is not None:
        *maps, last = stages
        source = maps[0].apply(source) if maps else source
        if last.kind == "batch":
            return source.batch(size, last.drops_remainder)
        padding = dataset._padded_shapes, dataset._padding_values
        return source.padded_batch(size, *padding, last.drops_remainder)
    name = type(dataset).__name__
    if name in ("_ZipDataset", "_ConcatenateDataset"):
        return _joined_again(dataset, [batched_again(x, size) for x in inputs_of(dataset)])
    if not (stages or name in _AFTER_BATCHING) or (again := batched_again(source, size)) is None:
        return None
    if not stages:
        return _AFTER_BATCHING[name](dataset, again)
    if stages[0].kind == "map" and again.element_spec != source.element_spec:
        return again.map(dataset._map_func._func)  # It was traced for the larger shapes.
    return stages[0].apply(again)


def _joined_again(old: Any, parts: list[Any]) -> tf.data.Dataset | None:
    if any(each is None for each in parts):
        return None
    if type(old).__name__ == "_ConcatenateDataset":
        return parts[0].concatenate(parts[1])
    return tf.data.Dataset.zip(tf.nest.pack_sequence_as(old._datasets, parts))


_AFTER_BATCHING: dict[str, Callable[[Any, tf.data.Dataset], tf.data.Dataset]] = {
    "CacheDataset": lambda _, source: source.cache(),  # A file would hold the larger batches.
    "_FilterDataset": lambda old, source: source.filter(old._predicate._func),
    "_IgnoreErrorsDataset": lambda _, source: source.ignore_errors(),
    "_TakeWhileDataset": lambda old, source: source.take_while(old._predicate._func),
}


def _batch(size: tf.Tensor, drops_remainder: tf.Tensor) -> Stage:
    return Stage("batch", lambda x: x.batch(size), None, size, bool(drops_remainder))


def _map(dataset: Any, parallel_calls: Any) -> Stage:
    """The traced function is used again, since tracing the program's code twice may change it."""
    function, spec = dataset._map_func.function, dataset._map_func.output_structure

    def apply(source: tf.data.Dataset) -> tf.data.Dataset:
        variant = tf.raw_ops.ParallelMapDatasetV2(
            input_dataset=source._variant_tensor,
            other_arguments=function.captured_inputs,
            f=function,
            num_parallel_calls=parallel_calls,
            deterministic="true",
            preserve_cardinality=True,
            **tf.data.experimental.from_variant(source._variant_tensor, spec)._flat_structure,
        )
        return tf.data.experimental.from_variant(variant, spec)

    return Stage("map", apply, function.graph)


def _shuffled(old: Any, source: tf.data.Dataset) -> tf.data.Dataset:
    variant = tf.raw_ops.ShuffleDatasetV3(
        input_dataset=source._variant_tensor,
        buffer_size=old._buffer_size,
        seed=old._seed,
        seed2=old._seed2,
        seed_generator=tf.raw_ops.DummySeedGenerator(),
        reshuffle_each_iteration=old._reshuffle_each_iteration is not False,
        **source._flat_structure,
    )
    return tf.data.experimental.from_variant(variant, source.element_spec)


def _shuffled_and_repeated(old: Any, source: tf.data.Dataset) -> tf.data.Dataset:
    variant = tf.raw_ops.ShuffleAndRepeatDataset(
        input_dataset=source._variant_tensor,
        buffer_size=old._buffer_size,
        seed=old._seed,
        seed2=old._seed2,
        count=old._count,
        **source._flat_structure,
    )
    return tf.data.experimental.from_variant(variant, source.element_spec)


_ORDERS: dict[str, Callable[[Any, tf.data.Dataset], tf.data.Dataset]] = {
    "_OptionsDataset": lambda old, source: source.with_options(old.options()),
    "_PrefetchDataset": lambda old, source: source.prefetch(old._buffer_size),
    "_RepeatDataset": lambda old, source: source.repeat(old._count),
    "_ShuffleAndRepeatDataset": _shuffled_and_repeated,
    "_ShuffleDataset": _shuffled,
    "_SkipDataset": lambda old, source: source.skip(old._count),
    "_TakeDataset": lambda old, source: source.take(old._count),
}


@dataclasses.dataclass(frozen=True)
class Reading:
    """Passes each name in `files` to the function `graph`, and joins the datasets that it makes."""

    files: tf.data.Dataset
    graph: Any
    again_with: Callable[[Any], tf.data.Dataset]  # Another function, joined in the same order.


def reading_of_files(dataset: Any) -> Reading | None:
    old = dataset._impl if type(dataset).__name__ == "TFRecordDatasetV2" else dataset
    join = _JOINS.get(type(old).__name__)
    if join is None or old._input_dataset.element_spec != tf.TensorSpec([], tf.string):
        return None
    return Reading(old._input_dataset, old._map_func.function.graph, lambda each: join(old, each))


def listed_strings(dataset: Any) -> list[bytes] | None:
    """All that a dataset of strings chooses from, if that is known without running it."""
    while type(dataset).__name__ in (*_ORDERS, "_ShardDataset"):
        dataset = dataset._input_dataset
    if type(dataset).__name__ != "_TensorSliceDataset":
        return None
    strings = tf.get_static_value(dataset._tensors[0])
    return None if strings is None else list(strings)


_JOINS: dict[str, Callable[[Any, Any], tf.data.Dataset]] = {
    "_FlatMapDataset": lambda old, each: old._input_dataset.flat_map(each),
    "_InterleaveDataset": lambda old, each: old._input_dataset.interleave(
        each, old._cycle_length, old._block_length
    ),
    "_ParallelInterleaveDataset": lambda old, each: old._input_dataset.interleave(
        each, old._cycle_length, old._block_length, old._num_parallel_calls, deterministic=True
    ),
    "ParallelInterleaveDataset": lambda old, each: type(old)(
        old._input_dataset, each, old._cycle_length, old._block_length, False, None, None
    ),
}


_MAPS = ("_MapDataset", "_ParallelMapDataset", "_MapAndBatchDataset")


def inputs_of(dataset: Any) -> list[Any]:
    return list(dataset._inputs())


def function_graphs(dataset: Any) -> list[Any]:
    """Those of the functions that the last transformation was given."""
    return [each.function.graph for each in dataset._functions()]


def is_map(dataset: Any) -> bool:
    return type(dataset).__name__ in _MAPS


def held_tensors(dataset: Any) -> list[tf.Tensor]:
    """The arrays of a dataset that is made from some, or the seeds of a shuffle."""
    if type(dataset).__name__ in ("_ShuffleDataset", "_ShuffleAndRepeatDataset"):
        return [dataset._seed, dataset._seed2]
    return list(dataset._tensors) if type(dataset).__name__ == "_TensorSliceDataset" else []


def shard_of(dataset: Any) -> list[tf.Tensor]:
    """The number of shards and this one's index, if `shard` made the dataset."""
    is_shard = type(dataset).__name__ == "_ShardDataset"
    return [dataset._num_shards, dataset._index] if is_shard else []
