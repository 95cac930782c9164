"""Restores, saves and calls back around a program's own training loop."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from . import cluster, events, step
from .fed_model import FedModel
from .saving import WeightSaver


class Monitor:
    """Make it once the model is complete, and take the model's steps inside `watching()`.

    `callbacks` are told of every step, and of the values that they asked the model to record.
    """

    def __init__(
        self,
        model: FedModel,
        checkpoint_dir: Any = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        chief_callbacks: Sequence[keras.callbacks.Callback] | None = None,
        *,
        save_checkpoint_secs: float | None = 600,
        save_checkpoint_steps: int | None = None,
        save_summaries_steps: int | None = 100,
        summary_dir: Any = None,
        saver: WeightSaver | None = None,
        checkpoint_basename: str = "model.ckpt",
        init_fn: Callable[[FedModel], Any] | None = None,
        saves_at_end: bool = True,
    ) -> None:
        self.model, self._init_fn, self._saves_at_end = model, init_fn, saves_at_end
        chief = cluster.worker_index(model.strategy) == 0
        self._callbacks = [*(callbacks or []), *((chief and chief_callbacks) or [])]
        self._directory = os.fspath(checkpoint_dir) if checkpoint_dir else None
        self.save_path = self._directory and os.path.join(self._directory, checkpoint_basename)
        self._every_steps = save_checkpoint_steps
        self._every_secs = None if save_checkpoint_steps else save_checkpoint_secs
        self._summary_steps, summary_dir = save_summaries_steps, summary_dir or self._directory
        self.summary_writer = events.EventWriter(summary_dir) if summary_dir else None
        self.saver: Any = saver or (WeightSaver(model=model) if model.store.saved else None)
        with model.tracing():
            wanted = self.summary_writer is not None and save_summaries_steps
            self._summaries = events.all_summaries() if wanted else None
        self._steps, self._summary_due = 0, 0
        self._saved_step, self._saved_at = self._now(), time.monotonic()

    @property
    def global_step(self) -> tf.Variable | None:
        return self.model.existing_counter

    def _now(self) -> int | None:
        return None if self.global_step is None else int(self.global_step.numpy())

    def should_stop(self) -> bool:
        return bool(self.model.stop_training)

    def request_stop(self) -> None:
        self.model.stop_training = True

    stop = request_stop

    def summary_computed(self, model: FedModel, summary: Any, global_step: Any = None) -> None:
        if self.summary_writer is not None:
            self.summary_writer.add_summary(summary, global_step or self._now())

    def start(self) -> FedModel:
        """Start from the latest checkpoint, or else from the variables' first values."""
        latest = tf.train.latest_checkpoint(self._directory) if self._directory else None
        if latest:
            self.saver.restore(self.model, latest)
        else:
            self.model.initialize()
            if self._init_fn is not None:
                self._init_fn(self.model)
        self.model.reset_metrics()
        cluster.agree(self.model.strategy, f"starts at step {self._now()}")
        self._saved_step, self._saved_at = self._now() if latest else None, time.monotonic()
        self.model.stop_training = False
        for callback in self._callbacks:
            callback.set_model(self.model)
            callback.set_params({"steps": None})
            callback.on_train_begin(None)
        self.model.observe(self)
        return self.model

    @contextlib.contextmanager
    def watching(self) -> Iterator[FedModel]:
        """The end of a dataset ends the block, as if the loop had ended."""
        self.start()
        try:
            with contextlib.suppress(tf.errors.OutOfRangeError):
                yield self.model
        finally:
            self.model.observe(None)
        self.finish()

    def finish(self) -> None:
        self.model.observe(None)
        for callback in self._callbacks:
            callback.on_train_end(None)
        if self._saves_at_end and self._saves() and self._now() != self._saved_step:
            self.saver.save(self.model, self.save_path, self._now())
        if self.summary_writer is not None:
            self.summary_writer.flush()

    def _saves(self) -> bool:
        return bool(self.save_path and self.saver and (self._every_steps or self._every_secs))

    def before_step(self) -> dict[str, Any]:
        """What else the step should compute."""
        for callback in self._callbacks:
            callback.on_train_batch_begin(self._steps, None)
        due = self._summaries is not None and (self._now() or 0) >= self._summary_due
        return {":summaries": self._summaries} if due else {}

    def after_step(self, logs: dict[str, Any]) -> None:
        now = self._now()
        if ":summaries" in logs:
            self.summary_computed(self.model, logs.pop(":summaries"))
            self._summary_due = (now or 0) + (self._summary_steps or 0)
        for callback in self._callbacks:
            callback.on_train_batch_end(self._steps, logs)
        self._steps += 1
        if self._every_steps:
            due = (now or 0) - (self._saved_step or 0) >= self._every_steps
        else:
            due = time.monotonic() - self._saved_at > (self._every_secs or 0)
        if due and self._saves():  # Clocks differ between workers, so nobody waits for this save.
            self.saver.write(self.model, self.save_path, now)
            self._saved_at = time.monotonic()
            self._saved_step = now if self._every_steps else self._saved_step


class StopOnNaN(keras.callbacks.Callback):
    """Ends training when `loss_tensor` is NaN: with an error, unless that is not wanted."""

    def __init__(self, loss_tensor: tf.Tensor, fail_on_nan_loss: bool = True) -> None:
        super().__init__()
        self._key, self._fails = step.current().unique("log", "", "watched"), fail_on_nan_loss
        step.record(self._key, loss_tensor)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if np.isnan(logs[self._key]).any():
            if self._fails:
                raise FloatingPointError("The loss is NaN.")
            self.model.stop_training = True
