"""Puts batches that were already read back in front of their dataset."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import augmentation


def listed(elements: Sequence[Any]) -> tf.data.Dataset:
    return functools.reduce(
        tf.data.Dataset.concatenate, map(tf.data.Dataset.from_tensors, elements)
    )


def resumed(dataset: tf.data.Dataset, first: Sequence[Any], rest: Any) -> tf.data.Dataset:
    """Its first pass goes on from `first`, since a generator may not give those batches twice."""
    optionals = tf.data.Dataset.counter().map(lambda _: rest.get_next_as_optional())
    left = optionals.take_while(lambda optional: optional.has_value())
    begun = left.map(lambda optional: optional.get_value())
    begun = listed(first).concatenate(begun) if first else begun
    passes = itertools.count()
    # Each is how many to take: all, or none.
    is_first = tf.data.Dataset.from_generator(
        lambda: [-(next(passes) == 0)], output_signature=tf.TensorSpec([], tf.int64)
    )
    either = is_first.flat_map(lambda x: begun.take(x).concatenate(dataset.take(-1 - x)))
    return augmentation.made_from(dataset, either.with_options(dataset.options()))
