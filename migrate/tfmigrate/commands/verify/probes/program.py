"""Runs the user's command as `python` would, and records how it ended."""

from __future__ import annotations

import os
import re
import runpy
import sys
import traceback

from . import (
    channels_first,
    converted,
    files,
    gpu_questions,
    legacy,
    legacy_cudnn,
    legacy_replicas,
    patching,
    randomness,
)
from .job import Job
from .recording import Writer

_PASSING_ON = re.compile(r"original[\w.]*\(|_function\(|compiled\(|runpy\.|next\(self\._own|iter\(")


def run(job: Job, command: list[str]) -> None:
    writer = Writer(job.recording)
    patching.watch_imports()
    files.install(job)
    gpu_questions.install(job, writer)
    if not job.gpu:
        channels_first.install()
    if not job.reference:
        legacy_cudnn.install(writer)
        legacy_replicas.install(job, writer)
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


def _is_ours(project: str, frames: traceback.StackSummary) -> bool:
    """Whether the error arose in a probe's own work, and not in a call that it only passed on."""
    for frame in reversed(frames):
        if os.path.dirname(frame.filename) == os.path.dirname(__file__):
            return frame.filename != files.__file__ and not _PASSING_ON.search(frame.line or "")
        if patching.in_project(project, frame.filename):
            return False
    return False


def _execute(command: list[str]) -> None:
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        sys.path[0] = os.path.dirname(os.path.abspath(command[0]))
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")
