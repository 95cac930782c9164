"""Divides a step whose code cuts its batch into towers: each replica takes its rows of each tower.

The towers' inputs stand for the batch, and the step's own inputs are whole.
"""

import functools
from collections.abc import Sequence

import tensorflow as tf

from .batches import _cut
from .copying import Copier
from .host_ops import HOST
from .layouts import BatchSize, Indivisible, Layout, Rows
from .row_analysis import Analysis, Setting
from .row_parts import part_of
from .splitting import Splitter

_DATA_INPUTS = {"Slice": 0, "Split": 1, "SplitV": 0, "StridedSlice": 0}
_UNEVEN = (
    "The tensors of a batch differ in their first dimension, so its towers cannot be divided. Give "
    "those that hold no examples a static shape, with tf.ensure_shape."
)


def _cuts_in(analysis: Analysis) -> list[tf.Tensor]:
    """The stretches of the batch that the loss is computed from."""
    found = []
    for op in analysis.needed:
        if op.type in _DATA_INPUTS and op not in analysis.plans and analysis.is_differentiated(op):
            source = op.inputs[_DATA_INPUTS[op.type]]
            keeps_rank = source.shape.rank and op.outputs[0].shape.rank == source.shape.rank
            if keeps_rank and analysis.layout(source) == Rows():
                found += [x for x in op.outputs if x.name in analysis.used]
    return found


class Towers:
    """Replicas can share them only while all are equally long."""

    def __init__(
        self,
        whole: Analysis,
        cuts: list[tf.Tensor],
        ops: Sequence[tf.Operation],
        wanted: Sequence[tf.Tensor],
    ) -> None:
        self.cuts, self._before = cuts, whole.behind([x.op for x in cuts])
        lengths = {x.shape[0] for x in cuts}
        size = next(iter(lengths)) if len(lengths) == 1 else None
        are_even = all(x.op.type == "Split" for x in cuts)
        # Whether the running step need not be asked.
        self.are_equal = bool(size) or (are_even and len({len(x.op.outputs) for x in cuts}) == 1)
        names = [x.name for x in cuts]
        given: dict[str, Layout] = dict.fromkeys(whole.given) | dict.fromkeys(names, Rows())
        setting = Setting(whole.trace, BatchSize(size, bool(size)), cuts=frozenset(names))
        self.analysis = Analysis(setting, ops, given, wanted, given)

    def lengths(self, copier: Copier) -> list[tf.Tensor]:
        """Cut the towers from the whole inputs, which `copier` has."""
        with tf.device(HOST):
            copier.copy_all(self._before)
        return [tf.shape(copier.whole(x))[0] for x in self.cuts]

    def splitter(self, copier: Copier) -> Splitter:
        total, *others = self.lengths(copier)
        equal = tf.reduce_all(tf.equal([total, *others], total))
        tf.raw_ops.Assert(condition=equal, data=[_UNEVEN])
        part = part_of(total)
        rows = functools.partial(_cut, start=part.start, size=part.held)
        own = {x.name: functools.partial(rows, copier.whole(x)) for x in self.cuts}
        return Splitter(self.analysis, copier, part, own)


def towers_in(
    analysis: Analysis, ops: Sequence[tf.Operation], wanted: Sequence[tf.Tensor]
) -> Towers | None:
    """Those of a step that `analysis` could not divide, if dividing them does."""
    if analysis.divides_weights or not _cuts_in(analysis):
        return None
    try:
        whole = Analysis(analysis.setting, ops, analysis.given, wanted, analysis.given)
        cuts = [x for x in _cuts_in(whole) if x.name in whole.cheap]
        towers = Towers(whole, cuts, ops, wanted) if cuts else None
    except Indivisible:
        return None
    return towers if towers and towers.analysis.divides_weights else None
