"""Lines a second of the distribution checks, and the time of `--help`, beside plain Python."""

import argparse
import importlib.util
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TFMIGRATE = [sys.executable, "-m", "tfmigrate"]
CHECK = [*TFMIGRATE, "check", "--faults-only"]
PARSE_ALL = """
import ast, contextlib, gc, pathlib, sys
gc.disable()
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        ast.parse(path.read_bytes())
"""
# Hand-written distribution code, and the legacy programs that a fleet holds beside it.
PROGRAMS = (
    "tests/commands/check/programs",
    "samples",
    "tests/rules/session/legacy",
    "tests/legacy/programs",
)


def timed(command: list[str], runs: int) -> tuple[float, float]:
    """The median wall and CPU seconds, with those of all the processes that it starts."""
    results = []
    for _ in range(runs):
        before, start = _cpu_of_children(), time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        results.append((time.perf_counter() - start, _cpu_of_children() - before))
        if done.returncode > 1 or "Traceback" in done.stderr:
            sys.exit(done.stderr)
    wall, cpu = map(statistics.median, zip(*results, strict=True))
    return wall, cpu


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def lines_in(folder: Path) -> int:
    """Those of Python files, and of the code cells of notebooks."""
    return _script_lines(folder) + sum(map(_lines_of_code, folder.rglob("*.ipynb")))


def _script_lines(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))


def _lines_of_code(notebook: Path) -> int:
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
    except (ValueError, KeyError):
        return 0
    return sum(len("".join(x["source"]).splitlines()) for x in cells if x["cell_type"] == "code")


def repeated(sources: tuple[str, ...], target: Path, lines: int) -> Path:
    for copy in range(-(-lines // sum(lines_in(ROOT / source) for source in sources))):
        for source in sources:
            only_code = shutil.ignore_patterns("__pycache__", "*.json", "*.npz")
            shutil.copytree(ROOT / source, target / f"team{copy}" / source, ignore=only_code)
    return target


def default_inputs(scratch: Path, lines: int) -> list[Path]:
    inputs = [
        repeated(PROGRAMS, scratch / "mixed programs", lines),
        repeated(PROGRAMS[:1], scratch / "distribution code only", lines),
    ]
    if (keras := importlib.util.find_spec("keras")) and keras.origin:  # One connected library.
        ignored = shutil.ignore_patterns("__pycache__")
        inputs.append(shutil.copytree(Path(keras.origin).parent, scratch / "keras", ignore=ignored))
    return inputs


def checking(folders: list[Path], runs: int) -> None:
    print("| input | lines | wall s | CPU s | lines/s | `ast.parse` alone, lines/s |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for folder in folders:
        lines = lines_in(folder)
        wall, cpu = timed([*CHECK, str(folder)], runs)
        parsing, _ = timed([sys.executable, "-c", PARSE_ALL, str(folder)], 1)
        rates = f"{lines / wall:,.0f} | {_script_lines(folder) / parsing:,.0f}"
        print(f"| {folder.name} | {lines:,} | {wall:.2f} | {cpu:.2f} | {rates} |", flush=True)


def starting(runs: int) -> None:
    print("\n| command | wall ms | CPU ms |\n| --- | ---: | ---: |")
    commands = {"python -c pass": [sys.executable, "-c", "pass"]}
    for words in ([], ["convert"], ["verify"], ["check"], ["batch"]):
        commands[" ".join(["tfmigrate", *words, "--help"])] = [*TFMIGRATE, *words, "--help"]
    for name, command in commands.items():
        wall, cpu = timed(command, 3 * runs)
        print(f"| `{name}` | {1000 * wall:.0f} | {1000 * cpu:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="folders to check")
    parser.add_argument("--checkouts", type=Path, help="check each folder in this one, then all")
    parser.add_argument("--lines", type=int, default=200_000, help="of each generated input")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    options = parser.parse_args()
    paths = options.paths
    if options.checkouts:
        paths += [*sorted(x for x in options.checkouts.iterdir() if x.is_dir()), options.checkouts]
    with tempfile.TemporaryDirectory() as scratch:
        # An installed tool runs from compiled bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(scratch, "bytecode")))
        timed([*CHECK, str(ROOT / "tests")], 1)
        checking(paths or default_inputs(Path(scratch), options.lines), options.runs)
        starting(options.runs)


if __name__ == "__main__":
    main()
