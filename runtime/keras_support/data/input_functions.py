"""Calls an input function as an Estimator did."""

import inspect
from typing import Any

import tensorflow as tf

from .step_iterators import call_input


def dataset_from(input_fn: Any, **offered: Any) -> tf.data.Dataset:
    """The dataset of an input function, which is passed those of `offered` that it names.

    One that returns tensors gives an endless dataset of them, computed anew for each step. If
    they come from a `StepIterator`, the dataset ends with that one's.
    """
    if isinstance(input_fn, tf.data.Dataset):
        return input_fn
    fixed = getattr(input_fn, "keywords", ())
    wanted = [name for name in inspect.signature(input_fn).parameters if name not in fixed]
    arguments = {name: value for name, value in offered.items() if name in wanted}
    first = call_input(lambda: input_fn(**arguments))
    if isinstance(first, tf.data.Dataset):
        return first

    def batch(_: tf.Tensor) -> Any:
        made = input_fn(**arguments)
        return tuple(made) if isinstance(made, list) else made

    return tf.data.Dataset.from_tensors(0).repeat().map(batch)
