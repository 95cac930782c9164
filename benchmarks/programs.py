"""What the benchmarks of the programs in `legacy/` share: options, conversion and printing."""

import argparse
import compileall
import contextlib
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


def run_parts(
    about: str | None, parts: dict[str, Callable[[argparse.Namespace], None]], models: Sequence[str]
) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--models", choices=models, nargs="+", default=models)
    parser.add_argument("--repeats", type=int, default=1, help="of the speed in one process")
    parser.add_argument("--seconds", type=float, default=5, help="to train for, after warming up")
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
        compileall.compile_dir(scratch, quiet=1)  # As after any first run.
        yield script
