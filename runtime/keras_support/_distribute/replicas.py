"""Turns what a replica computed from its part of a batch into the value for the whole batch."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .._core import step
from .._private import internals
from . import dense_all_reduce
from .sparse_all_gather import Lengths, SparseExchange


def all_sum(values: Sequence[Any]) -> list[Any]:
    """Sum each value over the replicas, in one collective per dtype.

    Sparse ones stay sparse, and take one more collective between them.
    """
    return summed(values, lambda _: False, lambda _: None)


def summed(
    values: Sequence[Any], are_common: Callable[[tf.Tensor], bool], lengths_of: Lengths
) -> list[Any]:
    """`all_sum`, given what is known of the indices. Common ones give their rows only once."""
    if step.current().replicas == 1:
        return list(values)
    sparse = {i: x for i, x in enumerate(values) if isinstance(x, tf.IndexedSlices)}
    if not sparse:
        return _sum_with_passengers(values)
    exchange = SparseExchange(list(sparse.values()), are_common, lengths_of)
    dense = [None if index in sparse else value for index, value in enumerate(values)]
    sums = _sum_with_passengers([*dense, *exchange.summands])
    for index, total in zip(sparse, exchange.totals(sums[len(dense) :]), strict=True):
        sums[index] = total
    return list(mark_shared(sums[: len(dense)]))


def _sum_with_passengers(values: Sequence[Any]) -> list[Any]:
    """Take along what waits in `average_soon`, if this collective can carry it."""
    this = step.current()
    carries = any(x is not None and x.dtype == tf.float32 for x in values)
    if not (this.passengers and carries and internals.current_graph() is this.graph):
        return _sum_dense(values)
    waiting, this.passengers = this.passengers, []
    sums = _sum_dense([*values, *(tf.stop_gradient(x * this.share) for x in waiting)])
    this.averages.update(zip(map(id, waiting), sums[len(values) :], strict=True))
    return sums[: len(values)]


def _sum_dense(values: Sequence[Any]) -> list[Any]:
    this, sums = step.current(), list(values)
    groups: dict[Any, list[int]] = {}
    for index, value in enumerate(values):
        if value is not None:
            this.varying_collectives |= not value.shape.is_fully_defined()
            groups.setdefault(value.dtype, []).append(index)
    for dtype, indices in groups.items():
        parts = [values[index] for index in indices]
        plain = not dtype.is_floating
        totals = dense_all_reduce.totals(parts) if plain else _differentiable_sum(*parts)
        for index, total in zip(indices, tf.nest.flatten(totals), strict=True):
            sums[index] = total
    return list(mark_shared(sums))


@tf.custom_gradient
def _differentiable_sum(*parts: tf.Tensor) -> Any:
    def backward(*upstream: tf.Tensor) -> list[tf.Tensor]:
        gradients = [tf.convert_to_tensor(each) for each in upstream]
        this = step.current()
        # Only where the share is marked local does that mark cover all that differs.
        if id(this.share) not in this.local_tensors or is_local(gradients):
            return list(mark_shared(tf.nest.flatten(_differentiable_sum(*gradients))))
        return [gradient * this.replicas for gradient in gradients]

    return dense_all_reduce.totals(parts), backward


def sum_of_shares(gradient: tf.Tensor) -> tf.Tensor:
    """The true gradient for a tensor that is whole, of which each replica has a share."""
    return all_sum([gradient])[0] if is_local(gradient) else gradient * step.current().replicas


def _tensors(values: Any) -> list[tf.Tensor]:
    flat = tf.nest.flatten(values, expand_composites=True)
    return [value for value in flat if isinstance(value, tf.Tensor)]


def mark_local(values: Any) -> None:
    """Note that `values` hold this replica's own examples."""
    step.current().local_tensors.update({id(tensor): tensor for tensor in _tensors(values)})


def mark_shared(values: Any) -> Any:
    """Note that `values` are equal on all replicas, and return them."""
    step.current().shared_tensors.update({id(tensor): tensor for tensor in _tensors(values)})
    return values


def is_local(value: Any) -> bool:
    """Whether `value` was computed from this replica's examples, or from its random numbers."""
    this = step.current()
    if this.replicas == 1:
        return False
    pending = [] if isinstance(value, tf.Variable) else _tensors(value)
    seen: dict[int, tf.Tensor] = {}
    while pending:
        tensor = pending.pop()
        if id(tensor) in seen or id(tensor) in this.shared_tensors:
            continue
        seen[id(tensor)] = tensor
        if id(tensor) in this.local_tensors:
            return True
        if not tf.is_symbolic_tensor(tensor) or tensor.dtype == tf.resource:
            continue
        if tensor.op.type.startswith(("Random", "TruncatedNormal", "Multinomial")):
            return True
        pending.extend(tensor.op.inputs)
        if tensor.op.type == "Placeholder":
            captures = getattr(tensor.graph, "captures", ())
            outer = [outer for outer, inner in captures if inner is tensor]
            if not outer:
                return True  # The variable of a loop, whose source is out of sight.
            pending.extend(outer)
    this.shared_tensors.update(seen)
    return False


def has_examples(dtype: tf.DType = tf.float32) -> tf.Tensor:
    """1, or 0 on a replica that a short batch left empty and that holds a stand-in example."""
    return tf.cast(tf.convert_to_tensor(step.current().share) > 0, dtype)


def average(value: tf.Tensor) -> tf.Tensor:
    """The mean of `value` over the replicas, each weighted by its examples."""
    this = step.current()
    if this.replicas == 1:
        return value
    if value.dtype.is_floating:
        return all_sum([value * tf.cast(this.share, value.dtype)])[0]
    return tf.cast(tf.round(average(tf.cast(value, tf.float64))), value.dtype)


def average_soon(values: Sequence[tf.Tensor]) -> None:
    """Have `values` travel with the next collective, since `averaged` will be asked for them."""
    this = step.running_step()
    if this is not None and this.replicas > 1:
        for x in values:
            fits = x.dtype == tf.float32 and x.shape.is_fully_defined() and x.graph is this.graph
            if fits and is_local(x):
                mark_local(x)  # Which also keeps its id from being used again.
                this.passengers.append(x)


def averaged(values: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Those of `values` that differ between replicas, averaged. No gradient flows back."""
    this = step.running_step()
    if this is None or this.replicas == 1:
        return list(values)
    missing = [x for x in values if id(x) not in this.averages and is_local(x)]
    this.passengers = [x for x in this.passengers if not any(x is each for each in missing)]
    sums = all_sum([x * tf.cast(this.share, x.dtype) for x in missing])
    found = {**this.averages, **dict(zip(map(id, missing), sums, strict=True))}
    return [found.get(id(x), x) for x in values]


def from_first_replica(value: Any) -> tf.Tensor:
    """The first replica's `value` on all of them, if it is of a type that they can exchange."""
    this, value = step.running_step(), tf.convert_to_tensor(value)
    if this is None or this.replicas == 1 or not (value.dtype.is_numeric or value.dtype.is_bool):
        return tf.identity(value)
    if value.dtype.is_complex:
        return tf.complex(*map(from_first_replica, (tf.math.real(value), tf.math.imag(value))))
    summable = value.dtype in (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
    wider = tf.int64 if value.dtype.is_integer or value.dtype.is_bool else tf.float64
    own = value if summable else tf.cast(value, wider)
    is_first = tf.distribute.get_replica_context().replica_id_in_sync_group == 0
    first = tf.cast(all_sum([tf.where(is_first, own, tf.zeros_like(own))])[0], value.dtype)
    first.set_shape(value.shape)
    return mark_shared(first)


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: tf.DType = tf.bool, name: str | None = None
) -> tf.Tensor:
    """`tf.sequence_mask`, by default as wide as the longest sequence of the global batch."""
    this = step.running_step()
    if maxlen is None and this and this.batch_was_cut and is_local(lengths):
        longest = tf.reduce_max(lengths)
        # Inside a branch or a loop, the replicas might not all arrive.
        if getattr(longest, "graph", None) is this.graph:
            maxlen = tf.reduce_max(_by_replica(longest))
    return tf.sequence_mask(lengths, maxlen, dtype, name)


def _by_replica(value: tf.Tensor) -> tf.Tensor:
    index = tf.distribute.get_replica_context().replica_id_in_sync_group
    mark_local(index)
    rows = tf.scatter_nd([[index]], value[None], [step.current().replicas, *value.shape])
    return all_sum([rows])[0]


def whole_batch(rows: tf.Tensor) -> tf.Tensor:
    """The rows of all replicas, in the order of the global batch. Gradients flow back."""
    this = step.running_step()
    if this is None or not is_local(rows):
        return rows
    own = rows[: tf.shape(rows)[0] * has_examples(tf.int32)]
    context = tf.distribute.get_replica_context()
    # Stock all_gather's gradient assumes equal parts, so place the rows and sum instead.
    position = tf.one_hot(context.replica_id_in_sync_group, this.replicas, dtype=tf.int32)
    (sizes,) = all_sum([position * tf.shape(own)[0]])
    before = tf.reduce_sum(tf.cumsum(sizes, exclusive=True) * position)
    after = tf.reduce_sum(sizes) - before - tf.shape(own)[0]
    padding = tf.concat([[[before, after]], tf.zeros([tf.rank(own) - 1, 2], tf.int32)], 0)
    summable = own.dtype in (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
    (whole,) = all_sum([tf.pad(own if summable else tf.cast(own, tf.float64), padding)])
    whole = tf.cast(whole, rows.dtype)
    if rows.shape.rank:
        whole.set_shape([None, *rows.shape[1:]])
    return whole


def moments(
    x: tf.Tensor, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """TF1's `tf.nn.moments`, whose second derivative a gradient penalty sees."""
    mean, variance = own = tf.nn.moments(x, axes, keepdims=keepdims, name=name)
    variance = about_fixed_mean(mean, variance)
    mean.stands_for, variance.stands_for = own  # A moving average is named after that one's op.
    return mean, variance


def about_fixed_mean(mean: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
    """`variance`, with the second derivative that `tf.nn.moments` gave it up to TensorFlow 2.15.

    It held the mean constant. That changes neither the value nor the gradient, but a gradient
    penalty sees it.
    """
    return variance + tf.square(mean - tf.stop_gradient(mean))
