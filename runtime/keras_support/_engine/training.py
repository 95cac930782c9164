"""Runs many training steps in one call, straight from a dataset's iterator."""

import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import cluster, unfetched_ops, variables
from .._core.step import Step
from .._distribute.batches import ShardBatches, own_rows
from .._distribute.input_check import InputCheck
from .._distribute.shards import ShardReader
from .._distribute.side_by_side import run_on_replicas
from .sharing import Sharing

_SECONDS_PER_RUN = 1.0  # Timed checkpoints and Ctrl-C wait about this long at most.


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
        self._divided = sharing.step_for(self.dataset)
        self._sharded = isinstance(dataset.element_spec, ShardBatches)
        strategy = model.strategy
        self.check = InputCheck(dataset, self.dataset, strategy)
        if model.run_eagerly and strategy.num_replicas_in_sync > 1:
            raise ValueError("run_eagerly needs a single replica. Debug in one process.")
        # Even with no step to run, a cluster must make its variables while all workers are here.
        if needed or cluster.worker_count(strategy) > 1:
            cluster.agree(strategy, f"starts training at step {model.global_step}")
            self.rewind()

    def rewind(self) -> None:
        self.exhausted, strategy = False, self.model.strategy
        self._input: Any = (
            ShardReader(self.dataset, strategy) if self._sharded else iter(self.dataset)
        )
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
        ran, more, healthy, now = 0, True, True, self.model.global_step
        limit = tf.constant(last_step, tf.int64)
        with self.check.watching():
            while more and healthy and ran < count and now < last_step:
                most = tf.constant(1 if self._one_at_a_time else count - ran)
                summary_at = tf.constant(count - ran - 1 if summarizes else -1, tf.int32)
                steps, more, healthy, now = (x.numpy() for x in self._loop(most, limit, summary_at))
                ran += steps
        self.exhausted = not more
        self.model.store.untouched.clear()
        if not healthy:
            raise FloatingPointError(f"The loss is NaN at step {self.model.global_step}.")
        fitting = int(ran) * _SECONDS_PER_RUN / max(time.monotonic() - started, 1e-6)
        self.pace = int(np.clip(fitting, 1, self.model.steps_per_execution))
        self.check.after(int(ran))
        return int(ran)

    def logs(self) -> dict[str, Any]:
        """What the last step recorded."""
        return {name: x.numpy() for name, x in self._logs.items() if name not in self.uncounted}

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
        def goes_on(count: tf.Tensor, more: tf.Tensor, healthy: tf.Tensor, step: tf.Tensor) -> Any:
            return more & healthy & (count < most) & (step < last_step)

        def body(count: tf.Tensor, *_: tf.Tensor) -> Any:
            more, healthy = self._advance(tf.equal(count, summary_at))
            return count + tf.cast(more, tf.int32), more, healthy, self._step_now()

        start = (tf.constant(0), tf.constant(True), tf.constant(True), self._step_now())
        return tf.while_loop(goes_on, body, start, parallel_iterations=1)

    def _step_now(self) -> tf.Tensor:
        counters = self.model.strategy.experimental_local_results(self.model.step_counter)
        return counters[0].read_value()

    def _advance(self, summarizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Train on the next batch. Returns whether there was one, and whether its loss is sound."""
        if self._sharded:
            more, batch = self._input.next()
        else:
            optional = self._input.get_next_as_optional()
            more, batch = optional.has_value(), lambda: self.check.kept(optional)
        return more, tf.cond(
            more, lambda: self._train(batch(), summarizes), lambda: tf.constant(True)
        )

    def _train(self, batch: Any, summarizes: tf.Tensor) -> tf.Tensor:
        one_step = self.model.train_step if self._divided is None else self._divided.on_replica
        return self._on_all_replicas(lambda: one_step(batch), summarizes)

    def _on_all_replicas(
        self, replica_step: Callable[[], Step], summarizes: tf.Tensor
    ) -> tf.Tensor:
        steps: list[Step] = []
        run_on_replicas(self.model.strategy, lambda: steps.append(replica_step()))
        first = steps[0]
        # Within one call, a collective must have the same shape each time that it runs.
        self._one_at_a_time |= first.varying_collectives
        self.callbacks, self.model.summary_kinds = first.callbacks, first.summaries
        self.uncounted |= first.uncounted
        always = [value for name, value in first.logs.items() if name not in first.summaries]
        fetched = [always, [each.fetched for each in steps]]
        skipped = unfetched_ops.skip_unfetched(fetched, self.model.store.local.values())
        # Variables carry the logs out of the loop, whose outputs would need known shapes.
        for name, value in first.logs.items():
            if name not in self._logs:
                self._logs[name] = _holder(value.dtype)
            if unfetched_ops.is_among(value, skipped):
                _assign_if(summarizes, self._logs[name], value, skipped)
            else:
                self._logs[name].assign(value)
        return ~tf.math.is_nan(first.logs["loss"])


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


def _holder(dtype: tf.DType) -> tf.Variable:
    def make() -> tf.Variable:
        with tf.device("CPU:0"):
            return tf.Variable(tf.zeros([], dtype), shape=tf.TensorShape(None), trainable=False)

    return variables.outside_step(make)
