"""Commands that write wait for each other. Each runs here as a process of its own."""

import subprocess
import sys

import pytest

from tests.workspace import Workspace
from tfmigrate.project.locking import locked
from tfmigrate.report.history import fingerprint, remember_verdict

PROGRAM = "import tensorflow as tf\n\nparams = tf.contrib.training.HParams(rate=1)\n"
VERDICT = (
    "import pathlib; from tfmigrate.report.history import remember_verdict as remember; "
    "remember(pathlib.Path('job'), ['a.py'], 1, 'parity')"
)


def start(workspace, *arguments):
    command = [sys.executable, *([] if arguments[0] == "-c" else ["-m", "tfmigrate"]), *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=workspace.root, text=True, **pipes)


def queued(workspace, folder, *commands):
    """The commands' statuses. All have begun, and written nothing, before any may go on."""
    with locked(workspace / folder):
        before = workspace.snapshot()
        running = [start(workspace, *command) for command in commands]
        for process in running:
            assert "Waiting for another command" in process.stderr.readline()
        assert workspace.snapshot() == before
    for process in running:
        process.communicate(timeout=120)
    return sorted(process.returncode for process in running)


def test_converts_at_once_leave_what_one_leaves(workspace, tmp_path):
    files = {"job/a.py": PROGRAM}
    original = workspace.write(files).snapshot()
    alone = Workspace(tmp_path / "alone" / "project").write(files)
    alone.run("convert", alone / "job")
    (tmp_path / "link").symlink_to(workspace / "job")
    commands = [("convert", "job"), ("convert", "job"), ("convert", tmp_path / "link")]
    assert queued(workspace, "job", *commands) == [0, 0, 0]
    assert workspace.snapshot() == alone.snapshot()
    assert queued(workspace, "job", ("undo", "job"), ("undo", "job")) == [0, 2]
    assert workspace.snapshot() == original


@pytest.mark.parametrize("held", [".", "job/inner"])
def test_a_folder_above_or_below_is_waited_for(workspace, held):
    workspace.write({"job/inner/a.py": PROGRAM})
    commands = [("convert", "job"), ("check", "--fix", "job"), ("-c", VERDICT)]
    assert queued(workspace, held, *commands) == [0, 0, 0]


def test_a_folder_beside_is_not(workspace):
    workspace.write({"job/a.py": PROGRAM, "job2/a.py": PROGRAM})
    with locked(workspace / "job2"):
        assert "Waiting" not in start(workspace, "convert", "job").communicate(timeout=120)[1]


def test_only_one_run_fills_an_output_folder(workspace):
    (workspace.write({"a/a.py": PROGRAM, "b/b.py": PROGRAM}) / "out").mkdir()
    commands = [("convert", name, "--output", "out") for name in "ab"]
    assert queued(workspace, "out", *commands) == [0, 2]
    assert len(list((workspace / "out").glob("*.py"))) == 1


def test_a_run_that_waited_joins_the_project_that_was_converted_meanwhile(workspace, monkeypatch):
    workspace.write({"job/a.py": PROGRAM})
    with locked(workspace.root):
        inner = start(workspace, "convert", "job")
        assert "Waiting" in inner.stderr.readline()
        monkeypatch.setattr("tfmigrate.project.locking.locked", lambda *_: locked())
        workspace.convert()
        converted = workspace.snapshot()
    inner.communicate(timeout=120)
    assert (inner.returncode, workspace.snapshot()) == (0, converted)


def test_a_verdict_on_code_that_changed_meanwhile_is_not_kept(workspace, small_engine):
    workspace.write({"a.py": "OLD\n"}).convert()
    verified = fingerprint(workspace.root)
    remember_verdict(workspace.write({"a.py": "x = 1\n"}).root, ["a.py"], 1, "parity", verified)
    assert "Parity" not in workspace.convert("--format", "markdown").stdout
