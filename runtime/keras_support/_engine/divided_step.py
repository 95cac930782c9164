"""A training step on several replicas that computes what one device would with the global batch.

The model's code is traced once, for the global batch. Each replica then runs its part of that.
"""

import contextlib
import dataclasses
from typing import Any

import tensorflow as tf

from .._core import cluster, step, unfetched_ops, variables
from .._core.step import Mode, Step
from .._distribute import batch_assumptions, replicas
from .._distribute.batches import ShardBatches
from .._distribute.copying import Copier
from .._distribute.layouts import OWN, WHOLE, BatchSize, Indivisible, Rows
from .._distribute.row_analysis import Analysis, Setting
from .._distribute.splitting import Splitter
from .._distribute.step_inputs import StepInput
from .._distribute.step_trace import StepTrace
from .._private import trace_internals

_SHAPE_ERRORS = (ValueError, TypeError, AssertionError, tf.errors.InvalidArgumentError)
_TIED = (
    "The model cannot run on the batch of all replicas, since %s. So each runs it on its own "
    "batch, and their losses are averaged. If that size is a number in the model's code, pass it "
    "through keras_support.whole_batch_size."
)


class TracedBatch:
    """What `train_step` is given while it is traced for the global batch."""

    def __init__(self, data: Any, trace: StepTrace, size: int | None) -> None:
        self.data, self.trace, self.size = data, trace, size


class TiedToOneBatch(Exception):
    """Why the model's code can run only on a batch of one replica's size."""


class DividedStep:
    def __init__(self, model: Any, batch: Any, usual_size: int | None) -> None:
        """Make this outside the replicas. `usual_size` is that of a full global batch."""
        self.model, self.input = model, StepInput(batch, model.strategy)
        self.size = self.input.size or usual_size or model.batch_sizes.get(Mode.TRAIN)
        if not self.input.can_be_joined():
            raise TiedToOneBatch("its batches do not have their examples on the first axis")
        # The last step may lack some replicas' ready-made batches, so their number stays open.
        is_open = self.input.size is None or self.input.is_ready_made
        for fixed in dict.fromkeys([None if is_open else self.input.size, self.input.size]):
            try:
                self._trace(fixed)
                break
            except _SHAPE_ERRORS as error:
                if self.input.size is None:
                    raise
                failure = str(error).strip().splitlines()[-1:]
        else:
            raise TiedToOneBatch(f"it fails for {self.size} examples ({' '.join(failure)})")
        self.size = self.step.batch_size
        self.seed = cluster.shared_seed() + 1
        self._find_variables()
        self._batch = BatchSize(self.size, fixed is not None)
        self.analysis, self.divides = self._analysed()
        count = model.strategy.num_replicas_in_sync
        if reason := batch_assumptions.tie(self.analysis, count, self.input.is_ready_made):
            raise TiedToOneBatch(reason)

    def _trace(self, fixed_size: int | None) -> None:
        self.trace = StepTrace()
        single = self.size == self.model.strategy.num_replicas_in_sync  # Its code may squeeze that.
        ranks = contextlib.nullcontext() if single else batch_assumptions.keeping_ranks()
        with self.trace.graph.as_default(), self.model.strategy.scope(), ranks:
            batch = TracedBatch(self.input.placeholders(fixed_size), self.trace, self.size)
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

    def _analysed(self) -> tuple[Analysis, bool]:
        logs, given = self.step.logs, self.input.layouts
        try:
            setting = Setting(self.trace, self._batch)
            analysis = Analysis(setting, self._ops, given, list(logs.values()), self.input.at_hand)
            for name, value in logs.items():
                # A histogram or an image is not worth an exchange in every step.
                sampled = name in self.step.summaries and isinstance(analysis.layout(value), Rows)
                analysis.want(value, OWN if sampled else WHOLE)
            return analysis, True
        except Indivisible as reason:
            message = "Every replica computes the whole batch of a training step, since %s."
            tf.get_logger().warning(message, reason)
        inputs = list(map(self.trace.graph.get_tensor_by_name, given))
        analysis = Analysis(Setting(self.trace, self._batch), [], given, inputs, self.input.at_hand)
        for tensor in inputs:
            analysis.want(tensor, WHOLE)
        return analysis, False

    def can_join(self) -> tf.Tensor | None:
        """Whether the replicas' batches form one, where only the running step can tell."""
        if not self.input.is_ready_made or batch_assumptions.inputs_are_equally_long(self.analysis):
            return None
        equal, strategy = self.input.has_equal_lengths(), self.model.strategy
        if not isinstance(self.input.batch, ShardBatches):
            return equal
        return (
            strategy.reduce("SUM", strategy.run(lambda: 1.0 - tf.cast(equal, tf.float32)), None)
            == 0
        )

    def on_replica(self) -> Step:
        """Add the running replica's part of the step to the function that is being traced."""
        this = Step(self.model, Mode.TRAIN, self.model.strategy.num_replicas_in_sync)
        with step.running(this):
            held = self.input.held()
            this.share = held.part.weighted(tf.constant(1.0))
            replicas.mark_local(this.share)
            copier = Copier(self.trace, held.whole, self.seed, 0)
            values = Splitter(self.analysis, copier, held.part, held.own).results()
            if not self.divides:
                copier = Copier(self.trace, copier.values, self.seed, 0)
                copier.copy_all(self._ops_of_one_replica())
                values = list(map(copier.whole, self.step.logs.values()))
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


def divided(model: Any, batch: Any, usual_size: int | None) -> DividedStep | None:
    """None where each replica is to run the model's code on a batch of its own."""
    if model.strategy.num_replicas_in_sync == 1 or model.replica_math != "global":
        return None
    try:
        return DividedStep(model, batch, usual_size)
    except TiedToOneBatch as reason:
        tf.get_logger().warning(_TIED, reason)
        return None


def _take_the_chiefs(seeds: list[tf.Variable], strategy: tf.distribute.Strategy) -> None:
    """Keras's layers draw for the whole batch, so every worker must draw the same."""
    chiefs = cluster.exchange(strategy, [seed.numpy().tolist() for seed in seeds])[0]
    for seed, value in zip(seeds, chiefs, strict=True):
        tf.raw_ops.AssignVariableOp(resource=seed.handle, value=tf.constant(value, seed.dtype))
