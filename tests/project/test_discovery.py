from pathlib import PurePosixPath

import pytest

from tests.workspace import Workspace

pytestmark = pytest.mark.usefixtures("small_engine")


def _seen(engine):
    return {str(path) for path in engine.requests[-1].sources}


def test_environments_and_ignored_files_are_skipped(workspace, small_engine):
    kept = ["a.py", "data/tracked.py", "sub/keep.py", "env/model.py"]
    skipped = ["venv/lib/a.py", "conda/b.py", ".hidden/c.py", "data/d.py", "sub/made.py", "x/e.py"]
    workspace.write({"data/tracked.py": "OLD\n"}).commit()
    workspace.write(dict.fromkeys(kept + skipped, "OLD\n"))
    workspace.write(
        {
            "venv/pyvenv.cfg": "",
            "conda/conda-meta/history": "",
            ".gitignore": "data/\r\n!\r\n",
            "sub/.gitignore": "*.py\n!keep.py\n",
            "pyproject.toml": "[tool.tfmigrate]\nexclude = ['x/']\n",
        }
    ).convert()
    assert _seen(small_engine) == set(kept)


def test_a_folder_that_its_repository_ignores_converts_when_named(workspace, small_engine):
    workspace.write({".gitignore": "build/\n"}).commit().write({"build/demo/a.py": "OLD\n"})
    workspace.run("convert", workspace / "build/demo")
    assert _seen(small_engine) == {"a.py"}


def test_links_are_not_followed(workspace, tmp_path):
    outside = Workspace(tmp_path / "outside").write({"b.py": "OLD\n"})
    workspace.write({"a.py": "OLD\n"})
    links = {"out": outside.root, "b.py": outside / "b.py", "alias.py": "a.py", "loop": "."}
    for name, end in (links | {"dead.py": "nowhere.py"}).items():
        (workspace / name).symlink_to(end)
    assert workspace.convert().stdout.count("TFM004") == 2
    assert (outside / "b.py").read_text() == "OLD\n"
    assert (workspace / "alias.py").is_symlink()
    assert (workspace / "alias.py").read_text() == "NEW\n"


def test_a_named_file_is_converted_within_its_project(workspace, small_engine):
    files = {
        "setup.py": "",
        "nets/a.py": "OLD\n",
        "train.py": "import nets.a\nOLD\n",
        "bad.py": "(",
    }
    workspace.write(files).run("convert", workspace / "nets/a.py")
    assert _seen(small_engine) == {"nets/a.py", "train.py"}
    assert small_engine.requests[0].selected == {PurePosixPath("nets/a.py")}
    assert "OLD" in (workspace / "train.py").read_text()


def test_unrelated_folders_are_separate_projects(workspace, small_engine):
    workspace.write({"one/a.py": "OLD\n", "two/b.py": "OLD\n", "c.py": "OLD\n"})
    workspace.run("convert", workspace / "one", workspace / "two", workspace / "two/b.py")
    assert [request.root_name for request in small_engine.requests] == ["one", "two"]
    assert not (workspace / ".tfmigrate").exists()


def test_a_converted_folder_claims_only_the_subfolders_that_it_changed(workspace, small_engine):
    workspace.write({"old/a.py": "OLD\n"}).convert()
    workspace.write({"new/b.py": "OLD\n"})
    for name in ("old", "new"):
        workspace.run("convert", workspace / name)
    assert [request.root_name for request in small_engine.requests[1:]] == ["project", "new"]


def test_importing_code_behind_a_link_is_work(workspace, tmp_path):
    outside = Workspace(tmp_path / "outside").write({"code/net.py": "OLD\n", "data/a.txt": ""})
    workspace.write({"a.py": "import data\nOLD\n"})
    for name in ("code", "data"):
        (workspace / name).symlink_to(outside / name)
    workspace.convert()
    workspace.write({"b.py": "from code import net\n"})
    assert "b.py:1: TFM004" in workspace.convert(status=1).stdout
    workspace.write({"pyproject.toml": '[tool.tfmigrate]\nexclude = ["code"]\n'}).convert()
