"""Converts the programs in `legacy/`, runs them, and times the steps that they log."""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tfmigrate.parity.runtimes import RUNTIMES, legacy_python

LEGACY = Path(__file__).with_name("legacy")
MODELS = ("dense", "sparse", "conv", "rnn", "transformer")
ENDLESS = 10**8
_TIMEOUT_SECONDS = 600
# Both sides log the first step and every hundredth, by default.
_STEP = re.compile(r"loss = \S+, step = (\d+)")
_LAUNCHER = Path(__file__).with_name("launcher.py")


def run_parts(
    about: str | None, parts: dict[str, Callable[[argparse.Namespace], None]], models: Sequence[str]
) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--models", choices=models, nargs="+", default=models)
    parser.add_argument("--repeats", type=int, default=3, help="of the speed in one process")
    parser.add_argument("--seconds", type=float, default=3, help="to train for, after warming up")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)


def print_row(label: str, *cells: str) -> None:
    print(f"{label:<30}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def old_python(version: str) -> str:
    """The Python with TensorFlow "1.15" or "2.15" that `verify` would find or build."""
    return legacy_python(RUNTIMES[version[0]], LEGACY, [], lambda x: print(x, file=sys.stderr))


@contextlib.contextmanager
def converted(original: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(shutil.copy(original, scratch))
        command = [sys.executable, "-m", "tfmigrate", "convert", scratch, "--source-version=2.15"]
        subprocess.run(command, check=True, capture_output=True)
        yield script


@dataclass(frozen=True)
class Moment:
    """What a process had used when it printed a line."""

    line: str
    seconds: float
    cpu_seconds: float
    bytes_read: int
    peak_bytes: int
    loopback_bytes: int  # Of the whole machine.

    @property
    def step(self) -> int | None:
        found = _STEP.search(self.line)
        return int(found[1]) if found else None


class Worker:
    def __init__(self, command: Sequence[object], environment: dict[str, str]) -> None:
        self.moments: list[Moment] = []
        self.process = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, "CUDA_VISIBLE_DEVICES": "", **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        usage, figures = psutil.Process(self.process.pid), (0.0, 0, 0)
        for line in self.process.stdout or ():
            now = time.monotonic()
            with contextlib.suppress(psutil.Error, OSError, TypeError):  # It may have ended.
                status = Path(f"/proc/{usage.pid}/status").read_text()
                peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024
                figures = sum(usage.cpu_times()[:2]), usage.io_counters().read_chars, peak
            sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
            self.moments.append(Moment(line.strip(), now, *figures, sent))

    @property
    def steps(self) -> list[Moment]:
        return list({x.step: x for x in self.moments[:] if x.step is not None}.values())

    def at(self, start: str) -> Moment:
        return next(moment for moment in self.moments if moment.line.startswith(start))

    def since_import(self, moment: Moment, figure: str) -> float:
        return getattr(moment, figure) - getattr(self.at("imported"), figure)

    def per_step(self, figure: str) -> float:
        """The first hundred steps warm up."""
        _, first, *_, last = self.steps
        return (getattr(last, figure) - getattr(first, figure)) / (last.step - first.step)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._reader.join()


def _cluster(count: int) -> list[dict[str, str]]:
    if count == 1:
        return [{}]
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        jobs = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in held]}
    tasks = [{"type": "worker", "index": index} for index in range(count)]
    return [{"TF_CONFIG": json.dumps({"cluster": jobs, "task": task})} for task in tasks]


def run(
    python: str, script: Path, *arguments: object, workers: int = 1, seconds: float | None = None
) -> list[Worker]:
    """Run to the end, or else until the first worker has trained for `seconds` after warming up."""

    def has_trained(steps: list[Moment]) -> bool:
        return bool(seconds) and len(steps) > 2 and steps[-1].seconds - steps[1].seconds > seconds

    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with tempfile.TemporaryDirectory() as model_dir, contextlib.ExitStack() as stack:
        started = []
        for environment in _cluster(workers):
            command = [python, _LAUNCHER, script, model_dir, *arguments]
            started.append(Worker(command, environment))
            stack.callback(started[-1].end)
        while not has_trained(started[0].steps):
            statuses = [worker.process.poll() for worker in started]
            if any(statuses) or time.monotonic() > deadline:
                output = "\n".join(x.line for worker in started for x in worker.moments[-30:])
                raise RuntimeError(f"{script} failed, or ran out of time:\n{output}")
            if all(any(x.line == "ended" for x in worker.moments[:]) for worker in started):
                break
            time.sleep(0.1)
    return started
