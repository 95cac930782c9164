"""Callbacks that change, for one `fit`, when it saves, evaluates and profiles."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, meetings
from .._core.step import Mode
from ..data.input_functions import dataset_from
from .checkpoints import Checkpoint
from .step_timer import StepTimer


class _Copies(Checkpoint):
    """Saves a model that is restored from somewhere else."""

    def restore(self, path: str | None = None) -> None:
        """The model's own checkpoint has done so."""


class SaveEvery(keras.callbacks.Callback):
    """Sets the pace of the model's `Checkpoint`, or saves in its place to another directory."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        listeners: Sequence[Any] | None = None,
        checkpoint_basename: str = Checkpoint.basename,
    ) -> None:
        super().__init__()
        self.directory, self.pace = os.fspath(checkpoint_dir), (save_secs, save_steps)
        self.saver, self.listeners = saver, list(listeners or [])
        self.basename = checkpoint_basename
        self._copies: list[Checkpoint] = []

    def on_train_begin(self, logs: Any = None) -> None:
        own = saving = self.model.checkpoint
        if os.path.normpath(own.directory) != os.path.normpath(self.directory):
            saving = _Copies(self.directory)
            saving.listeners = own.listeners
        self._copies = [] if saving is own else [saving]
        self._usual = own.every_secs, own.every_steps, own.basename
        own.every_secs = own.every_steps = None
        saving.every_secs, saving.every_steps, saving.basename = *self.pace, self.basename
        if self.saver is not None:
            self.saver.govern(saving, self.model.store.saved)
        for each in [*self._copies, *self.listeners]:
            each.set_model(self.model)
            each.on_train_begin(logs)

    def steps_until_due(self) -> int:
        return min((each.steps_until_due() for each in self._copies), default=sys.maxsize)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        for each in self._copies:
            each.on_train_batch_end(batch, logs)

    def on_train_end(self, logs: Any = None) -> None:
        for each in [*self._copies, *self.listeners]:
            each.on_train_end(logs)
        own = self.model.checkpoint
        own.every_secs, own.every_steps, own.basename = self._usual


class EvaluateEvery(keras.callbacks.Callback):
    """On the chief, evaluates the weights as they are: first, last, and every so many steps."""

    def __init__(
        self,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        name: str | None = None,
        every_n_steps: int = 100,
    ) -> None:
        super().__init__()
        self.input_fn, self.every_n_steps, self._done = input_fn, every_n_steps, 0
        self._options = {"steps": steps, "callbacks": callbacks, "name": name}

    @meetings.alone
    def _evaluate(self) -> None:
        if cluster.worker_index(self.model.strategy) == 0:
            dataset = dataset_from(self.input_fn, params=self.model.params, mode=Mode.EVAL)
            self.model.evaluate(dataset, **self._options)

    def steps_until_due(self) -> int:
        return self.every_n_steps - self._done % self.every_n_steps

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 0:  # Only now do all variables exist.
            self._evaluate()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._done = batch + 1
        if self._done % self.every_n_steps == 0:
            self._evaluate()

    def on_train_end(self, logs: Any = None) -> None:
        if self._done % self.every_n_steps:
            self._evaluate()
        self._done = 0


class Profile(keras.callbacks.Callback):
    """On the chief, traces one step in so many for TensorBoard's profiler."""

    def __init__(
        self, save_steps: int | None = None, save_secs: float | None = None, output_dir: Any = ""
    ) -> None:
        super().__init__()
        self._timer, self._directory = StepTimer(save_secs, save_steps), os.fspath(output_dir)
        self._tracing = False

    @meetings.alone
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        now = self.model.global_step
        if not cluster.worker_index(self.model.strategy) and self._timer.should_trigger_for_step(
            now
        ):
            self._timer.update_last_triggered_step(now)
            tf.profiler.experimental.start(self._directory or ".")
            self._tracing = True

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_train_end()

    def on_train_end(self, logs: Any = None) -> None:
        if self._tracing:
            self._tracing = False
            tf.profiler.experimental.stop()
