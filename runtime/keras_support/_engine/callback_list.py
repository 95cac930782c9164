"""The callbacks that take part in one `fit`, `evaluate` or `predict`."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import keras

from .._core import cluster, meetings, step

Callbacks = Sequence[keras.callbacks.Callback] | None


class CallbackList:
    """The callbacks of one run. Keras's list would call them from other threads."""

    def __init__(self, model: Any, callbacks: Callbacks, phase: str, **params: Any) -> None:
        self.model, self.phase, self.params = model, phase, params
        self.members: list[keras.callbacks.Callback] = []
        progress = [keras.callbacks.ProgbarLogger()] if params["verbose"] else []
        if phase == "train":  # The others may yet test for what the chief is about to write.
            meetings.wait_for_workers()
        self.join([*model.attached, *(callbacks or []), *progress])

    def join(self, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        for callback in callbacks:
            callback.set_model(self.model)
            callback.set_params(self.params)
            self.members.append(callback)
            _hook(callback, f"{self.phase}_begin")(None)

    def tell(self, event: str, *args: Any) -> None:
        for callback in self.members:
            _hook(callback, event)(*args)
        if event == "train_end":  # The program may go on to read what the chief's callbacks wrote.
            meetings.wait_for_workers()


def _hook(callback: keras.callbacks.Callback, event: str) -> Any:
    hook = getattr(callback, f"on_{event}")
    return meetings.alone(hook) if getattr(callback, "runs_on_chief_alone", False) else hook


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
    return 1 if watches_batches(callback, "train") else sys.maxsize
