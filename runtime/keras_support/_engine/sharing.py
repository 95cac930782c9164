"""Chooses what a training step takes on N replicas: N of the program's batches, or else one.

Either way it computes what one device would with those examples.
"""

import functools
from typing import Any

import tensorflow as tf

from .._core import cluster, hooks
from .._core.step import Mode
from .._distribute import batch_assumptions, batch_divisors, joining, single_batches, stretching
from .._distribute.batches import ReplicaBatches, ShardBatches
from .._distribute.step_inputs import StepInput, examples_in, usual_size
from .divided_step import SHAPE_ERRORS, DividedStep, Sizing

_SINGLE = (
    "Each step takes one batch, as in one process, and not one for each replica, since %s. If the "
    "model's code holds the batch size as a number, pass that through "
    "keras_support.whole_batch_size. Ready-made batches need their examples on the first axis, "
    "and one width or some padding."
)


class Sharing:
    """Making this traces the model's code, and may read the first batches. All workers must."""

    def __init__(self, model: Any, dataset: tf.data.Dataset, needed: bool) -> None:
        self.model, self.dataset = model, dataset
        self._count = model.strategy.num_replicas_in_sync
        self._is_ready_made = isinstance(dataset.element_spec, ReplicaBatches)
        self._step: DividedStep | None = None
        if self._count == 1 or model.replica_math != "global" or model.run_eagerly:
            return
        if not needed and cluster.worker_count(model.strategy) == 1:
            return
        cluster.agree(model.strategy, f"starts training at step {model.global_step}")
        self._input = StepInput(dataset.element_spec, model.strategy)
        given = model.batch_sizes.get(Mode.TRAIN)
        usual = None if self._is_ready_made else usual_size(dataset)
        self._size = self._input.size or usual or given
        if single_batches.is_marked(dataset):
            self._observed("single")
            self._step = self._traced(Sizing(self._size))
        elif given and not self._is_ready_made:  # It was global before, so it was not multiplied.
            self._step = self._traced(Sizing(self._size, self._count))
        elif reason := self._join():
            self._observed("single")
            tf.get_logger().warning(_SINGLE, reason)
            self._take_one_batch()
        elif self._observed(self._kind()):
            self._take_one_batch()
        assert self._step is not None
        cluster.agree(model.strategy, f"takes {self._step.sizing} with {self._step.input.paddings}")

    def step_for(self, dataset: tf.data.Dataset) -> DividedStep | None:
        """For batches as `dataset` has them. None where each replica runs the model's own code."""
        return self._step and self._step.reading(dataset.element_spec)

    def _observed(self, kind: str) -> bool:
        return hooks.observer.sharing(kind, isinstance(self.dataset.element_spec, ShardBatches))

    def _kind(self) -> str:
        assert self._step is not None
        plain = "ready-made" if self._is_ready_made else "multiplied"
        return "stretched" if self._step.sizing.is_stretched else plain

    def _traced(self, sizing: Sizing) -> DividedStep:
        return DividedStep(self.model, self.dataset.element_spec, sizing)

    @functools.cached_property
    def _first(self) -> list[Any]:
        batches, self.dataset = joining.first_batches(self.dataset, self.model.strategy)
        return batches

    def _own_size(self) -> int:
        """That of a full batch in one process."""
        if self._size:
            return int(self._size // self._count)
        most = max((int(examples_in(x)) for x in self._first), default=0)
        return most if self._is_ready_made else -(-most // self._count)

    def _join(self) -> str | None:
        """Make the step for the batch of all replicas, or say why there is none."""
        if not self._input.can_be_joined():
            return "its batches do not have their examples on the first axis"
        try:
            self._step = self._traced(Sizing(self._size, self._count))
            tie = self._tie(self._step)
        except SHAPE_ERRORS as error:
            cause = str(error).strip().rpartition("\n")[2].partition(" for '{{node")[0]
            tie = f"the model fails on a larger one ({cause})"
        if tie is not None and (obstacle := self._stretch()):
            return f"{tie}, and {obstacle}"
        assert self._step is not None
        if tie is None and (reason := self._misread_size(self._step)):
            return reason
        if not self._is_ready_made:
            return None
        step = self._step
        if reason := joining.misread_axis(step.analysis):
            return reason
        if step.input.is_settled(step.analysis.used):
            return None
        if reason := joining.unlike(self._first, step.input, step.analysis.used):
            return reason
        self.dataset = joining.apart_where_unlike(self.dataset, step.input, step.analysis.used)
        return None

    def _tie(self, step: DividedStep) -> str | None:
        if self._size and self._size % self._count:  # No multiplication made it.
            return None
        tie = functools.partial(batch_assumptions.tie, step.analysis)
        return ((self._size or tie(None)) and tie(self._own_size())) or None

    def _stretch(self) -> str | None:
        if (own := self._own_size()) <= 1:
            return "a batch of one does not show which ops span it"
        self._step = self._traced(Sizing(own, is_stretched=True))
        return self._step.indivisible or stretching.stretch(self._step.analysis, own)

    def _misread_size(self, step: DividedStep) -> str | None:
        """Where the code takes a number for the batch size that is not that of the global batch."""
        is_guess = self._is_ready_made and step.size and not self._size
        if is_guess and step.size != self._own_size() * self._count:
            return "its batches do not have the size that the model's setting names"
        seen = step.size if step.shows_size else None
        for each in batch_divisors.scalings(step.analysis, seen):
            if (seen and each.is_count_of(seen)) or (self._size or 0) % self._count:
                continue
            if (own := self._own_size()) > 1 and each.is_count_of(own):
                return f"{each.op.name} divides a sum by a number that may be the batch size"
        return None

    def _take_one_batch(self) -> None:
        own = self._own_size()
        # A replica's rows of one tensor must be its rows of all.
        divides = own > 1 and (
            not self._is_ready_made or joining.are_even(self._first, self._input)
        )
        self.dataset = single_batches.one_at_a_time(self.dataset, own, self.model.strategy)
        self._step = self._traced(Sizing(own, divides=divides))
