"""Keeps Python's cycle collector away from syntax trees."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Trees are millions of long-lived objects. Collections would take half of a run's time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def collect_new_cycles() -> None:
    """Free the cycles made since the last call, such as rules' closures. Older objects rest."""
    gc.collect(0)
