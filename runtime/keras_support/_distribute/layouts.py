"""How a tensor of a step lies on the replicas. One that has no layout is whole on each of them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .row_parts import Part


class Indivisible(Exception):
    """Why a step must be computed on the whole batch."""


@dataclasses.dataclass(frozen=True)
class Rows:
    """Each replica has its examples' stretch of `axis`. For a list, that of every element."""

    axis: int = 0
    unit: int | None = 1  # The length that one example takes, if it is known.


@dataclasses.dataclass(frozen=True)
class Partial:
    """Each replica has reduced its own examples, and their results are yet to be reduced."""

    reduction: str = "Sum"


@dataclasses.dataclass(frozen=True)
class Sizes:
    """A shape or a size. Each element grows by its unit with every example: most by 0."""

    units: tuple[int | None, ...]


@dataclasses.dataclass(frozen=True)
class Entries:
    """The indices or values of a sparse batch. Each replica numbers its examples from 0."""

    source: str
    are_indices: bool = False


Layout = Rows | Partial | Sizes | Entries | None
# How a tensor is read: whole, as the replica has it, or cut along an axis.
Form = str | int
WHOLE, OWN = "whole", "own"


@dataclasses.dataclass(frozen=True)
class Plan:
    """How a replica runs an op on its own part. Inputs that `reads` leaves out are whole."""

    outputs: tuple[Layout, ...]
    # By input: the axis along which it is cut, or None for whatever the replica has of it.
    reads: Mapping[int, int | None]
    before: Callable[[list[Any], Part], list[Any]] | None = None  # Adjusts the inputs.
    after: Callable[[tf.Tensor, Part], tf.Tensor] | None = None  # Adjusts each output.


@dataclasses.dataclass(frozen=True)
class BatchSize:
    """What is known of the global batch's size before the step runs."""

    usual: int | None = None
    is_fixed: bool = False  # No batch has another size.
    is_stretched: bool = False  # That is what the trace shows, but the step has more examples.


def own_shape(tensor: tf.Tensor, layout: Layout) -> tf.TensorShape:
    """The static shape of a replica's part of `tensor`."""
    shape = tensor.shape
    if not isinstance(layout, Rows | Entries) or not shape.rank:
        return shape
    axis = layout.axis if isinstance(layout, Rows) else 0
    return tf.TensorShape([None if index == axis else x for index, x in enumerate(shape)])
