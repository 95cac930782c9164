"""What a probed program does to files. These programs need no TensorFlow."""

import sys
import textwrap
import time

import psutil
import pytest

from tfmigrate.parity.probes.job import Job
from tfmigrate.parity.processes import run_probed
from tfmigrate.parity.sandbox import Program, Sandbox


def tree(folder):
    return {str(x.relative_to(folder)): x.is_file() and x.read_bytes() for x in folder.rglob("*")}


@pytest.fixture
def home(tmp_path):
    for name in ("model/eval/events", "model/checkpoint", "data/rows.csv", "project/notes.txt"):
        (tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / name).write_text(name)
    (tmp_path / "home/project/large.bin").write_bytes(b"x" * (5 << 20))
    (tmp_path / "home/project/linked").symlink_to(tmp_path / "home/model")
    return tmp_path / "home"


def run(home, code, timeout=60, command=("main.py",)):
    """Run `code` with HOME standing for the folder. Nothing in that folder may change."""
    project, work = home / "project", home.parent / "work"
    head = f"import glob, os, pathlib, shutil, subprocess, sys\nHOME = {str(home)!r}\n"
    (project / "main.py").write_text(head + textwrap.dedent(code))
    before = tree(home)
    sandbox = Sandbox.make(Program(project, project), work / "sandbox")
    job = Job(str(sandbox.project), str(sandbox.scratch), str(work / "recording"))
    (outcome,) = run_probed(sys.executable, command, sandbox.folder, [job], [{}], timeout)
    sandbox.remove()
    assert tree(home) == before
    return outcome


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        (
            """
            shutil.rmtree(f"{HOME}/model")
            print(os.path.exists(f"{HOME}/model"), sorted(os.listdir(HOME)))
            os.makedirs(f"{HOME}/model/a/b")
            print(os.listdir(f"{HOME}/model"))
            """,
            "False ['data', 'project']\n['a']\n",
        ),
        (
            """
            with open(f"{HOME}/model/eval/events", "a") as file:
                file.write("+")
            pathlib.Path(HOME, "model/new").write_text("n")
            print(open(f"{HOME}/model/eval/events").read(), len(glob.glob(f"{HOME}/model/*")))
            """,
            "model/eval/events+ 3\n",
        ),
        (
            """
            print(open("../data/rows.csv").read())
            os.rename("../data", "../moved")
            open("../moved/rows.csv", "w").write("new")
            os.remove("linked/checkpoint")
            shutil.copy("notes.txt", "linked/eval/events")
            print(open(f"{HOME}/moved/rows.csv").read(), os.listdir("linked"))
            """,
            "data/rows.csv\nnew ['eval']\n",
        ),
        (
            """
            open("large.bin", "r+b").write(b"y")
            print(open(f"{HOME}/project/large.bin").read(2))
            os.chdir(f"{HOME}/model")
            open("checkpoint", "w").write("")
            """,
            "yx\n",
        ),
    ],
)
def test_a_program_sees_its_own_changes_and_nobody_else_does(home, code, printed):
    outcome = run(home, code)
    assert outcome.output.read_text() == printed, outcome.last_output()


def test_a_module_runs_as_python_would_run_it(home):
    outcome = run(home, "print(__name__, sys.argv[1:])", command=["-m", "main", "-x"])
    assert outcome.output.read_text() == "__main__ ['-x']\n"
    assert outcome.recording.last("finished")


def test_a_failure_is_recorded_with_its_line(home):
    failed = run(home, "1 / 0").recording.last("failed")
    assert failed["error"].startswith("ZeroDivisionError")
    assert (failed["line"], failed["in_probe"]) == ("main.py:3", False)


def test_a_program_that_hangs_is_ended_with_its_children(home):
    code = """
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    print(child.pid)
    child.wait()
    """
    outcome = run(home, code, timeout=5)
    assert outcome.timed_out
    for pid in map(int, outcome.output.read_text().split()):
        while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)  # The test's own timeout bounds this.
