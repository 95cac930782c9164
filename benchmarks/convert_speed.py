"""Time and memory of `tfmigrate convert`: beside tf_upgrade_v2, and as its input grows.

Each run is a new process on a fresh copy, so start-up is included. Both tools run from compiled
bytecode, as installed packages do. Memory is the peak of a tool and its workers together.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import generated_code
import psutil

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
SHAPES = {
    "one file": generated_code.one_file,
    "many files, one program": generated_code.one_program,
    "many programs": generated_code.many_programs,
}
Command = Callable[[Path], list[str]]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def tfmigrate(path: Path) -> list[str]:
    return [sys.executable, "-m", "tfmigrate", "convert", str(path)]


def tfmigrate_one_job(path: Path) -> list[str]:
    return [*tfmigrate(path), "--jobs", "1"]


def tf_upgrade_v2(path: Path) -> list[str]:
    module = "tensorflow.tools.compatibility.tf_upgrade_v2_main"
    flag = "--intree" if path.is_dir() else "--infile"
    return [sys.executable, "-m", module, flag, str(path), "--inplace"]


def run_once(command: Command, source: Path) -> tuple[Cost, list[bytes]]:
    """The cost of one run on a fresh copy, and the code that it left."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        copy = Path(scratch, source.name)
        if source.is_dir():
            ignored = shutil.ignore_patterns(".git")
            shutil.copytree(source, copy, ignore=ignored, copy_function=shutil.copyfile)
            for folder, _, _ in os.walk(copy):
                os.chmod(folder, 0o755)  # The source may be read-only.
        else:
            shutil.copyfile(source, copy)
        start = time.perf_counter()
        process = subprocess.Popen(command(copy), cwd=scratch, stdout=log, stderr=log)
        with memory_samples(process.pid) as samples:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1) or contents(copy) == contents(source):
            log.seek(0)
            sys.exit(f"{command.__name__} failed on {source}:\n{log.read().decode()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, max(samples) / 1e6), contents(copy)


@contextlib.contextmanager
def memory_samples(pid: int) -> Iterator[list[int]]:
    """Resident bytes of a process and its children. On Linux, shared pages count once."""
    samples, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            with contextlib.suppress(psutil.Error):
                tree = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                usages = [each.memory_full_info() for each in tree]
                samples.append(sum(getattr(each, "pss", each.rss) for each in usages))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def measure(command: Command, source: Path, runs: int) -> Cost:
    costs = [run_once(command, source)[0] for _ in range(runs)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def contents(path: Path) -> list[bytes]:
    return [file.read_bytes() for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]


def lines_of(path: Path) -> int:
    return sum(content.count(b"\n") for content in contents(path))


def row(*cells: object) -> None:
    texts = (
        f"{x:,.2f}" if isinstance(x, float) else f"{x:,}" if isinstance(x, int) else str(x)
        for x in cells
    )
    print("|", " | ".join(texts), "|", flush=True)


def table(*heads: str) -> None:
    print()
    row(*heads)
    row("---", *["---:"] * (len(heads) - 1))


def beside_the_peer(paths: list[Path], runs: int) -> None:
    table("input", "lines", "tf_upgrade_v2 s", "convert s", "times as fast", "MB, peer", "MB")
    peer_total = own_total = 0.0
    for path in paths:
        peer, own = measure(tf_upgrade_v2, path, runs), measure(tfmigrate, path, runs)
        memory = round(peer.megabytes), round(own.megabytes)
        row(path.name, lines_of(path), peer.wall, own.wall, peer.wall / own.wall, *memory)
        if path.is_dir():
            peer_total, own_total = peer_total + peer.wall, own_total + own.wall
    folders = [path for path in paths if path.is_dir()]
    if len(folders) > 1:
        lines = sum(map(lines_of, folders))
        row("all folders", lines, peer_total, own_total, peer_total / own_total, "", "")


def growth(scratch: Path, lines: int) -> None:
    table("shape", "lines", "s", "10x lines", "s", "times the time", "times the CPU", "MB")
    for name, write in SHAPES.items():
        small, large = scratch / name / "small", scratch / name / "large"
        write(small, lines)
        write(large, 10 * lines)
        one, ten = measure(tfmigrate, small, 1), measure(tfmigrate, large, 1)
        ratios = ten.wall / one.wall, ten.cpu / one.cpu
        sizes = lines_of(small), one.wall, lines_of(large), ten.wall
        row(name, *sizes, *ratios, round(ten.megabytes))


def jobs(source: Path) -> None:
    table("jobs", "lines", "s", "CPU s", "MB", "output")
    (alone, expected), (shared, code) = (
        run_once(command, source) for command in (tfmigrate_one_job, tfmigrate)
    )
    verdict = "the same" if code == expected else "DIFFERENT"
    row(1, lines_of(source), alone.wall, alone.cpu, round(alone.megabytes), "")
    row("all cores", lines_of(source), shared.wall, shared.cpu, round(shared.megabytes), verdict)
    if code != expected:
        sys.exit("The output depends on the number of jobs.")


def million(scratch: Path) -> None:
    table("input", "lines", "s", "CPU s", "MB")
    source = scratch / "million"
    generated_code.many_programs(source, 1_015_000)
    cost = measure(tfmigrate, source, 1)
    row("many programs", lines_of(source), cost.wall, cost.cpu, round(cost.megabytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=Path, help="compare on only these files or folders"
    )
    parser.add_argument("--checkouts", type=Path, help="compare on only the folders in this one")
    parser.add_argument("--runs", type=int, default=3, help="comparisons show the median of these")
    parser.add_argument("--lines", type=int, default=1000, help="growth is measured from this size")
    parser.add_argument("--million", action="store_true", help="only convert a million lines")
    options = parser.parse_args()
    paths = [path.resolve() for path in options.paths]
    if options.checkouts:
        paths += sorted(x for x in options.checkouts.resolve().iterdir() if x.is_dir())

    with tempfile.TemporaryDirectory() as folder:
        scratch, one_file = Path(folder), SAMPLES / "sparse_linear" / "train.py"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "bytecode"))
        for command in (tfmigrate,) if options.million else (tfmigrate, tf_upgrade_v2):
            run_once(command, one_file)  # Compiles the bytecode.
        if options.million:
            million(scratch)
        elif paths:
            beside_the_peer(paths, options.runs)
        else:
            generated = scratch / "generated"
            generated_code.many_programs(generated, 5000)
            beside_the_peer([one_file, SAMPLES, generated], options.runs)
            growth(scratch, options.lines)
            jobs(generated)


if __name__ == "__main__":
    main()
