"""A training step on several replicas that computes what one device would with the global batch.

The model's code is traced once, for the global batch. Each replica then runs its part of that.
"""

import contextlib
import copy
import dataclasses
from typing import Any

import tensorflow as tf

from .._core import cluster, step, unfetched_ops, variables
from .._core.step import Mode, Step
from .._distribute import batch_assumptions, replicas, stretching
from .._distribute.copying import Copier
from .._distribute.layouts import OWN, WHOLE, BatchSize, Indivisible, Rows
from .._distribute.row_analysis import Analysis, Setting
from .._distribute.splitting import Splitter
from .._distribute.step_inputs import StepInput
from .._distribute.step_trace import StepTrace
from .._distribute.towers import Towers, towers_in
from .._private import trace_internals

SHAPE_ERRORS = (ValueError, TypeError, AssertionError, tf.errors.InvalidArgumentError)


@dataclasses.dataclass(frozen=True)
class Sizing:
    """The batch that the model's code is traced for."""

    size: int | None  # That of a full one, if it is known.
    batches: int = 1  # How many of one process's batches it holds.
    is_stretched: bool = False  # The steps take one such batch for each replica.
    divides: bool = True


@dataclasses.dataclass
class TracedBatch:
    """What `train_step` is given while it is traced for the global batch."""

    data: Any
    trace: StepTrace
    sizing: Sizing


class DividedStep:
    def __init__(self, model: Any, spec: Any, sizing: Sizing) -> None:
        """Make this outside the replicas. `spec` is that of a step's input."""
        self.model, self.sizing = model, sizing
        self.input = StepInput(spec, model.strategy, sizing.divides, sizing.is_stretched)
        fixed = self.input.size and sizing.size
        # The last step may lack some replicas' ready-made batches, so their number stays open.
        is_open = bool(fixed) and self.input.is_ready_made and not sizing.is_stretched
        if is_open:
            with contextlib.suppress(*SHAPE_ERRORS):
                self._trace(None)
                fixed = None
        if fixed or not is_open:
            self._trace(fixed)
        self.size = self.step.batch_size
        self.shows_size = bool(fixed) or "whole_batch_size" in self.step.collected
        self.seed = cluster.shared_seed() + 1
        self._find_variables()
        known = self.size, bool(fixed) or sizing.is_stretched, sizing.is_stretched
        self._batch = BatchSize(*known) if sizing.divides else BatchSize()
        self.analysis, self.indivisible = self._analysed()
        self._towers: Towers | None = None

    def reading(self, spec: Any) -> "DividedStep":
        """This step, for the same batches in another form, such as a worker's own rows."""
        again = copy.copy(self)
        again.input = self.input.reading(spec)
        if again.input.at_hand != self.input.at_hand:
            again.analysis, again.indivisible = again._analysed()
        if again.indivisible:
            message = "Every replica computes the whole batch of a training step, since %s."
            tf.get_logger().warning(message, again.indivisible)
        elif not self.sizing.is_stretched:
            towers = towers_in(again.analysis, self._ops, list(self.step.logs.values()))
            if towers is not None and towers.are_equal:
                self._want_logs(towers.analysis)
                again.analysis, again._towers = again._of_whole_inputs(), towers
        return again

    def _trace(self, fixed_size: int | None) -> None:
        self.trace = StepTrace()
        single = self.sizing.size == self.sizing.batches  # Its code may squeeze that.
        ranks = contextlib.nullcontext() if single else batch_assumptions.keeping_ranks()
        with self.trace.graph.as_default(), self.model.strategy.scope(), ranks:
            batch = TracedBatch(self.input.placeholders(fixed_size), self.trace, self.sizing)
            self.step: Step = self.model.train_step(batch)
            always = [x for name, x in self.step.logs.items() if name not in self.step.summaries]
            fetched = [always, self.step.fetched]
            unfetched_ops.skip_unfetched(fetched, self.model.store.local.values())
        self._ops = self.trace.graph.get_operations()

    def _find_variables(self) -> None:
        trace, strategy = self.trace, self.model.strategy
        changed = (x for op in self._ops if trace.writes(op) for x in op.inputs)
        written = {id(trace_internals.outermost(x)) for x in changed if x.dtype == tf.resource}
        seeds = {}
        stored = [*self.model.store.saved.values(), *self.model.store.local.values()]
        for used in [*stored, *trace_internals.used_variables(trace.graph)]:
            variable = strategy.extended.value_container(used)
            copies = strategy.experimental_local_results(variable)
            if len(copies) > 1 or id(copies[0].handle) in written:
                trace.remember(variable, None, copies)
                trace.other_copies.update(id(copy.handle) for copy in copies[1:])
                if "seed_generator_state" in variable.name:
                    seeds[id(variable.handle)] = trace.variables[id(variable.handle)].variable
        if seeds:
            variables.outside_step(lambda: _take_the_chiefs(list(seeds.values()), strategy))

    def _analysed(self) -> tuple[Analysis, str | None]:
        """With the reason, if it is one for a step that every replica computes whole."""
        logs, given = self.step.logs, self.input.layouts
        try:
            setting = Setting(self.trace, self._batch)
            analysis = Analysis(setting, self._ops, given, list(logs.values()), self.input.at_hand)
            self._want_logs(analysis)
            return analysis, None
        except Indivisible as reason:
            return self._of_whole_inputs(), str(reason)

    def _want_logs(self, analysis: Analysis) -> None:
        for name, value in self.step.logs.items():
            # A histogram or an image is not worth an exchange in every step.
            sampled = name in self.step.summaries and isinstance(analysis.layout(value), Rows)
            analysis.want(value, OWN if sampled else WHOLE)

    def _of_whole_inputs(self) -> Analysis:
        given = self.input.layouts
        inputs = list(map(self.trace.graph.get_tensor_by_name, given))
        analysis = Analysis(Setting(self.trace, self._batch), [], given, inputs, self.input.at_hand)
        for tensor in inputs:
            analysis.want(tensor, WHOLE)
        return analysis

    def on_replica(self, batch: Any) -> Step:
        """Add the running replica's part of the step to the function that is being traced."""
        this = Step(self.model, Mode.TRAIN, self.model.strategy.num_replicas_in_sync)
        with step.running(this):
            held = self.input.held(batch)
            if self.sizing.is_stretched:
                held.part = stretching.StretchedPart(held.part, self.size or 0)
            this.share = held.part.weighted(tf.constant(1.0))
            replicas.mark_local(this.share)
            copier = Copier(self.trace, held.whole, self.seed, 0)
            values = Splitter(self.analysis, copier, held.part, held.own).results()
            if self.indivisible:
                copier = Copier(self.trace, copier.values, self.seed, 0)
                copier.copy_all(self._ops_of_one_replica())
                values = list(map(copier.whole, self.step.logs.values()))
            elif self._towers is not None:
                copier = Copier(self.trace, copier.values, self.seed, 0)
                values = self._towers.splitter(copier).results()
        return dataclasses.replace(
            self.step,
            logs=dict(zip(self.step.logs, values, strict=True)),
            fetched=[copier.ops[op] for op in self._ops if op in copier.ops],
            varying_collectives=this.varying_collectives,
        )

    def _ops_of_one_replica(self) -> list[tf.Operation]:
        others = set(filter(self.trace.is_for_other_replicas, self._ops))
        for op in self._ops:
            if any(x.op in others for x in op.inputs):
                others.add(op)
        inputs = {x.op for x, _ in self.analysis.results}
        logged = unfetched_ops.behind(unfetched_ops.ops_of(self.step.logs))
        return trace_internals.inputs_first({*self._ops, *logged} - others - inputs)


def _take_the_chiefs(seeds: list[tf.Variable], strategy: tf.distribute.Strategy) -> None:
    """Keras's layers draw for the whole batch, so every worker must draw the same."""
    chiefs = cluster.exchange(strategy, [seed.numpy().tolist() for seed in seeds])[0]
    for seed, value in zip(seeds, chiefs, strict=True):
        tf.raw_ops.AssignVariableOp(resource=seed.handle, value=tf.constant(value, seed.dtype))
