"""Gradients of a batch that is spread over replicas."""

import contextlib
import itertools
from collections.abc import Sequence, ValuesView
from typing import Any

import keras
import tensorflow as tf

from .._core import hooks, step, updated_weights
from .._private import internals, loop_gradients, trace_internals
from . import replicas


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple | ValuesView) else [values]


def differentiate(ys: list[Any], xs: list[Any], seeds: list[Any], **options: Any) -> list[Any]:
    """For what this replica computed."""
    tape = step.current().tape
    if tape is None:
        on_gpus = tf.config.get_visible_devices("GPU")
        with loop_gradients.sizes_on_host() if on_gpus else contextlib.nullcontext():
            if step.current().at_top_level:
                return list(tf.gradients(ys, xs, seeds, **options))
            return _from_a_branch(ys, xs, seeds, options)
    if options.get("stop_gradients"):
        raise ValueError("stop_gradients does not work with run_eagerly; use tf.stop_gradient.")
    seeds = [_scaled(y, seed, 1) for y, seed in zip(ys, seeds, strict=True)]
    unconnected = options.get("unconnected_gradients", "none")
    return list(tape.gradient(ys, xs, seeds, unconnected_gradients=unconnected))


def _from_a_branch(ys: list[Any], xs: list[Any], seeds: list[Any], options: Any) -> list[Any]:
    """Each graph has its own stand-in for a variable, and `ys` may depend on those outside too."""
    graphs = trace_internals.nested(internals.current_graph())[1:]
    outside = [{id(outer): inner for outer, inner in each.captures} for each in graphs]
    handles = [id(x.handle) if isinstance(x, tf.Variable) else None for x in xs]
    pairs = zip(xs, handles, strict=True)
    targets = [[x, *(each[key] for each in outside if key in each)] for x, key in pairs]
    found = iter(tf.gradients(ys, [x for each in targets for x in each], seeds, **options))
    parts = [[y for y in itertools.islice(found, len(each)) if y is not None] for each in targets]
    return [tf.add_n(each) if len(each) > 1 else next(iter(each), None) for each in parts]


def _scaled(y: Any, seed: Any, factor: Any) -> tf.Tensor:
    return (tf.ones_like(y) if seed is None else seed) * tf.cast(factor, y.dtype)


def gradients(ys: Any, xs: Any, grad_ys: Any = None, **options: Any) -> list[Any]:
    """`tf.gradients` for the global batch. Those for variables are equal on all replicas."""
    this, ys = step.running_step(), _listed(ys)
    xs = [x.value if isinstance(x, keras.Variable) else x for x in _listed(xs)]
    if this is None:
        return list(tf.gradients(ys, xs, grad_ys, **options))
    # `sample_weight` and mixed precision act here, since any optimizer and any model comes by.
    asked = this.collected if all(isinstance(x, tf.Variable) for x in xs) else {}
    if this.trace is None:
        asked["differentiated"] = []
    for weigh in asked.get("weighers", ()):
        ys = list(map(weigh, ys))
    for scale in asked.get("loss_scales", ()):
        ys = list(map(scale.scaled, ys))
    seeds = [None] * len(ys) if grad_ys is None else _listed(grad_ys)
    after, trace = updated_weights.awaited(), this.trace or this.recording
    with (
        updated_weights.reading_anew(updated_weights.changed_by(after)) as read_anew,
        trace.differentiating() if this.will_be_divided else contextlib.nullcontext(),
    ):
        found = (differentiate if this.replicas == 1 else _of_own_batch)(ys, xs, seeds, **options)
    if trace is not None:
        found = list(trace.gradients(ys, xs, seeds, options, found, after, read_anew))
    for scale in asked.get("loss_scales", ()):
        found = scale.unscaled(found)
    if this.trace is None:
        summed_later = this.model.replica_math == "mirrored"
        hooks.observer.gradients(xs, lambda: replicas.all_sum(found) if summed_later else found)
    return found


def _of_own_batch(ys: list[Any], xs: list[Any], seeds: list[Any], **options: Any) -> list[Any]:
    """Where each replica runs the model's code on a batch of its own."""
    this = step.current()
    mirrored = this.model.replica_math == "mirrored"

    def factor(y: Any) -> Any:
        if mirrored:
            return replicas.has_examples()
        if not replicas.is_local(y):
            return 1 / this.replicas  # Equal everywhere, so its way back needs no collective.
        return this.share if y.shape.num_elements() == 1 else replicas.has_examples()

    seeds = [_scaled(y, seed, factor(y)) for y, seed in zip(ys, seeds, strict=True)]
    found = differentiate(ys, xs, seeds, **options)
    for gradient, x in zip(found, xs, strict=True):
        if isinstance(gradient, tf.Tensor):
            gradient.set_shape(x.shape)
    if mirrored:
        return found
    shared = [isinstance(x, tf.Variable) or not replicas.is_local(x) for x in xs]
    pairs = list(zip(found, shared, strict=True))
    totals = replicas.all_sum([gradient if common else None for gradient, common in pairs])
    return [total if common else own for total, (own, common) in zip(totals, pairs, strict=True)]


def gradients_like(ys: Any, xs: Any, grad_ys: Any = None, **options: Any) -> Any:
    """`gradients`, nested as `xs` is: what a tape returns."""
    found = gradients(tf.nest.flatten(ys), tf.nest.flatten(xs), grad_ys, **options)
    return tf.nest.pack_sequence_as(xs, found)


def _warn_of_all_pairs(loss: Any) -> None:
    """A column minus a vector is a matrix, which a loss seldom means."""
    for op in loss.graph.get_operations() if tf.is_symbolic_tensor(loss) else ():
        if op.type in ("Sub", "SquaredDifference") and {x.shape.rank for x in op.inputs} == {1, 2}:
            vector, column = sorted((tuple(each.shape) for each in op.inputs), key=len)
            if column[1] == 1 and vector == column[:1] != (1,):
                tf.get_logger().warning(
                    "%s subtracts shapes %s and %s, and so compares every example with every "
                    "other one. If that is not meant, give both the same shape.",
                    *(op.name, column, vector),
                )


def loss_gradients(loss: tf.Tensor, variables: Sequence[Any], grad_loss: Any = None) -> list[Any]:
    """The gradients that an optimizer computes. Pass them through `combined` before applying."""
    this = step.current()
    _warn_of_all_pairs(loss)
    if this.replicas > 1 and this.model.replica_math == "mirrored" and not this.summed_loss:
        grad_loss = _scaled(loss, grad_loss, this.share)
    return gradients(loss, list(variables), grad_loss)


def combined(gradients: Sequence[Any]) -> list[Any]:
    """The gradients to apply, equal on all replicas.

    They are so already, unless the program keeps a strategy's late sum, or has added something
    of each replica's own to them, such as noise.
    """
    if step.current().model.replica_math == "mirrored":
        return replicas.all_sum(gradients)
    return [
        replicas.from_first_replica(gradient) if replicas.is_local(gradient) else gradient
        for gradient in gradients
    ]
