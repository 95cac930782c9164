"""Runs one job in a process of its own, within its limits of time and memory."""

import contextlib
import subprocess
import sys
import threading
import time

import psutil

from tfmigrate.commands.batch.records import Job, Record

_COMMAND = [sys.executable, "-m", "tfmigrate.commands.batch.job"]
_POLL_SECONDS = 0.25


def supervise(job: Job, stop: threading.Event | None = None) -> Record:
    job.folder.mkdir(parents=True, exist_ok=True)
    with (
        (job.folder / "log.txt").open("ab") as log,
        subprocess.Popen(
            _COMMAND, cwd=job.folder, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0
        ) as process,
    ):
        tree = psutil.Process(process.pid)
        try:
            assert process.stdin
            process.stdin.write(job.to_json().encode() + b"\n")
            failure = _watch(job, process, tree, stop or threading.Event())
        finally:
            kill_tree(tree)
    record = job.load()
    if failure:
        record.failure, record.cause = failure, ""
        job.save(record)
    return record


def kill_tree(process: psutil.Process) -> None:
    members = _members(process)
    # Its children first only if it is this process; otherwise it could start more meanwhile.
    for member in reversed(members) if process == psutil.Process() else members:
        with contextlib.suppress(psutil.Error):
            member.kill()


def _watch(
    job: Job, process: "subprocess.Popen[bytes]", tree: psutil.Process, stop: threading.Event
) -> str:
    """Why the job had to be given up, if it had."""
    deadline = time.monotonic() + job.timeout
    while not stop.is_set():
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = process.wait(_POLL_SECONDS)
            return f"The job ended with exit status {status}; see the log." if status else ""
        if time.monotonic() > deadline:
            return f"Still running after {job.timeout:g} s. Raise --timeout, or see the log."
        if sum(map(_resident_bytes, _members(tree))) > job.memory_mb * 2**20:
            return f"It used more than {job.memory_mb:,} MB. Raise --memory, or lower --jobs."
    return ""


def _members(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
