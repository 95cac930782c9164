import json
import subprocess
import sys
from pathlib import PurePosixPath

import pytest

from tests.workspace import Workspace
from tfmigrate.project.files import Change
from tfmigrate.report.patch import patch

pytestmark = pytest.mark.usefixtures("small_engine")

FILES = {
    "train.py": "# SUPPORT\nOLD\nif __name__ == '__main__':\n    batch = 'MEANING'\n",
    "a b/模型.py": b"# coding: latin-1\r\n# \xe9\r\nOLD",
    "data.csv": "1,2\n",
}


@pytest.mark.parametrize("flag", ["--check", "--diff"])
def test_a_preview_writes_nothing_and_says_whether_changes_are_pending(workspace, flag):
    before = workspace.write(FILES).snapshot()
    workspace.convert(flag, status=1)
    assert workspace.snapshot() == before
    workspace.convert()
    workspace.convert(flag, status=0)


@pytest.mark.parametrize("in_repository", [False, True])
def test_git_applies_the_diff_with_the_same_result(workspace, tmp_path, in_repository):
    equivalent = Workspace(tmp_path / "copy").write(FILES)
    equivalent.convert()
    inner = Workspace(workspace / "inner").write(FILES)
    if in_repository:
        workspace.commit()
    inner.git("apply", stdin=inner.convert("--diff", status=1).stdout_bytes)
    assert inner.snapshot() == equivalent.snapshot((".tfmigrate",))


def test_output_is_a_converted_copy_that_can_be_undone(workspace):
    before = workspace.write(FILES).snapshot()
    copy = Workspace(workspace / "copy")
    workspace.convert("--output", copy.root)
    assert workspace.snapshot(("copy",)) == before
    assert "NEW" in (copy / "train.py").read_text()
    assert "not empty" in workspace.convert("--output", copy.root, status=2).stderr
    workspace.run("undo", copy.root)
    assert copy.snapshot() == before


def test_the_summary_says_what_changed_what_is_left_and_what_comes_next(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    workspace.write(FILES).write(
        {
            "serve.py": "MANUAL = '__main__'\n",
            "export.py": "import broken\n'__main__'\n",
            "broken.py": "(",
        }
    )
    summary = workspace.convert("--source-version", "1.15.5", status=1).stdout
    for expected in [
        "Changes of meaning (1)\n  train.py:4 (now line 5): TFM005",
        "      | batch = 'MEANING'\n      Mend it.\n",
        "Left to do by hand (2)",
        "Changed 2 files and added 6.",
        "added: keras_support/\n",
        "Read as TensorFlow 1.15.",
        "Entry points with nothing left to do: train.py\n",
        "Entry points with work left: export.py, serve.py\n",
        "Next: tfmigrate verify . -- train.py",
    ]:
        assert expected in summary


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["missing"], "does not exist"),
        (["data.csv"], "Name one, or a folder"),
        ([".", "--source-version", "3"], '"1.0" to "2.15"'),
        ([".", "--diff", "--output", "x"], "take no --output"),
    ],
)
def test_a_wrong_command_line_is_explained(workspace, monkeypatch, args, expected):
    monkeypatch.chdir(workspace.write(FILES).root)
    assert expected in workspace.run("convert", *args, status=2).stderr


def test_a_fault_in_the_engine_writes_nothing_and_is_no_mere_finding(workspace, small_engine):
    small_engine.convert = lambda request: 1 / 0
    before = workspace.write(FILES).snapshot()
    assert "fault in tfmigrate" in workspace.convert(status=2).stderr
    assert workspace.snapshot() == before


def test_help_loads_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "tfmigrate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "undo" in done.stdout
    assert "tfmigrate.project" not in done.stderr


def test_a_diff_for_a_terminal_is_in_colour():
    coloured = patch(Change(PurePosixPath("a.py"), b"a\n", b"b\n"), PurePosixPath(), colour=True)
    assert coloured.endswith(b"\x1b[31m-a\x1b[0m\n\x1b[32m+b\x1b[0m\n")


def test_sarif_names_its_schema(workspace):
    log = json.loads(workspace.write({"a.py": "x = 1\n"}).convert("--format", "sarif").stdout)
    assert log["version"] in log["$schema"]
