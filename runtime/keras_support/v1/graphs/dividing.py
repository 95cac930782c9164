"""Chooses the inputs of a training step that are batches, and has each replica take its rows."""

from collections.abc import Collection, Sequence
from typing import Any

import tensorflow as tf

from ..._distribute.copying import Copier
from ..._distribute.layouts import WHOLE, BatchSize, Indivisible, Layout, Rows
from ..._distribute.row_analysis import Analysis, Setting
from ..._distribute.row_parts import Part
from ..._distribute.splitting import Splitter
from .trace import Trace


def batch_inputs(inputs: list[tf.Tensor], values: list[tf.Tensor], replica_count: int) -> Any:
    """The names of the inputs that share the commonest length, if it is enough to divide."""
    by_length: dict[int, list[str]] = {}
    for tensor, value in zip(inputs, values, strict=True):
        square = tensor.shape.rank == 2 and tensor.shape[0] == tensor.shape[1]
        if tensor.shape.rank and not (square and value.shape[0] == value.shape[1]):
            by_length.setdefault(value.shape[0], []).append(tensor.name)
    longest = max(by_length, key=lambda size: (len(by_length[size]), size), default=0)
    return tuple(by_length[longest]) if longest >= replica_count else ()


def analysed(
    trace: Trace,
    ops: Sequence[tf.Operation],
    inputs: Sequence[tf.Tensor],
    outputs: Sequence[tf.Tensor],
    batches: Collection[str],
) -> Analysis:
    """The inputs named in `batches` are equally long, with a row at least for each replica."""
    given: dict[str, Layout] = {x.name: Rows() if x.name in batches else None for x in inputs}
    size = next((x.shape[0] for x in inputs if x.name in batches and x.shape[0]), None)
    analysis = Analysis(Setting(trace, BatchSize(size, bool(size))), ops, given, outputs, given)
    if not analysis.divides_weights:
        raise Indivisible("no weight is applied to an input row by row")
    for tensor in outputs:
        analysis.want(tensor, WHOLE)
    return analysis


def copy_own_rows(
    analysis: Analysis, copier: Copier, ops: Sequence[tf.Operation], batches: Collection[str]
) -> list[tf.Tensor]:
    """The outputs of the step, of which the running replica computes its part."""
    index, given = tf.distribute.get_replica_context().replica_id_in_sync_group, dict(copier.values)
    total = tf.shape(given[min(batches)])[0]
    start, end = (total * place // copier.replicas for place in (index, index + 1))
    own = {name: lambda name=name: given[name][start:end] for name in batches}
    results = Splitter(analysis, copier, Part(start, end - start, total), own).results()
    copier.equalize(ops)
    return results
