"""The callbacks that take part in one `fit`, `evaluate` or `predict`."""

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np

from .._core import cluster, meetings, step
from .._private import model_internals

Callbacks = Sequence[keras.callbacks.Callback] | None

_Backup, _Board = keras.callbacks.BackupAndRestore, keras.callbacks.TensorBoard
_SAVERS = (_Backup, keras.callbacks.ModelCheckpoint)
_WRITERS = (*_SAVERS, _Board, keras.callbacks.CSVLogger)  # Keras would run these on each worker.


class CallbackList:
    """The callbacks of one run. Keras's list would call them from other threads."""

    def __init__(self, model: Any, callbacks: Callbacks, phase: str, **params: Any) -> None:
        self.model, self.phase, self.params = model, phase, params
        self.members: list[keras.callbacks.Callback] = []
        self._given = list(callbacks or [])
        listed = [*model.attached, *self._given]
        self._backups = [each for each in listed if isinstance(each, _Backup)]
        progress = [keras.callbacks.ProgbarLogger()] if params["verbose"] else []
        if phase == "train":  # The others may yet test for what the chief is about to write.
            meetings.wait_for_workers()
        self.join([*(each for each in listed if not isinstance(each, _Backup)), *progress])

    def join(self, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        for callback in callbacks:
            callback.set_model(self.model)
            callback.set_params(self.params)
            self.members.append(callback)
            self._call(callback, f"{self.phase}_begin", None)

    def resumed_epoch(self) -> int | None:
        """Call this once the model is built, which `BackupAndRestore` needs it to be."""
        if self._backups:
            self.model.built = True  # If it runs eagerly, its weights load as they are made.
            self.join(self._backups)
        epoch = model_internals.take_resumed_epoch(self.model)
        if self._backups:
            claim = f"resumes from its backup in epoch {epoch}, at step {self.model.global_step}"
            cluster.agree(self.model.strategy, claim)
        return epoch

    def tell(self, event: str, *args: Any) -> None:
        members = self.members
        if event == "train_end":  # The best weights must be back before the last save.
            members = sorted(
                members, key=lambda x: not isinstance(x, keras.callbacks.EarlyStopping)
            )
        for callback in members:
            self._call(callback, event, *args)
        if event == "train_end":  # The program may go on to read what the chief's callbacks wrote.
            meetings.wait_for_workers()

    def relay(self) -> keras.callbacks.Callback:
        """Tells a `fit`'s callbacks of its validation. A hook of TF1 served one kind of run."""
        hearing = [each for each in self._given if not _is_ours(each)]
        events = ["test_begin", "test_end"]
        if any(watches_batches(each, "test") for each in hearing):
            events += ["test_batch_begin", "test_batch_end"]

        def tell(event: str, *args: Any) -> None:
            for callback in hearing:
                self._call(callback, event, *args)

        return keras.callbacks.LambdaCallback(
            **{f"on_{event}": functools.partial(tell, event) for event in events}
        )

    def _call(self, callback: keras.callbacks.Callback, event: str, *args: Any) -> None:
        hook = getattr(callback, f"on_{event}")
        restores = event == "train_begin" and isinstance(callback, _Backup)
        writes = isinstance(callback, _WRITERS) and not restores
        if writes and cluster.worker_index(self.model.strategy):
            return
        plots = isinstance(callback, _Board | keras.callbacks.ProgbarLogger)
        if plots and isinstance(args[-1], dict):
            args = (*args[:-1], _numbers(args[-1]))
        is_alone = writes or getattr(callback, "runs_on_chief_alone", False)
        (meetings.alone(hook) if is_alone else hook)(*args)


def _numbers(logs: dict[str, Any]) -> dict[str, Any]:
    arrays = {name: np.asarray(x) for name, x in logs.items() if name != "global_step"}
    return {name: x.item() for name, x in arrays.items() if not x.ndim and x.dtype.kind in "fiu"}


def _is_ours(callback: keras.callbacks.Callback) -> bool:
    return any(kind.__module__.startswith("keras_support.") for kind in type(callback).__mro__)


def is_stock(callback: keras.callbacks.Callback) -> bool:
    """Whether it is or extends one of those that Keras comes with, which read metrics."""
    bases = (keras.callbacks.Callback, keras.callbacks.LambdaCallback)
    return any(x.__module__.startswith("keras.") and x not in bases for x in type(callback).__mro__)


def add_callbacks(
    callbacks: Iterable[keras.callbacks.Callback | None] | None, chief_only: bool = False
) -> None:
    """Have callbacks that the model's code made take part in the run that is starting."""
    this, given = step.current(), [each for each in callbacks or [] if each is not None]
    for callback in given:  # On every worker, since logs are averaged over all of them.
        getattr(callback, "record_tensors", lambda: None)()
        callback.runs_on_chief_alone = chief_only
    if not chief_only or cluster.worker_index(this.model.strategy) == 0:
        this.callbacks.extend(given)


def watches_batches(callback: keras.callbacks.Callback, phase: str) -> bool:
    """Whether `callback` does anything for each batch of "train" or of "test"."""
    kinds = [f"{phase}_batch", "batch"] if phase == "train" else [f"{phase}_batch"]
    hooks = [f"on_{kind}_{edge}" for kind in kinds for edge in ("begin", "end")]
    base = keras.callbacks.Callback
    return any(
        getattr(getattr(callback, x), "__func__", None) is not getattr(base, x) for x in hooks
    )


def steps_until_due(callback: keras.callbacks.Callback) -> int:
    """How many steps may run before `callback` must be called. It may say so itself."""
    if hasattr(callback, "steps_until_due"):
        return max(int(callback.steps_until_due()), 1)
    if type(callback) in _SAVERS and callback.save_freq == "epoch":
        return sys.maxsize
    if type(callback) is _Board and callback.update_freq == "epoch":
        return 1 if model_internals.is_profiling(callback) else sys.maxsize
    return 1 if watches_batches(callback, "train") else sys.maxsize
