"""A fault of ours costs one file its conversion, and never the run."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, module_of
from tfmigrate.base.faults import fault_in
from tfmigrate.base.findings import Finding
from tfmigrate.engine.context import Retreat, Withdrawal


class _Fault(Exception):
    """Raised from an error, to name the file that was being worked on."""

    def __init__(self, path: PurePosixPath) -> None:
        super().__init__(f"while converting {path}")
        self.path = path


@contextlib.contextmanager
def working_on(path: PurePosixPath) -> Iterator[None]:
    try:
        yield
    except (Retreat, Withdrawal):
        raise
    except Exception as error:
        raise _Fault(path) from error


def blame(error: Exception, candidates: frozenset[PurePosixPath]) -> list[Finding]:
    """A finding for the file that `error` came from, or for every one if nothing tells."""
    paths = [*_looked_at(error)]
    cause: BaseException = error
    if isinstance(error, _Fault):
        paths, cause = [error.path], error.__cause__ or error
    blamed = [path for path in paths if path in candidates][:1] or sorted(candidates)
    return [fault_in(path, cause) for path in blamed]


def _looked_at(error: Exception) -> Iterator[PurePosixPath]:
    """The files that the failing code held a part of, the innermost first."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for value in frame.f_locals.values():
            # The object may be half made, or its tree discarded.
            with contextlib.suppress(AttributeError):
                yield (value if isinstance(value, Module) else module_of(value)).path
