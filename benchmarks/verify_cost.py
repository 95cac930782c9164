"""Measures `verify` beside running both programs, on a table of 1,000,000 x 32 with Adagrad."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time

import psutil
from programs import LEGACY, converted, old_python, print_row


def measure(*command: object) -> tuple[float, float]:
    """The seconds, and the most gigabytes that its processes held together."""
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory() as folder:
        words = list(map(str, command))
        process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output)
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in tree))
            time.sleep(0.1)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{output.read().decode()}")
    return time.monotonic() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[12, 100])
    options = parser.parse_args()
    print_row("Steps", "original, s", "converted, s", "verify, s", "to both", "verify, GB")
    with converted(LEGACY / "table.py") as script:
        verify = sys.executable, "-m", "tfmigrate", "verify", script.parent
        for steps in options.steps:
            arguments = "model", steps, 10**6, "Adagrad"
            old, _ = measure(old_python("2.15"), LEGACY / script.name, *arguments)
            new, _ = measure(sys.executable, script, *arguments)
            seconds, peak = measure(*verify, "--steps", steps, "--", script.name, *arguments)
            times = (f"{each:.1f}" for each in (old, new, seconds))
            print_row(str(steps), *times, f"{seconds / (old + new):.2f}x", f"{peak:.2f}")


if __name__ == "__main__":
    main()
