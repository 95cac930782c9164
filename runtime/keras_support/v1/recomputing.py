"""Saves memory by computing a function's activations again for its gradient."""

import collections
import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import step
from .scope_state import current_scope
from .scopes import variable_scope
from .slim.arg_scopes import arg_scope, current_arg_scope


def recompute_grad(fn: Any = None, use_data_dep: Any = None, tupleize_grads: bool = False) -> Any:
    """`fn`, of tensors by position, which may make weights. Only those and they get gradients.

    It is told which run this is if it has the parameter `is_recomputing`. The second run draws its
    own random numbers, as in TF1. The two options only ordered the ops of a TPU.
    """
    if fn is None:
        return recompute_grad

    @functools.wraps(fn)
    def recomputed(*args: Any) -> Any:
        is_told = "is_recomputing" in inspect.signature(fn).parameters
        first, again = (
            functools.partial(fn, is_recomputing=x) if is_told else fn for x in (False, True)
        )
        if tf.executing_eagerly():
            return first(*args)
        return _run(first, again, [tf.convert_to_tensor(x) for x in args])

    return recomputed


def _run(first: Callable[..., Any], again: Callable[..., Any], inputs: list[tf.Tensor]) -> Any:
    this = step.current()
    scope, defaults, names = current_scope(), current_arg_scope(), collections.Counter(this.names)
    with tf.GradientTape() as tape:
        outputs = first(*inputs)
    read = {x.ref() for x in tape.watched_variables()}
    weights = [
        weight
        for weight in this.model.store.saved.values()
        if any(x.ref() in read for x in (weight, *getattr(weight, "values", ())))
    ]

    def backward(*upstream: Any) -> list[Any]:
        with tf.control_dependencies([tf.convert_to_tensor(x) for x in upstream if x is not None]):
            late = [tf.identity(x) for x in inputs]
        # The counts of automatic names are wound back, so that the layers find their weights.
        later, this.names = this.names, collections.Counter(names)
        try:
            with arg_scope(defaults), variable_scope(scope, reuse=True):
                results = tf.nest.flatten(again(*late))
        finally:
            this.names = later
        pairs = [(y, seed) for y, seed in zip(results, upstream, strict=True) if seed is not None]
        ys, seeds = zip(*pairs, strict=True)
        return list(tf.gradients(list(ys), [*late, *weights], list(seeds)))

    values = [tf.stop_gradient(x) for x in tf.nest.flatten(outputs)]
    attached = tf.custom_gradient(lambda *_: (values, backward))(*inputs, *weights)
    return tf.nest.pack_sequence_as(outputs, attached)
