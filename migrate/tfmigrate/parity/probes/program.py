"""Runs the user's command as `python` would, and records how it ended."""

from __future__ import annotations

import os
import re
import runpy
import signal
import sys
import threading
import time
import traceback

from . import converted, legacy, patching, randomness, redirection
from .job import Job
from .overlay import Overlay
from .recording import Writer

_PASSING_ON = re.compile(r"original\w*\(|_function\(|compiled\(|runpy\.|next\(self\._own|iter\(")


def run(job_file: str, command: list[str]) -> None:
    job = Job.load(job_file)
    writer = Writer(job.recording)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    patching.watch_imports()
    redirection.install(Overlay(job.scratch, job.project, unprotected=job.recording))
    noise = randomness.install(job)
    (converted if job.reference else legacy).install(job, writer, noise)
    try:
        _execute(command)
    except SystemExit as error:
        if error.code not in (None, 0):
            writer.log("failed", error=f"It exited with {error.code!r}.", line="")
            raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        summary = "".join(traceback.format_exception_only(type(error), error))
        line = patching.user_line(job.project, frames)
        writer.log("failed", error=summary, line=line, in_probe=_is_ours(job.project, frames))
        raise
    writer.log("finished")


def _end_with(parent: int) -> None:
    """If tfmigrate is killed outright, nobody else would end this process and its children."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(0, signal.SIGKILL)


def _is_ours(project: str, frames: traceback.StackSummary) -> bool:
    """Whether the error arose in a probe's own work, and not in a call that it only passed on."""
    for frame in reversed(frames):
        if frame.filename.startswith(project):
            return False
        if os.path.dirname(frame.filename) == os.path.dirname(__file__):
            return not _PASSING_ON.search(frame.line or "")
    return False


def _execute(command: list[str]) -> None:
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        sys.path[0] = os.path.dirname(os.path.abspath(command[0]))
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")
