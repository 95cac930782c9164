"""The base of callbacks that act now and then, so that steps can run ahead in between."""

import sys
import time
from typing import Any

import keras


class Periodic(keras.callbacks.Callback):
    """Reports the first step of a run, and then one in so many steps or seconds."""

    def __init__(self, every_n_steps: int | None = None, every_n_secs: float | None = None) -> None:
        super().__init__()
        self.every_n_steps, self.every_n_secs = every_n_steps, every_n_secs
        self._restart()

    def _restart(self, logs: Any = None) -> None:
        self._done = self._due = 0
        self._reported_at = time.monotonic()

    on_train_begin = on_test_begin = on_predict_begin = _restart

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._done, self._due = 0, self._due - self._done  # Batches are numbered within an epoch.

    def steps_until_due(self) -> int:
        return self._due - self._done + 1

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._done, now = batch + 1, time.monotonic()
        late = self.every_n_secs is not None and now - self._reported_at >= self.every_n_secs
        if batch >= self._due or late:
            self._due, self._reported_at = batch + (self.every_n_steps or sys.maxsize), now
            if self.every_n_steps or self.every_n_secs is not None:
                self.report(logs)

    def report(self, logs: dict[str, Any]) -> None:
        raise NotImplementedError
