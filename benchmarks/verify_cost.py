"""Measures `verify` beside running both programs: verify_cost.py LEGACY_PYTHON [--rows N]

The program trains an embedding table of that many rows by 32 columns with Adagrad.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

TFMIGRATE = [sys.executable, "-m", "tfmigrate"]
PROGRAM = """\
import sys

import numpy as np
import tensorflow.compat.v1 as tf

rows, steps = int(sys.argv[2]), int(sys.argv[3])


def input_fn():
    rng = np.random.RandomState(0)
    data = rng.randint(rows, size=(8192, 8)), rng.randint(2, size=8192)
    return tf.data.Dataset.from_tensor_slices(data).repeat().batch(128)


def model_fn(features, labels, mode):
    table = tf.get_variable("table", [rows, 32], initializer=tf.random_normal_initializer())
    pooled = tf.reduce_mean(tf.nn.embedding_lookup(table, features), axis=1)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(pooled, 2))
    train_op = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=steps)
"""


def measure(label: str, *command: object) -> None:
    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, cpu_before, peak = time.monotonic(), cpu_seconds(), 0
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in tree))
            time.sleep(0.05)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{label} failed:\n{output.read().decode()}")
    wall, cpu = time.monotonic() - started, cpu_seconds() - cpu_before
    print(f"{label:<22}{wall:7.1f} s{cpu:7.1f} s of CPU{peak / 1e9:6.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("legacy_python")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--steps", type=int, nargs="+", default=[12, 50])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        old.mkdir()
        (old / "train.py").write_text(PROGRAM)
        subprocess.run(
            [*TFMIGRATE, "convert", old, "--output", new], check=True, capture_output=True
        )
        sizes = options.rows, options.steps[0]
        measure("original", options.legacy_python, old / "train.py", f"{scratch}/a", *sizes)
        measure("converted", sys.executable, new / "train.py", f"{scratch}/b", *sizes)
        verify = [*TFMIGRATE, "verify", new, "--original", old]
        verify += ["--legacy-python", options.legacy_python]
        for steps in options.steps:
            command = "--steps", steps, "--", "train.py", "model", options.rows, steps
            measure(f"verify, {steps} steps", *verify, *command)


if __name__ == "__main__":
    main()
