import json
import os

import pytest

from tests.workspace import Workspace
from tfmigrate.commands.verify.containment.orders import apply_edits
from tfmigrate.commands.verify.programs import converted_program, original_program
from tfmigrate.project import originals
from tfmigrate.project.files import copy_project

pytestmark = pytest.mark.usefixtures("small_engine")

FILES = {"a.py": b"# SUPPORT\r\nOLD\r\n", "b.py": "OLD\n", "jobs/c.py": "# SUPPORT\n", "d.csv": "1"}
HIDDEN = (".tfmigrate",)


def test_undo_restores_every_byte_and_removes_what_was_added(workspace):
    before = workspace.write(FILES).snapshot()
    workspace.convert()
    workspace.write({"keras_support/__pycache__/names.cpython-311.pyc": "cache"})
    workspace.run("undo", workspace.root)
    assert workspace.snapshot() == before


def test_a_second_convert_changes_nothing(workspace):
    workspace.write(FILES).convert()
    once = workspace.snapshot()
    assert "Nothing to change" in workspace.convert().stdout
    assert workspace.snapshot() == once


def test_git_does_not_see_the_originals(workspace):
    workspace.write({"b.py": "OLD\n"}).commit().convert()
    assert workspace.git("status", "--porcelain") == "M b.py"


@pytest.mark.parametrize("converted_again", [False, True])
def test_undo_refuses_an_edited_file_unless_forced(workspace, converted_again):
    before = workspace.write(FILES).snapshot()
    workspace.convert()
    workspace.write({"a.py": (workspace / "a.py").read_bytes() + b"mine = OLD\r\n"})
    if converted_again:
        workspace.convert()
    assert "a.py: edited" in workspace.run("undo", workspace.root, status=1).stdout
    assert b"mine" in (workspace / "a.py").read_bytes()
    assert (workspace / "b.py").read_text() == "OLD\n"
    assert (workspace / "keras_support/layers.py").exists()
    workspace.run("undo", workspace.root, "--force")
    assert workspace.snapshot() == before


def test_undo_of_one_file_leaves_the_others(workspace):
    workspace.write(FILES).convert()
    workspace.run("undo", workspace / "b.py")
    assert (workspace / "b.py").read_text() == "OLD\n"
    assert b"NEW" in (workspace / "a.py").read_bytes()


def test_undo_with_nothing_to_undo_is_an_error(workspace):
    assert "no originals" in workspace.run("undo", workspace.root, status=2).stderr


def test_the_original_tree_can_be_copied_out(workspace, tmp_path):
    before = workspace.write(FILES).snapshot()
    workspace.convert()
    converted = workspace.snapshot()
    copy_project(workspace.root, tmp_path / "original")
    original = original_program(converted_program(workspace.root), None, None)
    apply_edits(original.edits, tmp_path / "original")
    assert Workspace(tmp_path / "original").snapshot() == before
    assert workspace.snapshot() == converted


def _failing_at(name, failure):
    write = originals.write_atomically

    def write_or_fail(path, *args):
        if path.name == name:
            failure()
        write(path, *args)

    return write_or_fail


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (OSError("full"), 2)])
def test_a_failed_write_takes_back_the_others(workspace, monkeypatch, error, status):
    def fail():
        raise error

    before = workspace.write(FILES).snapshot()
    monkeypatch.setattr(originals, "write_atomically", _failing_at("b.py", fail))
    workspace.convert(status=status)
    assert workspace.snapshot(HIDDEN) == before


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_killed_run_is_finished_from_the_originals(workspace, small_engine, tmp_path):
    unbroken = Workspace(tmp_path / "unbroken").write(FILES)
    unbroken.convert()
    before = workspace.write(FILES).snapshot()
    if (child := os.fork()) == 0:
        originals.write_atomically = _failing_at("b.py", lambda: os._exit(9))
        try:
            workspace.convert()
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert b"NEW" in (workspace / "a.py").read_bytes()

    workspace.convert()
    assert small_engine.requests[-1].sources == small_engine.requests[0].sources
    assert workspace.snapshot(HIDDEN) == unbroken.snapshot(HIDDEN)
    workspace.run("undo", workspace.root)
    assert workspace.snapshot() == before


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("{", "damaged"),
        (json.dumps({"version": 2}), "newer tfmigrate"),
        (json.dumps({"version": 1, "files": {}, "folders": ["../x"], "unfinished": {}}), "damaged"),
    ],
)
def test_a_journal_that_cannot_be_trusted_stops_the_run(workspace, stored, expected):
    before = workspace.write({"b.py": "OLD\n", ".tfmigrate/journal.json": stored}).snapshot()
    assert expected in workspace.convert(status=2).stderr
    assert workspace.snapshot() == before
