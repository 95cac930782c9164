"""The command line, and how it finds the original, its Python and the devices."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tfmigrate.base.errors import ToolError
from tfmigrate.cli import main
from tfmigrate.commands.verify import devices, runtimes
from tfmigrate.commands.verify.containment.orders import apply_edits
from tfmigrate.commands.verify.programs import converted_program, original_program
from tfmigrate.project.files import copy_project
from tfmigrate.project.loading import load_project
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "train.py").write_text("raise ValueError('no data')\n")
    return folder


def verify(*args):
    return CliRunner().invoke(main, ["verify", *map(str, args)])


def test_an_original_that_fails_is_not_blamed_on_the_conversion(project, tmp_path):
    options = ["--original", project, "--legacy-python", sys.executable, "--device", "cpu"]
    done = verify(project, *options, "--report", tmp_path / "report.md", "--", "train.py", "-x")
    assert done.exit_code == 2
    assert "The original program failed at train.py:1: ValueError: no data" in done.stdout
    assert (tmp_path / "report.md").read_text().startswith("## Could not tell")


@pytest.mark.parametrize(
    ("options", "script", "message"),
    [
        ([], "train.py", "has no originals"),
        (["--base", "nowhere"], "train.py", "no git repository that has nowhere"),
        (["--original", "."], "lost.py", "has no lost.py"),
        (["--original", "."], "train.py", "Pass --source-version"),
        (["--original", ".", "--base", "HEAD"], "train.py", "not both"),
        (["--original", ".", "--device", "gpu"], "train.py", "sees 0"),
        (["--legacy-python", "no-such-python"], "train.py", "is no program"),
        (["--report", "report.pdf"], "train.py", "must end in"),
    ],
)
def test_bad_input_is_explained(project, monkeypatch, options, script, message):
    monkeypatch.chdir(project)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = verify(project, *options, "--", script)
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_base_commit_has_its_own_code_and_todays_data(project, tmp_path):
    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.run(["git", *identity, *args], cwd=project.parent, check=True)

    git("init", "--quiet")
    git("add", "project")
    git("commit", "--quiet", "--message", "Before")
    (project / "train.py").write_text("converted")
    (project / "added.py").write_text("")
    git("add", "project")
    (project / "rows.csv").write_text("")

    original = original_program(converted_program(project), None, "HEAD")
    copy_project(project, copy := tmp_path / "copy")
    apply_edits(original.edits, copy)

    assert sorted(path.name for path in copy.iterdir()) == ["rows.csv", "train.py"]
    assert "no data" in (copy / "train.py").read_text()
    assert (project / "train.py").read_text() == "converted"


@pytest.mark.parametrize(
    ("code", "version"), [("tf.placeholder", "1.15"), ("tf.compat.v1.placeholder", "2.15")]
)
def test_the_runtime_follows_the_code(project, code, version):
    (project / "train.py").write_text(f"import tensorflow as tf\nx = {code}\n")
    assert (
        runtimes.runtime_for(load_project(Target(project), Settings()), print).tensorflow == version
    )


def test_an_environment_is_built_once_for_each_set_of_requirements(project, monkeypatch):
    commands = []

    def succeeds(command, progress):
        commands.append(command)
        if "venv" in command:
            Path(command[-1]).mkdir()
        return True

    monkeypatch.setattr(runtimes, "_succeeds", succeeds)
    monkeypatch.setattr(runtimes, "_base_pythons", lambda runtime: iter(["python3.7"]))
    wanted = project / "more.txt"

    def python_with(packages):
        wanted.write_text(packages)
        return runtimes.legacy_python(runtimes.RUNTIMES["1"], project, [wanted], print)

    assert python_with("pandas") == python_with("pandas") != python_with("scipy")
    assert len(commands) == 4
    assert commands[1][-3:] == ["tensorflow==1.15.5", "protobuf<3.21", f"--requirement={wanted}"]


def test_with_no_way_to_build_one_the_error_says_what_to_install(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PYENV_ROOT", str(project))
    with pytest.raises(ToolError, match=r"Python 3\.7 .*pip install 'tensorflow==1\.15\.5'"):
        runtimes.legacy_python(runtimes.RUNTIMES["1"], project, [], print)


def test_each_worker_gets_its_own_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    monkeypatch.setattr(devices, "output_of", lambda words, _: {"py": "2"}.get(words[0], "550.5"))

    placement = devices.place("gpu", 2, "py")

    assert [placement.environment(x)["CUDA_VISIBLE_DEVICES"] for x in (0, 1)] == ["5", "2"]
    assert placement.driver == "550.5"
    assert devices.place("gpu", 1, "py", replicas=2).environment(0)["CUDA_VISIBLE_DEVICES"] == "5,2"
    with pytest.raises(ToolError, match="so 4"):
        devices.place("gpu", 2, "py", replicas=2)
    assert not devices.place("cpu", 1, "py").on_gpu
    with pytest.raises(ToolError, match="sees 2"):
        devices.place("gpu", 3, "py")
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "fewer GPUs" in devices.place("auto", 3, "py").note
