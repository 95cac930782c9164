"""What a worker holds in place of a file or a process that another has opened for all."""

import atexit
import contextlib
import functools
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from . import meetings
from .file_calls import FileCall


@functools.cache
def _scratch() -> str:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def decoy_for(call: FileCall) -> FileCall:
    """`call`, opening something that behaves as its file does and that nobody else sees."""
    if call.name.endswith("FileHandler"):  # One that rotates would rename the null device.
        return FileCall(logging.FileHandler, (os.devnull,), {})
    if call.only_writes:
        return call.redirected(os.devnull)
    path = call.path or ""
    copy = os.path.join(tempfile.mkdtemp(dir=_scratch()), os.path.basename(path))
    if os.path.isfile(path) and not call.mode.startswith(("w", "x")):
        shutil.copyfile(path, copy)
    return call.redirected(copy)


class SharedFile:
    """An open file, real on one worker. All wait for that one when they flush or close it."""

    def __init__(self, file: Any, call: FileCall, is_real: bool) -> None:
        buffering = call.kwargs.get("buffering", call.args[2] if len(call.args) > 2 else None)
        unbuffered = ["write"] if call.name == "open" and buffering in (0, 1) else []
        self._file, self._is_open = file, True
        self._is_null = not is_real and call.only_writes
        self._publishing = ["flush", "commit", *unbuffered]
        if not is_real and isinstance(getattr(file, "name", None), str):
            self.name = call.path

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._file, name)
        if self._is_null and name in ("fileno", "truncate"):  # `os.fsync` refuses the null device.
            return getattr(_null_file(), name)
        return functools.partial(self._call, name) if callable(member) else member

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name == "name":
            super().__setattr__(name, value)
        else:
            setattr(self._file, name, value)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Holds this object, which `open(path, "w").write(text)` would free before the write."""
        result = getattr(self._file, name)(*args, **kwargs)
        if name in self._publishing:
            meetings.wait_after_flush()
        return result

    def close(self) -> None:
        self._file.close()
        self._finish()

    def _finish(self) -> None:
        if self._is_open:
            self._is_open = False
            meetings.wait_for_workers()

    def __enter__(self) -> "SharedFile":
        self._file.__enter__()
        return self

    def __exit__(self, *error: Any) -> Any:
        handled = self._file.__exit__(*error)
        self._finish()
        return handled

    def __del__(self) -> None:
        """Programs leave it to Python to close a file, as in `dump(x, open(path, "wb"))`."""
        if self._is_open and not sys.is_finalizing():
            with contextlib.suppress(RuntimeError):  # The next meeting reports a failed worker.
                self._file = None
                self._finish()

    def __iter__(self) -> Iterator[Any]:
        yield from self._file

    def __contains__(self, key: Any) -> bool:
        return key in self._file

    def __getitem__(self, key: Any) -> Any:
        return self._file[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._file[key] = value


@functools.cache
def _null_file() -> Any:
    return tempfile.TemporaryFile()


Runner = Callable[[Callable[[], Any]], Any]
_PIPES = ("stdin", "stdout", "stderr")
_PROPERTIES = ("args", "pid", "returncode", "closed")


class SharedProcess:
    """A process or a pipe of one worker. `run` has that one act, and tells all what came of it."""

    def __init__(self, target: Any, run: Runner) -> None:
        self._target, self._run = target, run

    def __getattr__(self, name: str) -> Any:
        if name in _PROPERTIES:
            return self._run(lambda: getattr(self._target, name))
        if name in _PIPES:
            exists = self._run(lambda: getattr(self._target, name) is not None)
            return SharedProcess(getattr(self._target, name, None), self._run) if exists else None
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._run(
            lambda: getattr(self._target, name)(*args, **kwargs)
        )

    def __iter__(self) -> Iterator[Any]:
        while line := self.readline():
            yield line

    def __enter__(self) -> "SharedProcess":
        return self

    def __exit__(self, *error: Any) -> None:
        self._run(lambda: self._target.__exit__(*error))
