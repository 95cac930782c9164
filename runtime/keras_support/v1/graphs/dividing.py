"""Chooses the inputs of a training step that are batches, and has each replica take its rows."""

import functools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ..._distribute.copying import Copier
from ..._distribute.host_ops import HOST
from ..._distribute.layouts import WHOLE, BatchSize, Entries, Indivisible, Layout, Rows, Sizes
from ..._distribute.row_analysis import Analysis, Setting
from ..._distribute.row_blocks import blocks_in
from ..._distribute.row_parts import Part
from ..._distribute.sending_ahead import travels
from ..._distribute.splitting import Splitter
from ..._distribute.towers import towers_in
from .reading_ahead import span
from .trace import Trace

# The names of the indices, the values and the shape.
Sparse = tuple[str, str, str]
_SPARSE_READERS = {"SparseTensorDenseMatMul": (0, 1, 2), "SparseToDense": (0, 2, 1)}


def sparse_inputs(
    trace: Trace, ops: Sequence[tf.Operation], inputs: Sequence[tf.Tensor]
) -> list[Sparse]:
    """The inputs that together are read as a sparse tensor, however they were declared."""
    blocks, found = blocks_in(trace.graph), []
    for op in ops:
        arguments = blocks[op].arguments if op in blocks else ()
        sparse = (x for x in arguments if isinstance(x, tf.SparseTensor))
        found += [(x.indices.name, x.values.name, x.dense_shape.name) for x in sparse]
        if op.type in _SPARSE_READERS:
            first, second, third = (op.inputs[i].name for i in _SPARSE_READERS[op.type])
            found.append((first, second, third))
    names = {x.name for x in inputs}
    every = dict.fromkeys([*trace.sparse_tensors, *found])
    fed = (each for each in every if names.issuperset(each[:2]))
    named = trace.graph.get_tensor_by_name
    # A lookup never reads the shape, so the step does not take it.
    return [each for each in fed if each[2] in names or named(each[2]).op.type == "Placeholder"]


def batch_inputs(
    trace: Trace, inputs: list[tf.Tensor], values: list[Any], sparse: list[Sparse], replicas: int
) -> tuple[str, ...]:
    """The names of the inputs that share the commonest length, if it is enough to divide."""
    given = {x.name: value for x, value in zip(inputs, values, strict=True)}
    by_length: dict[int, list[tuple[str, ...]]] = {}
    parts = trace.composite_parts.union(*sparse)
    for tensor, value in zip(inputs, values, strict=True):
        square = tensor.shape.rank == 2 and tensor.shape[0] == tensor.shape[1]
        is_dense = tensor.name not in parts and tensor.shape.rank
        if is_dense and not (square and value.shape[0] == value.shape[1]):
            by_length.setdefault(value.shape[0], []).append((tensor.name,))
    for each in sparse:
        # A part that two tensors share must mean the same in both.
        others = (x for x in sparse if set(x) & set(each) and x[::2] != each[::2])
        arrays = (given[name].numpy() if name in given else None for name in each)
        if not any(others) and (length := _sparse_rows(*arrays)):
            by_length.setdefault(length, []).append(each)
    longest = max(by_length, key=lambda size: (len(by_length[size]), size), default=0)
    names = (name for each in by_length.get(longest, []) for name in each)
    return tuple(dict.fromkeys(names)) if longest >= replicas else ()


def _sparse_rows(indices: Any, values: Any, shape: Any) -> int | None:
    """None unless the entries lie in their rows' order, so that the replicas' parts keep it."""
    if np.ndim(indices) != 2 or np.shape(values) != indices.shape[:1] or indices.shape[1] < 2:
        return None
    shape = indices.max(0, initial=-1) + 1 if shape is None else shape
    if np.shape(shape) != indices.shape[1:]:
        return None
    rows = np.concatenate([[0], indices[:, 0], [shape[0] - 1]])
    return int(shape[0]) if (np.diff(rows) >= 0).all() else None


class Division:
    """The inputs named in `batches` are equally long, with a row at least for each replica."""

    def __init__(
        self,
        trace: Trace,
        ops: Sequence[tf.Operation],
        inputs: Sequence[tf.Tensor],
        outputs: Sequence[tf.Tensor],
        batches: Collection[str],
        sparse: list[Sparse],
    ) -> None:
        self._ops, self._inputs = ops, inputs
        self._sparse = [each for each in sparse if all(name in batches for name in each)]
        given: dict[str, Layout] = {x.name: Rows() if x.name in batches else None for x in inputs}
        for indices, values, shape in self._sparse:
            given[indices], given[values] = Entries(indices, are_indices=True), Entries(indices)
            rank = trace.graph.get_tensor_by_name(shape).shape.num_elements() or 32
            given[shape] = Sizes((1, *[0] * (rank - 1)))
        dense = [x for x in inputs if given[x.name] == Rows()]
        self._dense = [x.name for x in dense]
        size = next((x.shape[0] for x in dense if x.shape[0]), None)
        analysis = Analysis(Setting(trace, BatchSize(size, bool(size))), ops, given, outputs, given)
        self._towers = towers_in(analysis, ops, outputs)
        self._analysis = self._towers.analysis if self._towers else analysis
        if not self._analysis.divides_weights:
            raise Indivisible("no weight is applied to an input row by row")
        for tensor in outputs:
            self._analysis.want(tensor, WHOLE)
        apart = [] if self._towers else [x for x in dense if travels(x) and x.op in trace.sources]
        self.sent_ahead = [place for place, x in enumerate(inputs) if any(x is y for y in apart)]
        specs = [tf.TensorSpec(x.shape, x.dtype) for x in inputs]
        self._lengths = tf.function(self._tower_lengths, input_signature=specs, autograph=False)

    def _tower_lengths(self, *values: tf.Tensor) -> tf.Tensor:
        assert self._towers is not None
        given = {x.name: value for x, value in zip(self._inputs, values, strict=True)}
        with tf.device(HOST):
            return tf.stack(self._towers.lengths(Copier(self._analysis.trace, given, None, 0)))

    def suits(self, values: list[tf.Tensor]) -> bool:
        """Whether a step with these inputs has towers of one length, if it has any."""
        if self._towers is None or self._towers.are_equal:
            return True
        lengths = self._lengths(*values).numpy()
        return bool(lengths.min() == lengths.max() > 0)

    def copy_own_rows(self, copier: Copier, rows: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        """The outputs of the step, of which the running replica computes its part.

        A GPU has its `rows` of the inputs at the places `sent_ahead`.
        """
        splitter = self._towers.splitter(copier) if self._towers else self._splitter(copier, rows)
        results = splitter.results()
        copier.equalize(self._ops)
        return results

    def _splitter(self, copier: Copier, rows: Sequence[tf.Tensor]) -> Splitter:
        index = tf.distribute.get_replica_context().replica_id_in_sync_group
        for indices, _, unread in (x for x in self._sparse if x[2] not in copier.values):
            copier.values[unread] = tf.reduce_max(copier.values[indices], 0) + 1
        given = dict(copier.values)
        shape = tf.shape(given[min(self._dense)]) if self._dense else given[self._sparse[0][2]]
        total = tf.cast(shape[0], tf.int32)
        start, end = span(total, index, copier.replicas)
        own = {name: given[name][start:end] for name in self._dense}
        own |= {self._inputs[i].name: x for i, x in zip(self.sent_ahead, rows, strict=False)}
        for names in self._sparse:
            parts = _entries_between(*(given[name] for name in names), start, end)
            own |= dict(zip(names, parts, strict=True))
        makers = {name: functools.partial(own.__getitem__, name) for name in own}
        starts, ends = span(total, tf.constant([*range(copier.replicas)]), copier.replicas)
        part = Part(start, end - start, total, ends - starts)
        return Splitter(self._analysis, copier, part, makers)


def _entries_between(indices: Any, values: Any, shape: Any, *rows: tf.Tensor) -> list[tf.Tensor]:
    """`tf.sparse.slice` would drop those beyond a width that was fed too small, as TF1 did not."""
    with tf.device(HOST):
        bounds = tf.cast(rows, tf.int64)
        first, last = tf.unstack(tf.searchsorted(indices[:, 0], bounds), 2)
        row = tf.one_hot(0, tf.size(shape), dtype=tf.int64)
        own_shape = shape + row * (bounds[1] - bounds[0] - shape[0])
        return [indices[first:last] - row * bounds[0], values[first:last], own_shape]
