"""Turns a choice of outputs and inputs into a function that runs on one replica or on all."""

import functools
import re
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from ..._core import cluster
from ..._core.step import Mode
from ..._distribute import checksums, host_ops
from ..._distribute.augmentation import Freedom
from ..._distribute.copying import Copier
from ..._distribute.input_check import Comparisons
from ..._distribute.layouts import Indivisible
from ..._distribute.replicas import from_first_replica
from ..._distribute.side_by_side import run_on_replicas
from ..._private import trace_internals
from . import dividing, pruning
from .reading_ahead import rows_on_gpus
from .trace import Trace

_FEW_WEIGHTS = 1 << 18
# Ops that are slow with few weights, that wait, or that a single thread cannot run.
_NEEDS_THREADS = re.compile("Conv|Iterator|Dataset|Queue|PyFunc|Switch|Merge")


class Compiled:
    """Computes `targets`, which are tensors and ops of a model's trace, from the tensors `fed`."""

    def __init__(self, model: Any, targets: Sequence[Any], fed: Sequence[tf.Tensor]) -> None:
        self.model, self.trace, self.targets = model, model.trace, targets
        self.outputs = [target for target in targets if isinstance(target, tf.Tensor)]
        self._fed = {tensor.name for tensor in fed}
        self.ops = pruning.needed_ops(self.trace, targets, self._fed)
        captures = self.trace.captures()
        self._actions = [op for op in self.ops if op in self.trace.actions]
        reads = [op for op in self.ops if op in self.trace.sources]
        restarts = {op for op in self._actions if reads and op in self.trace.restarts}
        awaited = pruning.needed_ops(self.trace, reads, self._fed) if restarts else []
        self._may_follow_reads = restarts.difference(awaited)
        sources = [self.trace.sources[op] for op in self.ops if op in self.trace.sources]
        self.sources = list({id(source): source for source in sources}.values())
        self._refuse_unfed(captures)
        puts = [op for op in self.ops if op in self.trace.puts]
        self.early_puts = [op for op in puts if self._comes_first(op, reads)]
        self.late_puts = [op for op in puts if op not in self.early_puts]
        self.outputs += [tensor for op in self.late_puts for tensor in op.outputs]
        used = {x.name for x in [*self.outputs, *(x for op in self.ops for x in op.inputs)]}
        self.fed = [tensor for tensor in fed if tensor.name in used]
        self.inputs = [*self.fed, *(x for source in self.sources for x in source.tensors)]
        self.written = [x for op in self.ops for x in self.trace.written_variables(op, captures)]
        saved = {id(variable) for variable in model.store.saved.values()}
        self.writes = bool(self.written)
        self.trains = any(id(variable) in saved for variable in self.written)
        self._shuffles = any(op.type.startswith("Shuffle") for op in self.ops)
        self._draws = any(map(self.trace.draws, self.ops))
        varies = (self._draws or self.sources) and cluster.worker_count(model.strategy) > 1
        opaque = any(tensor.dtype == tf.variant for tensor in self.outputs)
        self.replicas = model.strategy.num_replicas_in_sync if self.trains or varies else 1
        self._learns = self.trains and any(op in self.trace.differentiations for op in self.ops)
        self.is_aside = self.trace.is_feeding and not self.trains
        self.replicas = 1 if opaque or self.is_aside else self.replicas
        self._refuse_feeder_that_writes()
        small = self.replicas == 1 and _suits_one_thread(self.trace, self.ops)
        self._executor = "SINGLE_THREADED_EXECUTOR" if small else ""
        self._functions: dict[tuple[str, ...], Any] = {}
        self._gpus = len(host_ops.gpus_of(model.strategy))
        self._divisions: dict[tuple[str, ...], dividing.Division] = {}
        in_cluster = cluster.worker_count(model.strategy) > 1
        self._comparisons = Comparisons(model.strategy) if in_cluster else None

    def actions(self) -> tuple[list[Any], list[Any]]:
        """Those that run before the step reads its batches, and those that run after that.

        A dataset that is both read and restarted is read first, unless the read must wait.
        """
        late = {op for op in self._may_follow_reads if self.trace.restarts[op].is_started}
        before = [self.trace.actions[op] for op in self._actions if op not in late]
        return before, [self.trace.actions[op] for op in self._actions if op in late]

    def _comes_first(self, put: tf.Operation, reads: list[tf.Operation]) -> bool:
        """A step may take what it puts. Values that the step must share are put when it ends."""
        trace = self.trace
        if not (reads or self._actions):
            return False
        behind = pruning.needed_ops(trace, [put], self._fed)
        if any(op in trace.sources or trace.writes(op) for op in behind):
            return False
        return not any(map(trace.draws, behind)) or put in pruning.needed_ops(trace, reads, ())

    def _refuse_feeder_that_writes(self) -> None:
        feeders = self.trace.feeders
        sets = self.trains and not self._learns and feeders is not None
        if sets and feeders.in_cluster and feeders.on_other_thread:
            raise RuntimeError(
                f"A thread that feeds a queue sets {self.written[0].name}, which each worker would "
                "do at another step. Set it in the training loop, or keep the value in Python."
            )

    def _shuffle_seed(self) -> int:
        return int(self.trace.feeders.seed) if self.is_aside else cluster.shared_seed() + 1

    def _refuse_unfed(self, captures: dict[str, Any]) -> None:
        for op in self.ops:
            provided = op in self.trace.sources or any(x.name in captures for x in op.outputs)
            if op.type == "Placeholder" and not provided:
                tensor = op.outputs[0]
                raise tf.errors.InvalidArgumentError(
                    None,
                    None,
                    f"This step needs the input {op.name!r}, of type {tensor.dtype.name} and shape "
                    f"{tensor.shape}. Add it to the feed.",
                )

    def __call__(self, values: list[tf.Tensor]) -> list[tf.Tensor]:
        """`values` are those of `inputs`; the results are those of `outputs`."""
        divided = self._learns and self.replicas > 1
        batches = self._batches(values) if divided else ()
        if self._comparisons is not None and (divided or self._learns_undivided):
            self._comparisons.of_step(self._checksums(values))
        if batches not in self._functions:
            self._functions[batches] = self._divided(batches) if divided else self._function(())
        if batches in self._divisions and not self._divisions[batches].suits(values):
            batches = ()
            self._functions[()] = self._functions.get(()) or self._function(())
        if batches in self._divisions and self._gpus:
            sent = (values[place] for place in self._divisions[batches].sent_ahead)
            values = [
                *values,
                *(x for each in sent for x in rows_on_gpus(each, self.model.strategy)),
            ]
        if self._shuffles:
            values = [*values, tf.constant(self._shuffle_seed(), tf.int64)]
        with tf.experimental.function_executor_type(self._executor):
            return trace_internals.flat_call(self._functions[batches], values)[:-1]

    def _checksums(self, values: list[tf.Tensor]) -> dict[str, checksums.Checksum]:
        freedoms = [Freedom.NONE] * len(self.fed)
        freedoms += [each for source in self.sources for each in source.freedoms()]
        chosen = [index for index, x in enumerate(self.inputs) if x.name in self._learned_from]
        named = {f"the input {self.inputs[index].op.name!r}": values[index] for index in chosen}
        return checksums.of_tensors(named, [freedoms[index] for index in chosen])

    @functools.cached_property
    def _learns_undivided(self) -> bool:
        """From rows, but with no gradient that it takes itself: as a stored train op or k-means."""
        if not self.trains or self.replicas == 1:
            return False
        return any(x.shape.rank != 0 and x.name in self._learned_from for x in self.inputs)

    @functools.cached_property
    def _learned_from(self) -> set[str]:
        """What only a summary is fed, such as a duration, may differ between workers."""
        captures = self.trace.captures()
        writes = [op for op in self.ops if self.trace.written_variables(op, captures)]
        behind = pruning.needed_ops(self.trace, writes, self._fed)
        return {tensor.name for op in behind for tensor in op.inputs}

    def _batches(self, values: list[tf.Tensor]) -> tuple[str, ...]:
        return dividing.batch_inputs(self.trace, self.inputs, values, self._sparse, self.replicas)

    @functools.cached_property
    def _sparse(self) -> list[dividing.Sparse]:
        return dividing.sparse_inputs(self.trace, self.ops, self.inputs)

    def _divided(self, batches: tuple[str, ...]) -> Any:
        try:
            if not batches:
                raise Indivisible("no input has a known rank and a row for each replica")
            return self._function(batches)
        except Indivisible as reason:
            message = "Every replica computes the whole batch of a training step, since %s."
            tf.get_logger().warning(message, reason)
            return self._function(())

    def _function(self, batches: tuple[str, ...]) -> Any:
        strategy, anew = self.model.strategy, bool(batches)
        ops = pruning.needed_ops(self.trace, self.targets, self._fed, anew) if anew else self.ops
        ops = [op for op in ops if op not in self.trace.sources]
        ends, division = (self.inputs, self.outputs), None
        if anew:
            division = dividing.Division(self.trace, ops, *ends, batches, self._sparse)
        # A step that makes a dataset runs on one replica of each worker, and may draw its rows.
        is_repeated = self.replicas > 1 or cluster.worker_count(strategy) > 1
        if self.is_aside:  # Threads compile their steps in any order.
            seed = self.trace.feeders.seed if is_repeated else None
            salt = zlib.crc32(" ".join(op.name for op in ops).encode()) >> 2
        else:
            seed = cluster.shared_seed() + 1 if self._draws and is_repeated else None
            salt = next(self.trace.salts) if self._draws else 0

        sent = [self.inputs[place] for place in division.sent_ahead] if division else []
        own_specs = [
            tf.TensorSpec([None, *x.shape[1:]], x.dtype) for x in sent for _ in range(self._gpus)
        ]

        def on_replica(*values: tf.Tensor) -> list[tf.Tensor]:
            given = {x.name: value for x, value in zip(self.inputs, values, strict=False)}
            copier = Copier(self.trace, given, seed, salt)
            copier.shuffle_seed = values[-1] if self._shuffles else None
            if division is None:
                copier.copy_all(ops)
                results = list(map(copier.whole, self.outputs))
            else:
                rows = values[len(self.inputs) :][: len(own_specs)]
                results = division.copy_own_rows(copier, _of_this_gpu(rows, self._gpus))
            results = list(map(from_first_replica, results))
            waited = [copier.ops[x] for x in self.targets if _is_op(x) and x in copier.ops]
            with tf.control_dependencies(waited):
                return [*results, tf.identity(0)]

        function = on_replica if self.replicas == 1 else self._on_all_replicas(on_replica)
        if self.late_puts and not self._learns:
            function.__name__ = "feeding_step"
        specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in self.inputs]
        specs += [*own_specs, *[tf.TensorSpec([], tf.int64)] * self._shuffles]
        compiled = tf.function(function, autograph=False).get_concrete_function(*specs)
        if division is not None:
            self._divisions[batches] = division
        if self.replicas > 1:
            cluster.agree(strategy, f"compiles a step of {len(ops)} ops, dividing {batches}")
        return compiled

    def _on_all_replicas(self, on_replica: Callable[..., Any]) -> Callable[..., Any]:
        steps = []

        def in_step(*values: tf.Tensor) -> Any:
            with self.model.stepping(Mode.TRAIN, self.replicas, 1 / self.replicas) as this:
                steps.append(this)
                return on_replica(*values)

        def function(*values: tf.Tensor) -> Any:
            results = run_on_replicas(self.model.strategy, in_step, *values)
            if self._gpus:
                host_ops.keep_on_host(values[: len(self.inputs)], steps)
            return list(self.model.strategy.experimental_local_results(results)[0])

        return function


def _of_this_gpu(rows: Sequence[tf.Tensor], gpus: int) -> Sequence[tf.Tensor]:
    """`rows` has those of each GPU for one input, then for the next."""
    index = tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group)
    return rows[index % gpus :: gpus] if rows else ()


def _suits_one_thread(trace: Trace, ops: Sequence[tf.Operation]) -> bool:
    """Whether handing ops to other threads would cost more than the ops do.

    An op that is worth it still spreads over the cores by itself.
    """
    weights = sum(made.variable.shape.num_elements() or 0 for made in trace.variables.values())
    if weights > _FEW_WEIGHTS or len(tf.config.list_logical_devices()) > 1:
        return False
    return not any(trace.calls_functions(op) or _NEEDS_THREADS.search(op.type) for op in ops)


def _is_op(target: Any) -> bool:
    return isinstance(target, tf.Operation)
