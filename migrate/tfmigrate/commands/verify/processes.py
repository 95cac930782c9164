"""Runs a program under its probe, alone or as a cluster, and leaves no process behind."""

import contextlib
import dataclasses
import functools
import json
import os
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfmigrate.analysis import varying_seeds
from tfmigrate.analysis.catalog import support
from tfmigrate.commands.verify.containment.keeping import Statuses, kept
from tfmigrate.commands.verify.containment.orders import Start
from tfmigrate.commands.verify.probes.job import Job
from tfmigrate.commands.verify.probes.recording import STOPPED, Recording
from tfmigrate.commands.verify.sandbox import Sandbox

_LAUNCHER = Path(__file__).with_name("probes") / "launch.py"
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 5  # For the other workers to tell their side of a failure.


@dataclasses.dataclass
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
    sandbox: Sandbox,
    jobs: Sequence[Job],
    environments: Sequence[Mapping[str, str]],
    timeout: float,
    task: str = "program",
) -> list[Outcome]:
    """One process for each job, all in one sandbox. `task` is the module of the probes to run."""
    outcomes = [Outcome(Path(job.recording)) for job in jobs]
    commands = []
    shared: dict[str, Any] = {
        "set_order": str(support.sources() / "_core/set_order.py"),
        "varying_seeds": varying_seeds.__file__,
    }
    for job, outcome in zip(jobs, outcomes, strict=True):
        outcome.folder.mkdir(parents=True)
        job_file = str(outcome.folder / "job.json")
        dataclasses.replace(job, real_mounts=sandbox.real_mounts(), **shared).save(job_file)
        words = sandbox.command(command) if task == "program" else command
        commands.append([python, str(_LAUNCHER), task, job_file, *words])
    common = {"TF_CPP_MIN_LOG_LEVEL": "2", "MPLBACKEND": "agg", **os.environ}
    common.pop("TF_CONFIG", None)
    common |= {"PYTHONUNBUFFERED": "1", **sandbox.environment()}
    starts = [
        Start(command, sandbox.folder, {**common, **environment}, outcome.output, outcome.errors)
        for command, outcome, environment in zip(commands, outcomes, environments, strict=True)
    ]
    cluster = json.loads(environments[0].get("TF_CONFIG", "{}")).get("cluster", {})
    ports = [int(address.rpartition(":")[2]) for address in cluster.get("worker", [])]
    with kept(sandbox.orders(starts, [each.folder for each in outcomes], ports)) as statuses:
        _wait(statuses, outcomes, timeout)
    return outcomes


def _wait(statuses: Statuses, outcomes: Sequence[Outcome], timeout: float) -> None:
    deadline, failed = time.monotonic() + timeout, False
    while True:
        running, ended = [], statuses()
        for index, outcome in enumerate(outcomes):
            status = ended.get(index)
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
