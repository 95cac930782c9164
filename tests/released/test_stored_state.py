"""What a released tfmigrate stored must open whole.

Each folder here holds one release's files, as JSON from path to text. They are never written again:
each release gets a new folder.
"""

import json
from pathlib import Path

import pytest

from tfmigrate.commands.verify.containment.orders import apply_edits
from tfmigrate.commands.verify.programs import converted_program, original_program
from tfmigrate.project.files import copy_project

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/converted.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def _stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def _texts(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in files}


def test_verify_finds_the_originals(workspace, release, tmp_path):
    copy_project(workspace.write(_stored(release, "converted")).root, tmp_path / "copy")
    original = original_program(converted_program(workspace.root), None, None)
    apply_edits(original.edits, tmp_path / "copy")
    assert _texts(tmp_path / "copy") == _stored(release, "original")


@pytest.mark.parametrize("converts_again", [False, True])
def test_undo_restores_every_byte_and_mode(workspace, release, converts_again):
    workspace.write(_stored(release, "converted"))
    if converts_again:
        assert "TFM005" not in workspace.convert("--format", "markdown").stdout  # Not edited.
    workspace.run("undo", workspace.root)
    assert _texts(workspace.root) == _stored(release, "original")
    assert (workspace / "job/old.py").stat().st_mode & 0o777 == 0o755


def test_a_batch_resumes_with_nothing_to_do(workspace, release, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    stored = _stored(release, "batch")
    workspace.write({f"work/{name}": text for name, text in stored.items()})
    workspace.write({"repos.txt": "https://example.invalid/models.git\n"})
    result = workspace.run(
        "batch", workspace / "repos.txt", "--workdir", workspace / "work", status=1
    )
    assert "0 to do, 1 done already" in result.stderr

    old, new = map(
        json.loads, (stored["summary.json"], (workspace / "work/summary.json").read_text())
    )
    for key in ("repositories", "blockers"):
        for old_row, new_row in zip(old[key], new[key], strict=True):
            assert old_row.items() <= new_row.items()
