"""Callbacks that end training once the evaluations say so. They run on the chief."""

import operator
import os
import sys
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, meetings, variables
from .evaluations import read_eval_metrics
from .step_timer import StepTimer

_FLAG = "signal_early_stopping/STOP"


class StopWhen(keras.callbacks.Callback):
    """Asks `should_stop_fn` after the first step, and then every so many seconds or steps."""

    def __init__(
        self,
        should_stop_fn: Callable[[], bool],
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> None:
        super().__init__()
        self._should_stop, self._timer = should_stop_fn, StepTimer(run_every_secs, run_every_steps)

    def on_train_begin(self, logs: Any = None) -> None:
        # TF1's hook saved a flag, and cannot resume from a checkpoint that lacks it.
        checkpoint = self.model.checkpoint
        if checkpoint is not None and (
            not checkpoint.loaded or _FLAG in checkpoint.variable_names()
        ):
            with self.model.store.creating(self.model):
                variables.get_variable(_FLAG, False)

    def steps_until_due(self) -> int:
        last = self._timer.last_triggered_step()
        if last is None:
            return 1
        return int(last + (self._timer.every_steps or sys.maxsize) - self.model.global_step)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        now = self.model.global_step
        if self._timer.should_trigger_for_step(now):
            self._timer.update_last_triggered_step(now)
            if (
                cluster.worker_index(self.model.strategy) == 0
                and meetings.alone(self._should_stop)()
            ):
                tf.get_logger().info("Stopping early at step %d.", now)
                self.model.stop_training = True


class _StopOnMetric(StopWhen):
    """Looks at the evaluations in `eval_dir` from the step `min_steps` on."""

    def __init__(
        self,
        metric_name: str,
        limit: float,
        *,
        mode: str,
        eval_dir: str | None = None,
        min_steps: int = 0,
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> None:
        super().__init__(lambda: self._decide(self._history()), run_every_secs, run_every_steps)
        if mode not in ("min", "max"):
            raise ValueError(f'mode is "min" or "max", not {mode!r}.')
        self.metric_name, self.limit = metric_name, limit
        self.eval_dir, self.min_steps = eval_dir, min_steps
        self.is_better = operator.lt if mode == "min" else operator.gt

    def _history(self) -> dict[int, float]:
        found = read_eval_metrics(
            self.eval_dir or os.path.join(self.model.checkpoint.directory, "eval")
        )
        return {
            at: scores[self.metric_name] for at, scores in found.items() if at >= self.min_steps
        }

    def _decide(self, history: dict[int, float]) -> bool:
        raise NotImplementedError


class StopAtTarget(_StopOnMetric):
    """Stops once the metric has been better than `limit`."""

    def _decide(self, history: dict[int, float]) -> bool:
        return any(self.is_better(value, self.limit) for value in history.values())


class StopOnPlateau(_StopOnMetric):
    """Stops once `limit` steps have passed without a new best value."""

    def _decide(self, history: dict[int, float]) -> bool:
        best: int | None = None
        for at, value in history.items():
            if best is None or self.is_better(value, history[best]):
                best = at
            if at - best >= self.limit:
                return True
        return False
