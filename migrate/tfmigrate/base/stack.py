"""Room to recurse through deep syntax trees."""

import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

MAX_DEPTH = 1500
_RECURSION_LIMIT = 20 * MAX_DEPTH
_STACK_BYTES = 256 * 2**20
_Result = TypeVar("_Result")


def with_deep_stack(work: Callable[[], _Result]) -> _Result:
    """Run `work` with room to recurse through any tree up to `MAX_DEPTH` levels deep."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            with warnings.catch_warnings():
                # What Python thinks of the user's escapes is not part of the report.
                warnings.filterwarnings("ignore", module="<unknown>")
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    limit, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        threading.Thread(target=run, daemon=True).start()
        return outcome.result()
    finally:
        threading.stack_size(size)
        if outcome.done():
            sys.setrecursionlimit(limit)
