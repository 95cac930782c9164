"""The converted program's own batches, and the original's that are fed in their place."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterable, Iterator

import numpy as np

from . import tensors
from .patching import tf
from .recording import PREDICT, Array, Entry


def is_grouped(batch: Any) -> bool:
    """Whether this holds one ready-made batch for each replica."""
    return any(kind.__name__ == "ReplicaBatches" for kind in type(batch).__mro__)


def _has_parts(batch: Any) -> bool:
    return isinstance(batch, (tuple, list)) and 1 <= len(batch) <= 3


def _named(batch: Any, mode: str) -> dict[str, Any]:
    parts = dict(zip(("features", "labels", "weights"), batch if _has_parts(batch) else [batch]))
    return {"features": parts["features"]} if mode == PREDICT else parts


def as_table(batch: Any, mode: str) -> dict[str, Array]:
    """The batch as the original's probe would have recorded it."""
    table: Entry = {}
    for name, part in _named(batch, mode).items():
        table.update(tensors.flatten(part, name))
    return {name: np.asarray(value.numpy()) for name, value in table.items()}


def fits(own: dict[str, Array], recorded: dict[str, Array]) -> bool:
    return own.keys() == recorded.keys() and all(
        (own[name].dtype, own[name].ndim) == (recorded[name].dtype, recorded[name].ndim)
        for name in own
    )


def replayed(batch: Any, mode: str, recorded: dict[str, Array]) -> Any:
    """`batch` with the recorded values."""
    parts = [tensors.refill(part, name, recorded) for name, part in _named(batch, mode).items()]
    return type(batch)([*parts, *batch[len(parts) :]]) if _has_parts(batch) else parts[0]


def suits(batch: Any, spec: Any) -> bool:
    pairs = zip(tf.nest.flatten(batch), tf.nest.flatten(spec))
    return all(x is None or each.shape.is_compatible_with(x.shape) for x, each in pairs)


def whole_spec(spec: Any, replicas: int) -> Any:
    """The spec of a global batch, for input that may come as one batch for each replica."""
    if not is_grouped(spec):
        return spec

    def widened(each: Any) -> Any:
        if not hasattr(each, "shape") or not each.shape.rank:
            return each
        size = each.shape[0]
        return each._unbatch()._batch(None if size is None else size * replicas)

    return tf.nest.map_structure(widened, spec.parts[0])


def dataset_of(batches: Callable[[], Iterable[Any]], spec: Any) -> Any:
    """It never reads ahead."""
    specs = tf.nest.flatten(spec)
    present = [hasattr(each, "dtype") for each in specs]  # Labels may be None.

    def parts() -> Iterator[tuple[Any, ...]]:
        for batch in batches():
            yield tuple(x for x in tf.nest.flatten(batch) if x is not None)

    def packed(*values: Any) -> Any:
        # TensorFlow computes in place on a slice of a generator's array, which may be used again.
        given = iter(tf.raw_ops.DeepCopy(x=x) if isinstance(x, tf.Tensor) else x for x in values)
        return tf.nest.pack_sequence_as(spec, [next(given) if x else None for x in present])

    signature = tuple(each for each, there in zip(specs, present) if there)
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    dataset = tf.data.Dataset.from_generator(parts, output_signature=signature)
    return dataset.map(tf.autograph.experimental.do_not_convert(packed)).with_options(options)


class Feed:
    """A dataset that yields whatever was last put in it."""

    def __init__(self, spec: Any) -> None:
        self.batch: Any = None
        self.dataset = dataset_of(lambda: (self.batch for _ in itertools.count()), spec)
