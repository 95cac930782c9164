"""Runs many training steps in one call, straight from a dataset's iterator."""

import sys
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import cluster, unfetched_ops, variables
from .._core.step import Step
from .._distribute import host_ops
from .._distribute.batches import ShardBatches, own_rows
from .._distribute.input_check import InputCheck
from .._distribute.sending_ahead import SentAhead, is_cut, shows_early_reading
from .._distribute.shards import ShardReader
from .._distribute.side_by_side import run_on_replicas
from .._private import model_internals
from .deferred_checks import NanWatch, counted_steps, nan_loss
from .scoring import MEASURED, only_metrics_restart
from .sharing import Sharing

_SECONDS_PER_RUN = 1.0  # Timed checkpoints and Ctrl-C wait about this long at most.
# The states of the loop. They are int32, which a GPU keeps in the host's memory.
_GOES_ON, _ARRIVED, _NAN, _NO_INPUT = range(4)
_KEPT_ON_GPUS = (tf.float16, tf.float32, tf.float64, tf.int64, tf.bool)


class _CountingLogs(dict[str, Any]):
    """TF1 updated a metric that training only logged in the steps that fetched the log."""

    on_read: Callable[[str], None] = staticmethod(lambda key: None)

    def __getitem__(self, key: str) -> Any:
        self.on_read(key)
        return super().__getitem__(key)


class Training:
    """One `fit`'s traced loop. Making it creates the variables."""

    def __init__(
        self, model: Any, dataset: tf.data.Dataset, needed: bool, sharing: Sharing
    ) -> None:
        self.model, self.dataset = model, own_rows(dataset, model.strategy)
        if cluster.worker_count(model.strategy) > 1 and dataset.options().deterministic is False:
            self.dataset = self.dataset.with_options(_in_order())
        self.exhausted = False
        self.pace = 1  # The steps that fit into one run.
        self.callbacks: list[keras.callbacks.Callback] = []
        self._logs: dict[str, Any] = {}
        self.uncounted: dict[str, tuple[tf.Variable, set[str]]] = {}
        self._one_at_a_time = False
        self._input: Any = None
        self.measured: list[str] = []  # The logs that are running metrics.
        self._loss_sum: tf.Variable | None = None
        self._summed_steps = 0
        self._divided = sharing.step_for(self.dataset)
        self._sharded = isinstance(dataset.element_spec, ShardBatches)
        strategy = model.strategy
        self.check = InputCheck(dataset, self.dataset, strategy)
        self._gpus = [] if model.run_eagerly else host_ops.gpus_of(strategy)
        self._counter = strategy.experimental_local_results(model.step_counter)[0]
        self._nans = NanWatch(self._counter) if self._gpus else None
        self._rises: set[int | None] = set()  # What a step adds to the global step.
        if model.run_eagerly and strategy.num_replicas_in_sync > 1:
            raise ValueError("run_eagerly needs a single replica. Debug in one process.")
        # Even with no step to run, a cluster must make its variables while all workers are here.
        if needed or cluster.worker_count(strategy) > 1:
            cluster.agree(strategy, f"starts training at step {model.global_step}")
            self.rewind()

    def rewind(self) -> None:
        self.exhausted, strategy = False, self.model.strategy
        if isinstance(self._input, tf.data.Iterator):
            model_internals.restart_iterator(self._input, self.dataset)
            return
        if self._sharded:
            self._input = ShardReader(self.dataset, strategy)
        elif self._gpus and not shows_early_reading(self.dataset, unless_prefetched=True):
            first = cluster.first_replica(strategy)
            self._input = SentAhead(self.dataset, self._gpus, first, strategy.num_replicas_in_sync)
        else:
            self._input = iter(self.dataset)
        self._loop: Any = self._steps
        if not self.model.run_eagerly:
            specs = [tf.TensorSpec([], dtype) for dtype in (tf.int32, tf.int64, tf.int32)]
            self._loop = tf.function(self._steps, autograph=False).get_concrete_function(*specs)
            cluster.agree(strategy, "creates no more variables")

    def run(self, count: int, last_step: int, summarizes: bool) -> int:
        """Run up to `count` steps, short of `last_step`, and return how many ran.

        `summarizes` says whether the last of them is one to write summaries of.
        """
        started = time.monotonic()
        ran, state, now = 0, _GOES_ON, self.model.global_step
        limit = tf.constant(last_step, tf.int64)
        with self.check.watching():
            while state == _GOES_ON and ran < count and now < last_step:
                most = tf.constant(min(count - ran, self._most_steps(last_step - int(now))))
                summary_at = tf.constant(count - ran - 1 if summarizes else -1, tf.int32)
                steps, state, now = self._call(most, limit, summary_at)
                ran += steps
        self.exhausted = bool(state == _NO_INPUT)
        self.model.store.untouched.clear()
        if state == _NAN:
            raise nan_loss(self.model.global_step)
        fitting = int(ran) * _SECONDS_PER_RUN / max(time.monotonic() - started, 1e-6)
        self.pace = int(np.clip(fitting, 1, self.model.steps_per_execution))
        self.check.after(int(ran))
        self._summed_steps += int(ran)
        return int(ran)

    @property
    def _known_rise(self) -> int | None:
        """On a GPU the loop counts its steps, where it can, since asking the GPU would stall it."""
        return next(iter(self._rises)) if len(self._rises) == 1 else None

    def _most_steps(self, distance: int) -> int:
        rise = self._known_rise
        return 1 if self._one_at_a_time else -(-distance // rise) if rise else sys.maxsize

    def _call(self, *arguments: tf.Tensor) -> list[Any]:
        try:
            return [x.numpy() for x in self._loop(*arguments)]
        finally:  # Also if a later step has failed on what that one left.
            if self._nans is not None:
                self._nans.check()

    def logs(self) -> dict[str, Any]:
        """What the last step recorded."""
        return {name: x.numpy() for name, x in self._logs.items() if name not in self.uncounted}

    def restart_metrics(self) -> None:
        with only_metrics_restart(self.model):
            self.model.reset_metrics()
            self.model.store.restart_local()
        for made in self._divided.trace.variables.values() if self._divided else ():
            for spare in made.spares.values():  # What this worker's other replicas count in.
                spare.assign(made.variable)

    def take_mean_loss(self) -> float:
        """Of the steps since this was last called."""
        assert self._loss_sum is not None
        mean, self._summed_steps = float(self._loss_sum.numpy()) / self._summed_steps, 0
        self._loss_sum.assign(0.0)
        return mean

    def counting(self, logs: dict[str, Any]) -> dict[str, Any]:
        """`logs`, which have the last step counted in a metric when its log is read."""
        totals = [(self._logs[key].read_value(), *entry) for key, entry in self.uncounted.items()]

        def count(key: str) -> None:
            for total, variable, readers in totals:
                copies = self.model.strategy.experimental_local_results(variable)
                for copy in copies if key in readers else ():
                    tf.raw_ops.AssignVariableOp(resource=copy.handle, value=total)

        counting = _CountingLogs(logs)
        counting.on_read = count
        return counting

    def _steps(self, most: tf.Tensor, last_step: tf.Tensor, summary_at: tf.Tensor) -> Any:
        def goes_on(count: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
            with tf.device(host_ops.HOST):
                return tf.equal(state, _GOES_ON) & (count < most)

        def body(count: tf.Tensor, _: tf.Tensor) -> Any:
            with tf.device(host_ops.HOST):
                summarizes = tf.equal(count, summary_at)
            state = self._advance(summarizes)
            if self._known_rise is None:
                has_arrived = self._counter.read_value() >= last_step
                state = tf.maximum(state, tf.cast(has_arrived, tf.int32) * _ARRIVED)
            with tf.device(host_ops.HOST):
                return count + tf.cast(state < _NO_INPUT, tf.int32), state

        start = tf.constant(0), tf.constant(_GOES_ON)
        count, state = tf.while_loop(goes_on, body, start, parallel_iterations=1)
        return count, state, self._counter.read_value()

    def _advance(self, summarizes: tf.Tensor) -> tf.Tensor:
        """Train on the next batch. Returns the state of the loop."""
        if self._sharded:
            more, batch = self._input.next()
        else:
            with tf.device(host_ops.HOST):
                optional = self._input.get_next_as_optional()
                more, batch = optional.has_value(), lambda: self._batch_in(optional)
        return tf.cond(
            more, lambda: self._train(batch(), summarizes), lambda: tf.constant(_NO_INPUT)
        )

    def _batch_in(self, optional: tf.experimental.Optional) -> Any:
        sent = isinstance(self._input, SentAhead)
        with tf.device(host_ops.HOST):
            batch = self.check.kept(optional.get_value()[0] if sent else optional)
        return self._input.join(batch) if sent else batch

    def _train(self, batch: Any, summarizes: tf.Tensor) -> tf.Tensor:
        one_step = self.model.train_step if self._divided is None else self._divided.on_replica
        return self._on_all_replicas(lambda: one_step(batch), batch, summarizes)

    def _on_all_replicas(
        self, replica_step: Callable[[], Step], batch: Any, summarizes: tf.Tensor
    ) -> tf.Tensor:
        steps: list[Step] = []
        run_on_replicas(self.model.strategy, lambda: steps.append(replica_step()))
        first = steps[0]
        # Within one call, a collective must have the same shape each time that it runs.
        self._one_at_a_time |= first.varying_collectives
        self.callbacks, self.model.summary_kinds = first.callbacks, first.summaries
        self.uncounted |= first.uncounted
        if MEASURED in first.collected:
            self._measure(steps)
        always = [value for name, value in first.logs.items() if name not in first.summaries]
        fetched = [always, [each.fetched for each in steps]]
        skipped = unfetched_ops.skip_unfetched(fetched, self.model.store.local.values())
        if self._gpus:
            cuts = is_cut(batch, len(self._gpus), self.model.strategy.num_replicas_in_sync)
            host_ops.keep_on_host(batch if cuts else [], steps)
            self._rises.add(counted_steps(self._counter))
        # Variables carry the logs out of the loop, whose outputs would need known shapes.
        for name, value in first.logs.items():
            if name not in self._logs:
                self._logs[name] = _holder(value, self._gpus)
            if unfetched_ops.is_among(value, skipped):
                _assign_if(summarizes, self._logs[name], value, skipped)
            else:
                self._logs[name].assign(value)
        if self._nans is None:
            return tf.cast(tf.math.is_nan(first.logs["loss"]), tf.int32) * _NAN
        self._nans.note(first.logs["loss"])
        return tf.constant(_GOES_ON)

    def _measure(self, steps: list[Step]) -> None:
        first, self.measured = steps[0], steps[0].collected[MEASURED]
        if self._divided is None:  # A worker's replicas count in the same variables, in turn.
            first.logs |= {name: steps[-1].logs[name] for name in self.measured}
        loss = tf.cast(first.logs["loss"], tf.float64)
        if self._loss_sum is None:
            self._loss_sum = _holder(loss, self._gpus)
        self._loss_sum.assign_add(loss)


def _in_order() -> tf.data.Options:
    options = tf.data.Options()
    options.deterministic = True
    return options


def _assign_if(
    wanted: tf.Tensor, holder: tf.Variable, value: tf.Tensor, skipped: list[tf.Operation]
) -> None:
    """A summary that runs Python or a check does so only in the steps that are written."""

    def assign() -> None:
        holder.assign(unfetched_ops.traced_again(value, skipped))

    tf.cond(wanted, assign, lambda: None)


def _holder(value: tf.Tensor, gpus: list[str]) -> tf.Variable:
    """A log stays on the GPU that computed it until it is read."""
    dtype = value.dtype
    stays = gpus and dtype in _KEPT_ON_GPUS and host_ops.is_gpu(value.device or gpus[0])

    def make() -> tf.Variable:
        with tf.device(gpus[0] if stays else host_ops.HOST):
            return tf.Variable(tf.zeros([], dtype), shape=tf.TensorShape(None), trainable=False)

    return variables.outside_step(make)
