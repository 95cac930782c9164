"""A program's own writes, moves and deletions, on real workers. These need no TensorFlow."""

import os
import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, launch, results

START = """\
import json, os, shutil, sys, time
from keras_support import on_chief, wait_for_workers
task = json.loads(os.environ["TF_CONFIG"])["task"]
"""
EXPECTED = {
    "appends": "abc",
    "best_model": [["best"], "best", "2"],
    "guarded_write": [[False, True], [1, 2]],
    "lasting_handles": ["text", "first\n", "open", True],
    "handles_that_read": ["2", ["a", "b"], ["a", "b"], "zipped", [[1]]],
    "temporary_files": ["x", False, ["result"]],
    "errors": "missing",
    "commands": [3, ["d\n"], 0, 0, "e\n", "a\nb\nc\ne\n"],
    "logs": "once\n",
    "configured_logs": ["worker 0\n", "worker 0\n", True],
    "roles": ["abcabc", ["last0", "last1", "log"]],
    "threads": "a",
    "clock": True,
}


@pytest.fixture
def folder(tmp_path):
    add_support(tmp_path)
    return tmp_path


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_changes_have_the_effect_that_they_have_in_one_process(folder, workers):
    shutil.copy(Path(__file__).parents[1] / "programs/effects.py", folder)
    found = results(
        folder, ["effects.py", folder / "out", workers - 1], workers=workers, timeout=60
    )
    assert found == [EXPECTED] * workers
    assert sorted(os.listdir(folder / "out")) == sorted(EXPECTED)


def test_workers_with_disks_of_their_own_each_write(folder):
    (folder / "main.py").write_text(f"""{START}
os.chdir(f"disk{{min(task['index'], 1)}}")
for _ in range(2):
    if not os.path.exists("cache"):
        on_chief(os.mkdir, "cache")
    with on_chief(open, "cache/log", "a") as file:
        file.write("x")
print("RESULT", json.dumps(open("cache/log").read()))
""")
    (folder / "disk0/cache").mkdir(parents=True)  # So only the others take the branch.
    (folder / "disk1").mkdir()
    assert results(folder, ["main.py"], workers=3, timeout=60) == ["xx"] * 3


def test_no_worker_goes_on_to_delete_once_the_chief_has_failed(folder):
    (folder / "main.py").write_text(f"""{START}
with on_chief(open, "log", "w"):
    pass
assert task["index"], "the disk is full"
on_chief(shutil.rmtree, "best")
""")
    (folder / "best").mkdir()
    chief, other = launch(folder, ["main.py"], workers=2, timeout=60)
    assert chief[0] == other[0] == 1
    assert "Worker 0 has failed" in other[1]
    assert (folder / "best").exists()


def test_an_evaluator_that_starts_late_leaves_the_model_directory(folder):
    (folder / "main.py").write_text(f"""{START}
while task["type"] == "evaluator" and not os.path.exists("model/weights"):
    time.sleep(0.01)
on_chief(shutil.rmtree, "model", ignore_errors=True)
on_chief(os.makedirs, "model")
if task["type"] == "chief":
    open("model/weights", "w").close()
print("RESULT", 1)
""")
    assert (
        len(results(folder, ["main.py"], roles=["chief", "worker", "evaluator"], timeout=60)) == 3
    )
    assert os.listdir(folder / "model") == ["weights"]


@pytest.mark.tensorflow
def test_a_parameter_server_leaves_the_files_of_the_workers(folder):
    config = {"cluster": {"chief": ["127.0.0.1:1"]}, "task": {"type": "ps"}}
    (folder / "main.py").write_text(f"""{START.partition("task =")[0]}
os.environ["TF_CONFIG"] = json.dumps({config})
with on_chief(open, "split", "w") as file:
    file.write("other rows")
""")
    (folder / "split").write_text("rows")
    assert [status for status, _ in launch(folder, ["main.py"], timeout=60)] == [0]
    assert (folder / "split").read_text() == "rows"
