"""A job that a released tfmigrate converted and started goes on as it would have then.

A release's `training.json` holds a program before and after conversion, its model directory after
one run (in Base64), and every saved variable after a second run.
"""

import base64
import json
from pathlib import Path

import pytest

from tests.harness.processes import assert_close, results

JOBS = sorted(Path(__file__).parent.glob("*/training.json"))


@pytest.mark.tensorflow
@pytest.mark.parametrize("job", JOBS, ids=lambda file: file.parent.name)
@pytest.mark.parametrize("converts_anew", [False, True])
def test_training_resumes_with_every_variable(workspace, job, converts_anew):
    stored = json.loads(job.read_text())
    workspace.write({"train.py": stored["original" if converts_anew else "converted"]}).convert()
    saved = {f"model/{name}": base64.b64decode(x) for name, x in stored["model_dir"].items()}
    workspace.write(saved)

    assert_close(results(workspace.root, ["train.py"]), [stored["after_resuming"]])
    # The program keeps one checkpoint, and removes only those that it knows for its own.
    assert [name for name in saved if (workspace / name).exists()] == ["model/checkpoint"]
