"""Keeps Python's cycle collector away from syntax trees."""

import contextlib
import gc
from collections.abc import Iterator

_WORTH_COLLECTING = 500_000  # Objects.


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
    """Free the cycles made since the last time, such as rules' closures, once they may be many."""
    if gc.get_count()[0] > _WORTH_COLLECTING:
        gc.collect(0)


def spare_new_objects() -> None:
    """Make them old unexamined, or the end of a pause would look at each."""
    gc.freeze()
    gc.unfreeze()
