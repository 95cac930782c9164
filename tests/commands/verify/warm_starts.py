"""Forks programs from one process that has imported TensorFlow, which saves most of their time."""

import contextlib
import multiprocessing
import os
import runpy
import sys
import tempfile

from tfmigrate.commands.verify import processes
from tfmigrate.commands.verify.containment.keeping import kept
from tfmigrate.commands.verify.containment.orders import Kind

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tensorflow", "keras"])


def _run(start):
    os.setsid()
    os.chdir(start.folder)
    os.environ.clear()
    os.environ.update(start.environment)
    tempfile.tempdir = None
    for number, path in enumerate((start.output, start.errors), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    # The tests have their own route to keras_support, and the program must use its own.
    sys.path[:] = ["", *(x for x in sys.path if not os.path.isdir(f"{x}/keras_support"))]
    sys.argv = list(start.command[1:])
    runpy.run_path(sys.argv[0], run_name="__main__")


@contextlib.contextmanager
def _forked(orders):
    if orders.containment.kind is not Kind.NONE:  # Workers need hash seeds of their own.
        with kept(orders) as statuses:
            yield statuses
        return
    process = _FORKS.Process(target=_run, args=tuple(orders.starts))
    process.start()
    try:
        yield lambda: {} if process.exitcode is None else {0: process.exitcode}
    finally:
        process.kill()
        process.join()


def use(monkeypatch):
    monkeypatch.setattr(processes, "kept", _forked)


def in_use():
    return processes.kept is _forked
