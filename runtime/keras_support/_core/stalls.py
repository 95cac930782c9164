"""Turns a step whose collectives never complete into an error.

TensorFlow's own timeout also counts the wait for a worker that is busy elsewhere, as the chief is
while it evaluates or saves. This counts only from the moment when all workers are in the step.
"""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Iterator

import tensorflow as tf

from .._private import device_internals

_SETTING, _DEFAULT_SECS = "KERAS_SUPPORT_STEP_TIMEOUT", 1800
_LOOKS = 20  # Looks are counted, not seconds, so time for which the process was suspended is not.


class _Watch:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.step: object = None  # Stands for the one that is running.
        if limit:
            threading.Thread(target=self._look, name="stalls", daemon=True).start()

    def _look(self) -> None:
        seen, looks = self.step, 0
        while True:
            time.sleep(self.limit / _LOOKS)
            step = self.step
            seen, looks = step, looks + 1 if step is not None and step is seen else 0
            if looks == _LOOKS:
                self._give_up()

    def _give_up(self) -> None:
        message = (
            f"A training step has not ended {self.limit:g} seconds after all replicas began it, so "
            "one of them seems to wait for an exchange that another never joins. Check the "
            "network between the workers, and that all run the same program. If a step can take "
            f"so long, set {_SETTING} to more seconds, or to 0 for no limit."
        )
        tf.get_logger().error(message)
        device_internals.abort_collectives(message)


@functools.cache
def _watch() -> _Watch:
    given = os.environ.get(_SETTING) or str(_DEFAULT_SECS)
    if not given.replace(".", "", 1).isdecimal():
        raise ValueError(f"{_SETTING} is {given!r}. Set it to seconds, or to 0 for no limit.")
    return _Watch(float(given))


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Inside this, all workers run the same steps, which should take a second or a single step."""
    watch = _watch()
    watch.step = object()
    try:
        yield
    finally:
        watch.step = None
