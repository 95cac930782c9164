"""Installs TensorFlow's GPU build, runs the GPU tests, `verify` and a benchmark, and reports.

On a machine without nvidia-smi it uses two mock GPUs, and the report says so.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.mock_gpu import environment  # noqa: E402

SAMPLES = sorted(folder.name for folder in (ROOT / "samples").iterdir() if folder.is_dir())
_NAME_GPUS = """
import tensorflow as tf
for gpu in tf.config.list_physical_devices("GPU"):
    print("GPU:", tf.config.experimental.get_device_details(gpu).get("device_name"))
"""
_ON_THE_MOCK = (
    "**These are mock GPUs in host memory: nothing here ran on a real one.** NCCL and cuDNN took "
    "no part, and the speeds say nothing about GPUs."
)
_LINES_SHOWN = 60


@dataclass(frozen=True)
class Stage:
    title: str
    command: str
    passed: bool
    output: str
    seconds: float


def run(title: str, *command: object) -> Stage:
    print(f"{title} ...", file=sys.stderr, flush=True)
    words, started = list(map(str, command)), time.monotonic()
    done = subprocess.run(
        words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return Stage(
        title, shlex.join(words), not done.returncode, done.stdout, time.monotonic() - started
    )


def verified(sample: str, python: Path, gpus: int, options: argparse.Namespace) -> list[Stage]:
    """On one GPU, on all in one process, and on two workers."""
    tool, original = (sys.executable, "-m", "tfmigrate"), f"samples/{sample}"
    copy = options.report.parent / sample
    shutil.rmtree(copy, ignore_errors=True)
    converting = run(f"Convert {sample}", *tool, "convert", original, "--output", copy)
    if not converting.passed:
        return [converting]
    shared = ["--original", original, "--device", "gpu", "--python", python]
    layouts = [[], ["--replicas", str(gpus)], ["--workers", "2"]] if gpus > 1 else [[]]
    return [
        run(
            " ".join(["Verify", sample, *layout]),
            *(*tool, "verify", copy, *shared, *layout, *shlex.split(options.verify)),
            *("--", "train.py", "--model_dir", "fresh"),
        )
        for layout in layouts
    ]


def report(gpus: list[str], is_mock: bool, stages: list[Stage]) -> str:
    lines = ["# tfmigrate on GPUs", "", *([_ON_THE_MOCK, ""] if is_mock else [])]
    lines += [
        f"GPUs: {', '.join(gpus)}.",
        "",
        "| Stage | Result | Seconds |",
        "| --- | --- | --- |",
    ]
    lines += [
        f"| {x.title} | {'passed' if x.passed else '**failed**'} | {x.seconds:.0f} |"
        for x in stages
    ]
    for stage in stages:
        output = stage.output.splitlines()
        shown = [f"$ {stage.command}", *(output[-_LINES_SHOWN:] if stage.passed else output)]
        lines += ["", f"## {stage.title}", "", *(f"    {line}" for line in shown)]
    return "\n".join(lines) + "\n"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mock", action="store_true", help="even on a machine with GPUs")
    parser.add_argument("--tests", default="", help="a pytest -k expression")
    parser.add_argument("--samples", nargs="*", choices=SAMPLES, default=SAMPLES)
    parser.add_argument("--verify", default="", help="more options for verify")
    parser.add_argument("--benchmark", default="", help="more options for benchmarks/gpu_speed.py")
    parser.add_argument("--report", type=Path, default=ROOT / "build/gpu/report.md")
    options = parser.parse_args()
    options.report = options.report.absolute()
    return options


def main() -> int:
    options = _options()
    is_mock = options.mock or not shutil.which("nvidia-smi")
    if is_mock and (reason := environment.obstacle()):
        sys.exit(f"There is no GPU to use, and {reason}.")
    print("Installing TensorFlow's GPU build ...", file=sys.stderr, flush=True)
    python = environment.python() if is_mock else environment.with_cuda()
    os.environ.update({"MOCK_GPUS": "2"} if is_mock else {"TFMIGRATE_REAL_GPUS": "1"})
    found = run("Find the GPUs", python, "-c", _NAME_GPUS).output
    gpus = [line[5:] for line in found.splitlines() if line.startswith("GPU: ")]
    if not gpus:
        sys.exit(f"{found}\n{python} sees no GPU. Check the driver and CUDA_VISIBLE_DEVICES.")
    listed = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(len(gpus))))
    options.report.parent.mkdir(parents=True, exist_ok=True)

    pytest = sys.executable if is_mock else python, "-m", "pytest", "-q", "-rs"
    stages = [run("GPU tests", *pytest, "-m", "gpu", "-k", options.tests)]
    for sample in options.samples:
        stages += verified(sample, python, len(gpus), options)
    speed = sys.executable, "benchmarks/gpu_speed.py", "--python", python, "--gpus", listed
    stages.append(run("Training speed", *speed, *shlex.split(options.benchmark)))

    options.report.write_text(report(gpus, is_mock, stages))
    failed = [stage.title for stage in stages if not stage.passed]
    where = "mock GPUs" if is_mock else "GPUs"
    print(f"On {len(gpus)} {where}, {', '.join(failed) or 'nothing'} failed: {options.report}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
