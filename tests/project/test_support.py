import ast
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest

from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.project.support import needed_modules

pytestmark = pytest.mark.usefixtures("small_engine")

LIBRARY = "# SUPPORT\n"
MAIN = "if __name__ == '__main__':\n    print(dense())\n"


def _output(folder, *args):
    done = subprocess.run([sys.executable, *args], cwd=folder, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def _support(workspace):
    return {name for name in workspace.snapshot((".tfmigrate",)) if "keras_support" in name}


def test_only_the_modules_in_use_are_written(workspace):
    workspace.write({"train.py": LIBRARY, "tools/other.py": "print(1)\n"}).convert()
    modules = ["", "/.gitattributes", "/__init__.py", "/layers.py", "/names.py"]
    modules += ["/deep", "/deep/__init__.py", "/deep/math.py"]
    assert _support(workspace) == {f"keras_support{module}" for module in modules}


def test_every_way_of_starting_finds_the_one_copy(workspace):
    workspace.write(
        {
            "jobs/a b/train.py": LIBRARY + MAIN,
            "cloud/trainer/__init__.py": "",
            "cloud/trainer/model.py": LIBRARY,
            "cloud/trainer/task.py": "from .model import dense\n" + MAIN,
            "loose/steps/net.py": LIBRARY,
            "loose/steps/task.py": "from steps.net import dense\n" + MAIN,
        }
    ).convert()
    assert len(list(workspace.root.rglob("layers.py"))) == 1
    assert _output(workspace.root, "jobs/a b/train.py") == "1"
    assert _output(workspace.root, "-m", "cloud.trainer.task") == "1"
    assert _output(workspace / "cloud", "-m", "trainer.task") == "1"
    assert _output(workspace / "loose", "-m", "steps.task") == "1"


def test_a_root_that_is_a_package_finds_it_too(workspace):
    init = '"""Mine."""\nfrom __future__ import annotations\n\nfrom . import net\n'
    workspace.write({"__init__.py": init, "net.py": LIBRARY, "task.py": LIBRARY + MAIN}).convert()
    assert _output(workspace.root.parent, "-m", "project.task") == "1"
    assert _output(workspace.root, "task.py") == "1"
    workspace.convert("--check")


def test_the_support_package_is_never_given_to_the_engine(workspace, small_engine):
    workspace.write({"jobs/train.py": LIBRARY}).convert()
    workspace.convert()
    first, second = small_engine.requests
    assert first.sources.keys() == second.sources.keys()
    assert (first.converted_before, second.converted_before) == (False, True)


@pytest.mark.parametrize("name", ["keras_support/mine.py", "jobs/keras_support.py"])
def test_a_users_file_of_that_name_stops_the_run(workspace, name):
    before = workspace.write({"jobs/train.py": LIBRARY, name: "mine = 1\n"}).snapshot()
    assert "Rename it" in workspace.convert(status=2).stderr
    assert workspace.snapshot() == before


def test_a_newer_tool_refreshes_an_unedited_package(workspace, small_support):
    workspace.write({"train.py": LIBRARY}).convert()
    checked_out_on_windows = (workspace / "keras_support/names.py").read_bytes()
    workspace.write({"keras_support/names.py": checked_out_on_windows.replace(b"\n", b"\r\n")})
    workspace.convert("--check")
    small_support.write({"names.py": "from .unused import UNUSED\nSEEN = [1]\n"})
    workspace.convert("--check", status=1)
    workspace.convert()
    assert _output(workspace.root, "-c", "import train; print(train.dense())") == "2"


def test_an_edited_package_is_reported_and_left(workspace, small_support):
    workspace.write({"train.py": LIBRARY}).convert()
    layers = (workspace / "keras_support/layers.py").read_text()
    before = workspace.write({"keras_support/layers.py": layers + "mine = 1\n"}).snapshot()
    small_support.write({"names.py": "SEEN = [1]\n"})
    assert "keras_support/layers.py:1: TFM005" in workspace.convert().stdout
    assert workspace.snapshot() == before


def test_an_older_tool_does_not_take_fixes_back(workspace, small_support, monkeypatch):
    workspace.write({"train.py": LIBRARY}).convert()
    small_support.write({"names.py": "SEEN = [1]\n"})
    monkeypatch.setattr("tfmigrate.project.stamps.__version__", "0.0.1")
    workspace.convert("--check")


def test_every_import_of_the_real_support_modules_is_followed(monkeypatch):
    monkeypatch.undo()
    templates = Path(__file__).parents[2] / "runtime/keras_support"
    for file in templates.rglob("[!_]*.py"):
        path = PurePosixPath("keras_support", file.relative_to(templates).as_posix())
        imports = imported_names(ast.parse(file.read_bytes()), path)
        alone = needed_modules([".".join(path.with_suffix("").parts)])
        assert needed_modules(imports).keys() <= alone.keys(), path


def test_git_takes_the_copy_and_nothing_else_for_generated(workspace):
    workspace.write({"train.py": LIBRARY}).convert()
    asked = ("check-attr", "linguist-generated", "keras_support/deep/math.py", "train.py")
    assert [x.split()[-1] for x in workspace.commit().git(*asked).splitlines()] == [
        "set",
        "unspecified",
    ]


def test_the_model_base_and_its_callbacks_bring_none_of_tf1s_ways(monkeypatch):
    monkeypatch.undo()
    names = "DistributedModel Checkpoint Summaries multi_worker_strategy losses metrics optimizers"
    paths = needed_modules(f"keras_support.{name}" for name in names.split())
    assert "_engine/model.py" in map(str, paths)
    assert not [x for x in paths if x.parts[0] == "v1" or x.stem == "warm_start"]


def test_new_code_beside_an_edited_and_outdated_package_has_work_left(workspace, small_support):
    workspace.write({"train.py": LIBRARY}).convert()
    layers = (workspace / "keras_support/layers.py").read_text()
    workspace.write({"keras_support/layers.py": layers + "mine = 1\n", "more.py": LIBRARY})
    small_support.write({"names.py": "SEEN = [1]\n"})
    assert "TFM005" in workspace.convert(status=1).stdout
