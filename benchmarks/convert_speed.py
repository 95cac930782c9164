"""Time and peak memory of `tfmigrate convert` on one file and on a folder, beside tf_upgrade_v2."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
Command = Callable[[Path], list[str]]


def tfmigrate(path: Path) -> list[str]:
    return [sys.executable, "-m", "tfmigrate", "convert", str(path)]


def tf_upgrade_v2(path: Path) -> list[str]:
    module = "tensorflow.tools.compatibility.tf_upgrade_v2_main"
    flag = "--intree" if path.is_dir() else "--infile"
    return [sys.executable, "-m", module, flag, str(path), "--inplace"]


def measure(command: Command, source: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one run on a fresh copy."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        copy = Path(scratch, source.name)
        if source.is_dir():
            shutil.copytree(source, copy, ignore=shutil.ignore_patterns(".git"))
        else:
            shutil.copyfile(source, copy)
        before = contents(copy)
        start = time.perf_counter()
        process = subprocess.Popen(command(copy), cwd=scratch, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1) or (process.returncode and contents(copy) == before):
            log.seek(0)
            sys.exit(f"{command.__name__} failed on {source}:\n{log.read().decode()[-2000:]}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6


def contents(path: Path) -> list[bytes]:
    return [file.read_bytes() for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = [SAMPLES / "sparse_linear" / "train.py", SAMPLES]
    parser.add_argument("paths", nargs="*", type=Path, default=default, help="files or folders")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    options = parser.parse_args()

    print("| input | lines | tool | wall s | CPU s | peak MB |")
    print("| --- | ---: | --- | ---: | ---: | ---: |")
    for path in map(Path.resolve, options.paths):
        lines = sum(content.count(b"\n") for content in contents(path))
        for command in (tfmigrate, tf_upgrade_v2):
            runs = [measure(command, path) for _ in range(options.runs)]
            wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
            figures = f"{wall:.2f} | {cpu:.2f} | {memory:.0f}"
            print(f"| {path.name} | {lines:,} | {command.__name__} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
