"""Records what whole legacy programs print on their own TensorFlow.

    python -m tests.harness.record_programs PYTHON_WITH_TF1 PYTHON_WITH_TF215 [NAME...]

Each first trains two steps. That checkpoint is kept, so that both sides start alike, and from it
the program runs once at its batch size and once at twice that, the reference for two replicas.
"""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.harness.processes import ROOT, results

RECORDINGS = ROOT / "tests/legacy/recordings"


@dataclass(frozen=True)
class Program:
    folder: str
    version: str
    batch_size: int
    command: tuple = ("train.py",)

    def arguments(self, model_dir, factor=1):
        return [*self.command, "--model_dir", model_dir, "--batch_size", self.batch_size * factor]


PROGRAMS = {
    "sparse_linear": Program("samples/sparse_linear", "1.15", 32),
    "digits_cnn": Program("samples/digits_cnn", "1.15", 16),
    "ring_gan": Program("samples/ring_gan", "2.15", 12),
    "masked_sums": Program("tests/legacy/programs/masked_sums", "1.15", 6),
    "registry": Program("tests/legacy/programs/registry", "2.15", 8, ("-m", "trainer.task")),
    "keras_inside": Program("tests/legacy/programs/keras_inside", "1.15", 7),
    "steered": Program("tests/legacy/programs/steered", "1.15", 5),
    "experiment": Program("tests/legacy/programs/experiment", "1.15", 4),
    "two_inputs": Program("tests/legacy/programs/two_inputs", "1.15", 3),
}


def record(name, python):
    program, start = PROGRAMS[name], RECORDINGS / name
    folder = ROOT / program.folder
    shutil.rmtree(start, ignore_errors=True)
    start.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch, "first")
        results(folder, [*program.arguments(first), "--max_steps", 2], python=python)
        for path in first.glob("model.ckpt-2.[di]*"):
            shutil.copy(path, start)
        (start / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-2"\n')
        printed = {}
        for factor in (1, 2):
            model_dir = shutil.copytree(start, Path(scratch, str(factor)))
            (printed[factor],) = results(
                folder, program.arguments(model_dir, factor), python=python
            )
    start.with_suffix(".json").write_text(json.dumps(printed) + "\n")


if __name__ == "__main__":
    pythons = dict(zip(("1.15", "2.15"), sys.argv[1:3], strict=True))
    for name in sys.argv[3:] or PROGRAMS:
        record(name, pythons[PROGRAMS[name].version])
