"""Runs programs in turns, and notes what each had used whenever it printed a line.

A shared machine changes its speed by half within seconds. Programs that take short turns meet the
same changes, so their ratios hold where their times do not.
"""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_TIMEOUT_SECONDS = 600
_TURN_SECONDS = 0.15
# Both sides log the first step and every hundredth, by default.
_STEP = re.compile(r"loss = \S+, step = (\d+)")
_LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Program:
    python: str
    script: Path
    arguments: Sequence[object]  # Those after the model directory.
    workers: int = 1
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Moment:
    """What a process had used when it printed a line."""

    line: str
    seconds: float
    cpu_seconds: float
    bytes_read: int
    peak_bytes: int
    loopback_bytes: int  # Of all workers.

    @property
    def step(self) -> int | None:
        found = _STEP.search(self.line)
        return int(found[1]) if found else None


class Meter:
    """Counts how far a figure of the whole machine rises during a job's turns."""

    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        self._state: tuple[float, float | None] = 0, None  # One value, as threads share it.

    def start(self) -> None:
        self._state = self.total, self._read()

    def stop(self) -> None:
        self._state = self.total, None

    @property
    def total(self) -> float:
        earlier, start = self._state
        return earlier if start is None else earlier + self._read() - start


class Worker:
    def __init__(self, command: Sequence[object], environment: dict[str, str], job: "Job") -> None:
        self.moments: list[Moment] = []
        self.process = subprocess.Popen(
            list(map(str, command)),
            # With another hash seed, a worker would start again after its imports were marked.
            env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONHASHSEED": "0", **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._reader = threading.Thread(target=self._read, args=[job], daemon=True)
        self._reader.start()

    def _read(self, job: "Job") -> None:
        usage, figures = psutil.Process(self.process.pid), (0.0, 0, 0)
        for line in self.process.stdout or ():
            now = job.clock.total
            with contextlib.suppress(psutil.Error, OSError, TypeError):  # It may have ended.
                status = Path(f"/proc/{usage.pid}/status").read_text()
                peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024
                figures = sum(usage.cpu_times()[:2]), usage.io_counters().read_chars, peak
            self.moments.append(Moment(line.strip(), now, *figures, int(job.traffic.total)))

    @property
    def steps(self) -> list[Moment]:
        return list({x.step: x for x in self.moments[:] if x.step is not None}.values())

    def printed(self, line: str) -> bool:
        return any(moment.line == line for moment in self.moments[:])

    def at(self, start: str) -> Moment:
        return next(moment for moment in self.moments if moment.line.startswith(start))

    def since_import(self, moment: Moment, figure: str) -> float:
        return getattr(moment, figure) - getattr(self.at("imported"), figure)

    def per_step(self, figure: str) -> float:
        """The first hundred steps warm up."""
        _, first, *_, last = self.steps
        return (getattr(last, figure) - getattr(first, figure)) / (last.step - first.step)

    @property
    def rate(self) -> float:
        return 1 / self.per_step("seconds")

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._reader.join()


class Job:
    """The workers of one program, which are stopped outside their turns."""

    def __init__(self, program: Program, stack: contextlib.ExitStack) -> None:
        self.program, self.clock = program, Meter(time.monotonic)
        self.traffic = Meter(lambda: psutil.net_io_counters(pernic=True)["lo"].bytes_sent)
        model_dir = stack.enter_context(tempfile.TemporaryDirectory())
        command = [program.python, _LAUNCHER, program.script, model_dir, *program.arguments]
        self.workers: list[Worker] = []
        for environment in _cluster(program.workers):
            self.workers.append(Worker(command, {**program.environment, **environment}, self))
            stack.callback(self.workers[-1].end)
        self._signal(signal.SIGSTOP)

    def _signal(self, number: signal.Signals) -> None:
        for worker in self.workers:
            worker.process.send_signal(number)

    def run_until(self, done: Callable[["Job"], bool], most_seconds: float) -> None:
        end = time.monotonic() + most_seconds
        self.clock.start()
        self.traffic.start()
        self._signal(signal.SIGCONT)
        while time.monotonic() < end and not done(self):
            time.sleep(0.05)
        self._signal(signal.SIGSTOP)
        self.clock.stop()
        self.traffic.stop()
        if any(x.process.poll() for x in self.workers) or self.clock.total > _TIMEOUT_SECONDS:
            raise JobError(self)

    def all_printed(self, line: str) -> bool:
        return all(worker.printed(line) for worker in self.workers)


class JobError(RuntimeError):
    def __init__(self, job: Job) -> None:
        output = "\n".join(x.line for worker in job.workers for x in worker.moments[-30:])
        super().__init__(f"{job.program.script} failed, or ran out of time:\n{output}")
        self.job = job

    def mentions(self, text: str) -> bool:
        return any(text in x.line for worker in self.job.workers for x in worker.moments[:])


def _cluster(count: int) -> list[dict[str, str]]:
    if count == 1:
        return [{}]
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        jobs = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in held]}
    tasks = [{"type": "worker", "index": index} for index in range(count)]
    return [{"TF_CONFIG": json.dumps({"cluster": jobs, "task": task})} for task in tasks]


def run_in_turns(programs: Sequence[Program], seconds: float | None = None) -> list[list[Worker]]:
    """Run each to its end, or else until it has trained for `seconds` after warming up."""

    def has_trained(job: Job) -> bool:
        steps = job.workers[0].steps
        return len(steps) > 2 and steps[-1].seconds - steps[1].seconds > seconds

    stages = [lambda job: job.all_printed("imported")]
    if seconds:
        stages += [lambda job: len(job.workers[0].steps) > 1, has_trained]
    else:
        stages += [lambda job: job.all_printed("ended")]
    with contextlib.ExitStack() as stack:
        jobs = [Job(program, stack) for program in programs]
        for done in stages:  # All start each stage together.
            while waiting := [job for job in jobs if not done(job)]:
                for job in waiting:
                    job.run_until(done, _TURN_SECONDS if len(waiting) > 1 else 1)
    return [job.workers for job in jobs]
