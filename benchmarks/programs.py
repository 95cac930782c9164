"""What the benchmarks of the programs in `legacy/` share: options, conversion and printing."""

import argparse
import compileall
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tfmigrate.commands.verify.runtimes import RUNTIMES, legacy_python

LEGACY = Path(__file__).with_name("legacy")
MODELS = ("dense", "sparse", "conv", "rnn", "transformer")
ENDLESS = 10**8

Part = Callable[[argparse.Namespace], None]


def run_parts(
    about: str | None,
    parts: dict[str, Part],
    models: Sequence[str],
    compare: Part | None = None,
) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--models", choices=models, nargs="+", default=models)
    parser.add_argument("--repeats", type=int, default=1, help="of the speed in one process")
    parser.add_argument("--seconds", type=float, default=5, help="to train for, after warming up")
    if compare:
        text = "do nothing but measure beside this checkout or git ref of tfmigrate"
        parser.add_argument("--against", metavar="REF", help=text)
    options = parser.parse_args()
    if compare and options.against:
        compare(options)
        return
    for name in options.only:
        parts[name](options)


def print_row(label: str, *cells: str) -> None:
    print(f"{label:<30}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def old_python(version: str) -> str:
    """The Python with TensorFlow "1.15" or "2.15" that `verify` would find or build."""
    return legacy_python(RUNTIMES[version[0]], LEGACY, [], lambda x: print(x, file=sys.stderr))


@contextlib.contextmanager
def installed(where: str) -> Iterator[Path]:
    """A folder with the tool of another checkout or of a git ref, to stand first on the path."""
    with tempfile.TemporaryDirectory() as scratch:
        sources, archive, target = (Path(scratch, x) for x in ("sources", "sources.tar", "tool"))
        if Path(where).is_dir():  # pip builds inside the folder that it is given.
            shutil.copytree(where, sources, ignore=shutil.ignore_patterns(".*", "build"))
        else:
            git = ["git", "archive", "-o", archive, where]
            subprocess.run(git, cwd=LEGACY.parents[1], check=True)
            shutil.unpack_archive(archive, sources, filter="data")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target]
        subprocess.run([*pip, sources], check=True)
        yield target


@contextlib.contextmanager
def converted(original: Path, tool: Path | None = None) -> Iterator[Path]:
    """`tool` is a folder that `installed` gave."""
    environment = {**os.environ, **({"PYTHONPATH": str(tool)} if tool else {})}
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(shutil.copy(original, scratch))
        command = [sys.executable, "-m", "tfmigrate", "convert", scratch, "--source-version=2.15"]
        subprocess.run(command, check=True, capture_output=True, env=environment)
        compileall.compile_dir(scratch, quiet=1)  # As after any first run.
        yield script
