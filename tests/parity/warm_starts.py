"""Forks programs from one process that has imported TensorFlow, which saves most of their time.

The probe then comes too late to redirect all of TensorFlow's writers, so a program that is started
this way must keep to relative paths.
"""

import inspect
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import types

from tfmigrate.parity import processes

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tensorflow", "keras"])


def _bind_late():
    """The probe changes these in their own module, which is too late for their public names."""
    file_io = sys.modules["tensorflow.python.lib.io.file_io"]
    gfile = sys.modules["tensorflow"].io.gfile
    for name, function in list(vars(gfile).items()):
        if inspect.isfunction(function) and function.__module__ == file_io.__name__:
            own = function.__name__
            setattr(gfile, name, lambda *a, own=own, **k: getattr(file_io, own)(*a, **k))


def _run(command, folder, environment, outputs):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    _bind_late()
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY), number)
    # The tests have their own route to keras_support, and the program must use its own.
    sys.path[:] = ["", *(x for x in sys.path if "importable" not in x)]
    sys.argv = command[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")


def _popen(command, *, cwd, env, stdout, stderr, **options):
    if "TF_CONFIG" in env:  # Workers need hash seeds of their own.
        return subprocess.Popen(command, cwd=cwd, env=env, stdout=stdout, stderr=stderr, **options)
    process = _FORKS.Process(target=_run, args=(command, cwd, env, (stdout.name, stderr.name)))
    process.start()
    return types.SimpleNamespace(pid=process.pid, poll=lambda: process.exitcode, wait=process.join)


def use(monkeypatch):
    stand_in = types.SimpleNamespace(Popen=_popen, DEVNULL=subprocess.DEVNULL)
    monkeypatch.setattr(processes, "subprocess", stand_in)
