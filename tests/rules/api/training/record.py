"""Records what the programs in legacy/ print on TensorFlow 1.15.

python -m tests.rules.api.training.record PYTHON_WITH_TF1 tests/rules/api/training/legacy/NAME.py
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.harness.processes import results

LEGACY = Path(__file__).parent / "legacy"
GLOBAL_BATCH = 12

if __name__ == "__main__":
    for program in map(Path, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as folder:
            (found,) = results(folder, [program.resolve(), GLOBAL_BATCH], python=sys.argv[1])
        program.with_suffix(".json").write_text(json.dumps(found, sort_keys=True) + "\n")
