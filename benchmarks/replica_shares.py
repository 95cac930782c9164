"""Counts each replica's share of a step with one global batch, on 1, 2 and 4 mock GPUs.

replica_shares.py MOCK_PYTHON [PROGRAM...]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from programs import LEGACY, MODELS, print_row

PROGRAMS = (*MODELS, "table", "sampled", "session", "session_rnn", "session_sparse", "towers")
MOST_REPLICAS = 4
Counts = dict[str, float]
_SHARE_OF = {"products": "products", "all": "all", "update": "all", "sent": "sent"}


def _for_replicas(source: str, replicas: int) -> str:
    """The global batch is the program's own for each of the most replicas."""

    def times(pattern: str, factor: int) -> str:
        return re.sub(rf"(?<={pattern})\d+", lambda size: str(int(size[0]) * factor), source)

    is_global = "\nBATCH = " in source  # As a fed batch is. The converter multiplies any other.
    if is_global:
        return times("\nBATCH = ", MOST_REPLICAS)
    return times(r"\.batch\(", MOST_REPLICAS // replicas)


def counts(python: str, names: Sequence[str], replicas: int) -> dict[str, Counts]:
    with tempfile.TemporaryDirectory() as folder:
        scripts = [Path(folder, f"{name}.py") for name in names]
        for script in scripts:
            script.write_text(_for_replicas((LEGACY / script.name).read_text(), replicas))
        convert = [sys.executable, "-m", "tfmigrate", "convert", folder, "--source-version=2.15"]
        subprocess.run(convert, check=True, capture_output=True)
        settings = {"MOCK_GPUS": str(replicas), "PYTHONPATH": folder, "PYTHONHASHSEED": "0"}
        settings |= {"TF_CPP_VMODULE": "log_memory=2", "TF_CPP_MIN_LOG_LEVEL": "0"}
        command = [python, Path(__file__).with_name("step_counts.py"), *scripts]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"The count on {replicas} replicas failed:\n{done.stderr[-3000:]}")
    found: dict[str, Counts] = json.loads(done.stdout.rpartition("RESULT ")[2])
    return {name: _of_one_replica(each, replicas) for name, each in found.items()}


def _of_one_replica(counted: Counts, replicas: int) -> Counts:
    """The arithmetic of the busiest, and the mean of the bytes, which the mock counts for all."""
    return {
        **{
            kind: max(counted.get(f"{kind} GPU:{index}", 0) for index in range(replicas))
            for kind in ("products", "all", "update")
        },
        "sent": counted["bytes from host"] / replicas,
        "exchanged": counted["bytes between"] / replicas,
        "copies back": counted["copies to host"] / replicas,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="that of the mock GPUs")
    parser.add_argument("programs", nargs="*", default=PROGRAMS)
    options = parser.parse_args()
    found = {count: counts(options.python, options.programs, count) for count in (1, 2, 4)}
    heads = (
        "products",
        "all arithmetic",
        "of it, update",
        "bytes sent",
        "KB exchanged",
        "copies back",
    )
    print_row("One step of one replica", *heads)
    for name in options.programs:
        alone = found[1][name]
        for count, each in ((count, found[count][name]) for count in found):
            shares = (
                f"{each[kind]:,.0f}" if count == 1 else f"{each[kind] / alone[whole]:.3f}"
                for kind, whole in _SHARE_OF.items()
            )
            rest = f"{each['exchanged'] / 1e3:,.0f}", f"{each['copies back']:.1f}"
            print_row(f"{name}, {count}", *shares, *rest)


if __name__ == "__main__":
    main()
