"""Finds out that one worker's input has ended while the others wait for it inside a step."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from .._core.line import Line

PATIENCE_SECS = 3.0  # After this, a worker that is still in its steps says how far it is.
_log = logging.getLogger(__name__)


class UnevenInputError(RuntimeError):
    pass


@contextlib.contextmanager
def watching(line: Line, batches_read: Callable[[], int]) -> Iterator[None]:
    """Run steps inside, on all workers. A thread speaks for one that a collective holds up."""
    done = threading.Event()

    def watch() -> None:
        try:
            while not done.wait(PATIENCE_SECS):
                _have_all_left(line, False, batches_read())
        except UnevenInputError as error:  # This worker's step fails once the other has gone.
            _log.error("%s", error)
        except RuntimeError:
            return  # Another worker has failed, which the step will report.

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    while not _have_all_left(line, True, batches_read()):
        pass


def _have_all_left(line: Line, has_left: bool, count: int) -> bool:
    heard = line.meet("the end of some steps", [has_left, count], [])
    most = max(read for _, read in heard.values())
    for worker, (left, read) in sorted(heard.items()):
        if left and read < most:
            raise UnevenInputError(
                f"The workers read different data: the input of worker {worker} ended after "
                f"{read} batches, and another's goes on. Give all the same files. If each is "
                "meant to have its own, pass the dataset to `fit` through `keras_support.sharded`."
            )
    return all(left for left, _ in heard.values())
