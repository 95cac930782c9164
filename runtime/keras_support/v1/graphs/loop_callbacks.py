"""Callbacks for a `Monitor`. One with a `wanted` method has the step compute those values too."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ..._core import cluster, meetings, step, unfetched_ops
from ...callbacks.step_timer import StepTimer
from . import events
from .saving import WeightSaver
from .steps import compiled_step

_LEAST_WAIT_SECS = 60  # For a step that timed summaries can join.


def _now(model: Any) -> int | None:
    return None if model.existing_counter is None else int(model.global_step)


class Request(NamedTuple):
    """What a callback adds to a step."""

    fetches: Any
    feed: Any = None


class LoopCallback(keras.callbacks.Callback):
    """A base for a program's own callbacks, which may add to each step and take steps too."""

    _request = Request(None)

    def on_ready(self, logs: Any = None) -> None:
        """Called before the first step, after every callback's `on_train_begin`."""

    def fetches(self) -> Any:
        """Called before each step. Return a `Request`, or what `fetched` should give after it."""

    def fetched(self, logs: Any) -> Any:
        return logs.get(f"fetched:{id(self)}")

    def stop(self) -> None:
        """End the loop after this step."""
        self.model.stop_training = True

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        asked = self.fetches()
        self._request = asked if isinstance(asked, Request) else Request(asked)

    def wanted(self) -> dict[str, Any]:
        fetches = self._request.fetches
        return {} if fetches is None else {f"fetched:{id(self)}": self.model.find(fetches)}

    def fed(self) -> dict[Any, Any]:
        return dict(self._request.feed or {})


class FeedFrom(LoopCallback):
    """Feeds each step what `feed_fn` returns."""

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        super().__init__()
        self.feed_fn = feed_fn

    def fetches(self) -> Request:
        return Request(None, self.feed_fn())


class FinalValues(keras.callbacks.Callback):
    """Computes `final_ops` when the loop ends, and keeps the results in `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        super().__init__()
        self._results, self._feed = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    @compiled_step
    def _compute(self) -> Any:
        return self._results

    def on_train_end(self, logs: Any = None) -> None:
        self.final_ops_values = self._compute(feed=self._feed)


class SaveWeights(keras.callbacks.Callback):
    """Saves every so many steps or seconds, into an empty directory at once, and at the end."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: WeightSaver | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Sequence[Any] | None = None,
        at_end: bool = True,
    ) -> None:
        super().__init__()
        self.directory, self._saver = (
            os.fspath(checkpoint_dir),
            saver or (scaffold and scaffold.saver),
        )
        self._prefix = os.path.join(self.directory, checkpoint_basename)
        self._secs, self._steps, self._at_end = save_secs, save_steps, at_end
        self._listeners = list(listeners or [])

    def on_train_begin(self, logs: Any = None) -> None:
        empty = tf.train.latest_checkpoint(self.directory) is None
        cluster.agree(self.model.strategy, f"finds {'no' if empty else 'a'} checkpoint")
        self._saver = self._saver or WeightSaver(model=self.model)
        self._saved_step, self._saved_at = _now(self.model), time.monotonic()
        for listener in self._listeners:
            listener.set_model(self.model)
            listener.begin()
        if empty:
            self._save()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._steps and self.model.global_step >= (self._saved_step or 0) + self._steps:
            self._saved_step = self.model.global_step
            self._save()
        elif self._secs and meetings.from_chief(time.monotonic() - self._saved_at > self._secs):
            self._save()

    def on_train_end(self, logs: Any = None) -> None:
        now = _now(self.model)
        if self._at_end and (now is None or now != self._saved_step):
            self._save()
        for listener in self._listeners:
            listener.end(now)

    def _save(self) -> None:
        assert self._saver is not None
        self._saved_at = time.monotonic()
        for listener in self._listeners:
            listener.before_save(_now(self.model))
        self._saver.save(self.model, self._prefix, _now(self.model))
        for listener in self._listeners:
            listener.on_checkpoint(_now(self.model))


class WriteSummaries(keras.callbacks.Callback):
    """Writes `summary_op`, or else all of the model's summaries, every so many steps."""

    def __init__(
        self,
        save_steps: int | None = None,
        output_dir: Any = None,
        summary_writer: events.EventWriter | None = None,
        summary_op: Any = None,
    ) -> None:
        super().__init__()
        self._writer = summary_writer or events.EventWriter(output_dir)
        self._steps, self._summaries, self._due = save_steps or 100, summary_op, 0
        self._key = f"summaries:{id(self)}"

    def on_train_begin(self, logs: Any = None) -> None:
        with self.model.tracing():
            chosen = events.all_summaries() if self._summaries is None else self._summaries
            self._summaries = (
                None if chosen is None else events.merge_summaries(tf.nest.flatten(chosen))
            )

    def wanted(self) -> dict[str, Any]:
        due = self._summaries is not None and (_now(self.model) or 0) >= self._due
        return {self._key: self._summaries} if due else {}

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._key in logs:
            now = _now(self.model) or 0
            self._writer.add_summary(logs[self._key], now)
            self._due = now + self._steps

    def on_train_end(self, logs: Any = None) -> None:
        self._writer.flush()


class TimedSummaries(WriteSummaries):
    """A supervisor's, which join a step that reads their inputs anyway, and so use up no batch.

    If no step does, they take one of their own, as TF1's did: when overdue, or else at the end.
    """

    def __init__(self, secs: float, writer: events.EventWriter, summary_op: Any) -> None:
        super().__init__(None, None, writer, summary_op)
        self._secs, self._due_at, self._are_written = secs, 0.0, False
        self._fits: dict[tuple[tf.Operation, ...], bool] = {}

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        self._due_at = time.monotonic()

    def on_train_end(self, logs: Any = None) -> None:
        if self._fits and not self._are_written:
            self._write_alone()
        super().on_train_end(logs)

    def wanted(self) -> dict[str, Any]:
        return {}

    def wanted_beside(self, fetches: Any) -> dict[str, Any]:
        if not meetings.from_chief(time.monotonic() >= self._due_at):
            return {}
        key = tuple(unfetched_ops.ops_of(fetches))
        if key not in self._fits:
            self._fits[key] = self._inputs(self._summaries) <= self._inputs(key)
        if self._fits[key]:
            self._due_at, self._are_written = time.monotonic() + self._secs, True
            return {self._key: self._summaries}
        overdue = time.monotonic() >= self._due_at + max(self._secs, _LEAST_WAIT_SECS)
        if not any(self._fits.values()) and meetings.from_chief(overdue):
            self._write_alone()
        return {}

    @compiled_step
    def _compute(self) -> Any:
        return self._summaries

    def _write_alone(self) -> None:
        self._due_at, self._are_written = time.monotonic(), True
        with contextlib.suppress(tf.errors.OpError):  # Their input has ended, or must be fed.
            self._writer.add_summary(self._compute(), _now(self.model) or 0)

    def _inputs(self, results: Any) -> set[tf.Operation]:
        ops, captures = (
            unfetched_ops.behind(unfetched_ops.ops_of(results)),
            self.model.trace.captures(),
        )
        return {x for x in ops if x.type == "Placeholder" and x.outputs[0].name not in captures}


class LogSpeed(keras.callbacks.Callback):
    """Logs the steps per second."""

    def __init__(self, every_n_steps: int | None = 100, every_n_secs: float | None = None) -> None:
        super().__init__()
        self._timer = StepTimer(every_n_secs, every_n_steps)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if meetings.alone(self._timer.should_trigger_for_step)(self.model.global_step):
            seconds, steps = self._timer.update_last_triggered_step(self.model.global_step)
            if seconds and steps:
                tf.get_logger().info("global_step/sec: %g", steps / seconds)


class StopOnNaN(keras.callbacks.Callback):
    """Ends training when `loss_tensor` is NaN: with an error, unless that is not wanted."""

    def __init__(self, loss_tensor: tf.Tensor, fail_on_nan_loss: bool = True) -> None:
        super().__init__()
        self._key = step.current().unique("log", "", "watched")
        self._loss, self._fails = loss_tensor, fail_on_nan_loss

    def wanted(self) -> dict[str, Any]:
        return {self._key: self._loss}

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if np.isnan(logs[self._key]).any():
            if self._fails:
                raise FloatingPointError("The loss is NaN.")
            self.model.stop_training = True
