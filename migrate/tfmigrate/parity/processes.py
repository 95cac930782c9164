"""Runs a program under its probe, alone or as a cluster, and leaves no process behind."""

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tfmigrate.errors import ToolError
from tfmigrate.parity.probes.job import Job
from tfmigrate.parity.probes.recording import STOPPED, Recording

_LAUNCHER = Path(__file__).with_name("probes") / "launch.py"
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 5  # For the other workers to tell their side of a failure.


@dataclass
class Outcome:
    """How one process ended. Its folder holds its recording and its output."""

    folder: Path
    problem: str = ""
    timed_out: bool = False

    @functools.cached_property
    def recording(self) -> Recording:
        return Recording(str(self.folder))

    @property
    def output(self) -> Path:
        return self.folder / "stdout.txt"

    @property
    def errors(self) -> Path:
        return self.folder / "stderr.txt"

    def last_output(self, lines: int = 25) -> str:
        with self.errors.open("rb") as stream:
            stream.seek(max(self.errors.stat().st_size - 16_000, 0))
            return "\n".join(stream.read().decode(errors="replace").splitlines()[-lines:])


def cluster_environments(count: int) -> list[dict[str, str]]:
    """Each worker hashes strings differently, as on a real cluster."""
    environments = [{"PYTHONHASHSEED": str(index + 1)} for index in range(count)]
    if count > 1:
        with contextlib.ExitStack() as stack:
            held = [
                stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in environments
            ]
            cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in held]}
        for index, environment in enumerate(environments):
            task = {"type": "worker", "index": index}
            environment["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": task})
    return environments


def run_probed(
    python: str,
    command: Sequence[str],
    folder: Path,
    jobs: Sequence[Job],
    environments: Sequence[Mapping[str, str]],
    timeout: float,
) -> list[Outcome]:
    """One process for each job, all started in `folder`."""
    outcomes = [Outcome(Path(job.recording)) for job in jobs]
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for job, outcome, environment in zip(jobs, outcomes, environments, strict=True):
            processes.append(_start(python, command, folder, job, outcome, environment))
        _wait(processes, outcomes, timeout)
    finally:
        for process in processes:
            end_process(process)
    return outcomes


def _start(
    python: str,
    command: Sequence[str],
    folder: Path,
    job: Job,
    outcome: Outcome,
    settings: Mapping[str, str],
) -> subprocess.Popen[bytes]:
    outcome.folder.mkdir(parents=True)
    job_file, temporary = outcome.folder / "job.json", Path(job.scratch, "tmp")
    job.save(str(job_file))
    temporary.mkdir(exist_ok=True)
    environment = {"TF_CPP_MIN_LOG_LEVEL": "2", "MPLBACKEND": "agg", **os.environ}
    environment.pop("TF_CONFIG", None)
    environment |= {"PYTHONUNBUFFERED": "1", **settings}
    environment |= {"TMPDIR": str(temporary), "PWD": str(folder)}
    with outcome.output.open("wb") as output, outcome.errors.open("wb") as errors:
        try:
            return subprocess.Popen(
                [python, str(_LAUNCHER), str(job_file), *command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError(
                f"{python} could not be run: {error.strerror}. Name a Python."
            ) from None


def _wait(
    processes: list[subprocess.Popen[bytes]], outcomes: list[Outcome], timeout: float
) -> None:
    deadline, failed = time.monotonic() + timeout, False
    while True:
        running = []
        for process, outcome in zip(processes, outcomes, strict=True):
            status = process.poll()
            if status is None and not (outcome.folder / STOPPED).exists():
                running.append(outcome)
            elif status:
                ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
                outcome.problem, failed = f"It {ending}.", True
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        if not running:
            return
        if time.monotonic() > deadline:
            for outcome in [] if failed else running:
                outcome.problem = f"It was still running after {timeout:g} s. See `--timeout`."
                outcome.timed_out = True
            return
        time.sleep(_POLL_SECONDS)


def output_of(command: Sequence[str], timeout: float = 30) -> str:
    """What a short command prints, or nothing if it fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.strip()


def end_process(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads its own group, with all that it started."""
    children: list[psutil.Process] = []
    with contextlib.suppress(psutil.Error):
        if process.poll() is None:
            children = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for child in children:
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.wait()
