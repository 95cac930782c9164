"""Programs that write, go by the clock and start again do on workers what they did under TF1.

To record that: python -m tests.test_own_effects PYTHON_WITH_TF1
"""

import json
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.harness.processes import ROOT, results

pytestmark = pytest.mark.tensorflow
LEGACY = ROOT / "tests/legacy/effects"
NAMES = ("restarts", "outputs", "agents", "folds")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = shutil.copytree(LEGACY, tmp_path_factory.mktemp("effects") / "programs")
    command = [sys.executable, "-m", "tfmigrate", "convert", made, "--source-version", "1.15"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return made


@pytest.mark.parametrize(
    "name", [*NAMES[:-2], *(pytest.param(x, marks=pytest.mark.sweep) for x in NAMES[-2:])]
)
@pytest.mark.parametrize("workers", [2, pytest.param(1, marks=pytest.mark.sweep)])
def test_prints_what_the_original_did(folder, name, workers, tmp_path):
    printed = results(folder, [f"{name}.py", tmp_path], workers=workers, timeout=150)
    assert printed[0]["same"] == json.loads((LEGACY / "expected.json").read_text())[name]
    assert printed == printed[:1] * workers  # What is random is the same on all, too.


if __name__ == "__main__":
    lines = []
    for name in NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            (result,) = results(LEGACY, [f"{name}.py", scratch], python=sys.argv[1])
        lines.append(f' "{name}": {json.dumps(result["same"])}')
    (LEGACY / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
