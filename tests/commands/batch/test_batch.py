import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.workspace import Workspace
from tfmigrate.commands.batch import job as steps
from tfmigrate.commands.batch import supervision
from tfmigrate.commands.batch.manifest import Repository
from tfmigrate.commands.batch.records import Job

BRANCH = "tfmigrate/keras3"
PROGRAM = {"train.py": "import tensorflow\nprint 'a'\n"}
# Keeps its pull requests in files. It can kill the batch, or fill the memory, when asked to.
GH = """\
#!{python}
import os, pathlib, signal, subprocess, sys, time
state = pathlib.Path({state!r})
origin = subprocess.check_output(["git", "remote", "get-url", "origin"], text=True).strip()
opened = state / (pathlib.Path(origin).stem + ".opened")
if "hungry" in origin:
    meal = b"x" * 600_000_000
    time.sleep(300)
if sys.argv[2] == "create":
    with opened.open("a") as stream:
        stream.write(pathlib.Path(sys.argv[sys.argv.index("--body-file") + 1]).read_text())
    if (victim := state / "kill").exists():
        pid = int(victim.read_text())
        victim.write_text(str(os.getpid()))
        os.kill(pid, signal.SIGKILL)
        time.sleep(300)
if opened.exists():
    print("https://example.invalid/pull/1")
"""


@pytest.fixture
def gh(tmp_path, monkeypatch):
    folder = Workspace(tmp_path / "gh")
    folder.write({"gh": GH.format(python=sys.executable, state=str(folder.root))})
    (folder / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder.root}{os.pathsep}{os.environ['PATH']}")
    return folder


def _remote(workspace, name):
    """A bare repository that holds the program, and its URL."""
    source = Workspace(workspace / "sources" / name).write(PROGRAM).commit()
    workspace.git("clone", "--quiet", "--bare", source.root, f"{name}.git")
    return Workspace(workspace / f"{name}.git"), (workspace / f"{name}.git").as_uri()


def _batch(workspace, lines, *options, status=0):
    workspace.write({"repos": "\n".join(lines)})
    workspace.run("batch", workspace / "repos", *options, status=status)
    summary = json.loads((workspace / "repos.batch/summary.json").read_text())
    return {row["name"]: row for row in summary["repositories"]}, summary


def test_each_repository_gets_a_branch_and_nothing_else_changes(workspace):
    local = Workspace(workspace / "local").write({"job/train.py": PROGRAM["train.py"]}).commit()
    local.git("tag", "v1")
    dirty = local.write({"job/train.py": "mine = 1\n"}).snapshot()
    plain = Workspace(workspace / "<b>plain").write(PROGRAM | {"bad.py": "("}).snapshot()
    bare, url = _remote(workspace, "remote")
    manifest = ["[[repository]]\nsource = 'local'\nref = 'v1'\nfolder = 'job'"]
    manifest += [f"[[repository]]\nsource = '{name}'" for name in ("<b>plain", url, "missing")]
    rows, summary = _batch(workspace, manifest, status=1)

    states = {name: row["state"] for name, row in rows.items()}
    assert states == {
        "local/job": "converted",
        "<b>plain": "work-left",
        "remote": "converted",
        "missing": "failed",
    }
    assert "print('a')" in local.git("show", f"{BRANCH}-job:job/train.py")
    assert local.git("rev-parse", f"{BRANCH}-job^") == local.git("rev-parse", "main")
    assert (local.snapshot(), local.git("branch", "--show-current")) == (dirty, "main")
    assert Workspace(workspace / "<b>plain").snapshot() == plain
    assert bare.git("branch") == "* main"
    assert "TFM010" in (workspace / "repos.batch" / rows["remote"]["report"]).read_text()
    assert [(row["code"], row["repositories"]) for row in summary["blockers"]] == [
        ("TFM001", ["<b>plain"])
    ]
    page = (workspace / "repos.batch/summary.html").read_text()
    assert "&lt;b&gt;plain" in page and "<b>" not in page


def test_a_branch_is_recognized_but_never_moved(workspace):
    local = Workspace(workspace / "local").write(PROGRAM).commit()
    first, _ = _batch(workspace, ["local"])
    shutil.rmtree(workspace / "repos.batch")
    assert _batch(workspace, ["local"])[0] == first

    shutil.rmtree(workspace / "repos.batch")
    local.git("branch", "--force", BRANCH, "main")
    rows, _ = _batch(workspace, ["local"], status=1)
    assert "exists, with other contents" in rows["local"]["failure"]
    assert local.git("rev-parse", BRANCH) == local.git("rev-parse", "main")


def test_a_killed_batch_resumes_with_nothing_done_twice(workspace, gh):
    remotes = dict(_remote(workspace, name)[::-1] for name in "ab")
    workspace.write({"repos": "\n".join(remotes)})
    # The shell notes its process id, which the batch then takes over.
    script = 'echo $$ > "$0"; exec "$@"'
    command = [sys.executable, "-m", "tfmigrate", "batch", "repos", "--pull-request", "--jobs", "1"]
    killed = subprocess.run(["sh", "-c", script, gh / "kill", *command], cwd=workspace.root)
    assert killed.returncode == -9
    orphan = int((gh / "kill").read_text())
    (gh / "kill").unlink()
    first, second = remotes.values()
    pushed = first.git("rev-parse", BRANCH)
    assert second.git("branch") == "* main"

    rows, _ = _batch(workspace, remotes, "--pull-request")
    assert rows["a"]["commit"] == pushed == first.git("rev-parse", BRANCH)
    assert second.git("rev-list", "--count", BRANCH) == "2"
    for name in "ab":
        assert (gh / f"{name}.opened").read_text().count("## Convert to Keras 3") == 1
        assert rows[name]["pull_request"] == "https://example.invalid/pull/1"
    assert not psutil.pid_exists(orphan) or psutil.Process(orphan).status() == "zombie"


def test_one_that_fills_the_memory_does_not_stop_the_others(workspace, gh):
    urls = [_remote(workspace, name)[1] for name in ("hungry", "modest")]
    rows, _ = _batch(workspace, urls, "--pull-request", "--memory", "400", status=1)
    assert "more than 400 MB" in rows["hungry"]["failure"]
    assert rows["modest"]["state"] == "converted"


@pytest.mark.parametrize(
    ("code", "timeout", "expected"),
    [("import time; time.sleep(300)", 0.1, "Still running"), ("input(); 1 / 0", 300, "status 1")],
)
def test_a_job_that_hangs_or_crashes_fails(workspace, monkeypatch, code, timeout, expected):
    monkeypatch.setattr(supervision, "_COMMAND", [sys.executable, "-c", code])
    job = Job(Repository("a"), str(workspace.root), False, False, timeout, 999)
    assert expected in supervision.supervise(job).failure


@pytest.mark.parametrize(("status", "parity"), [(0, "passed"), (1, "failed"), (2, "")])
def test_the_verdict_of_verify_enters_the_report(
    workspace, small_engine, monkeypatch, capfd, status, parity
):
    Workspace(workspace / "a").write({"train.py": "OLD\n"})
    stand_in = (
        "import pathlib, sys; print('logged', *sys.argv[4:]); "
        f"pathlib.Path(sys.argv[3]).write_text('## Its page\\n'); sys.exit({status})"
    )
    monkeypatch.setattr(steps, "_VERIFY", [sys.executable, "-c", stand_in])
    asked = {"verify": ["--", "train.py", "--key=hunter2"], "options": {"source-version": "1.14"}}
    job = Job(Repository(str(workspace / "a"), **asked), str(workspace / "w"), False, False, 9, 9)
    job.folder.mkdir(parents=True)
    steps.take_steps(job)
    record, report = job.load(), (job.folder / "report.md").read_text()
    assert (record.parity, job.is_done(record)) == (parity, bool(parity))
    assert (f"**Parity:** {parity} for `train.py`." in report) == bool(parity)
    assert report.endswith("## Its page\n") == bool(parity)
    assert "logged -- train.py --key=hunter2" in capfd.readouterr().out
    assert "hunter2" not in report + (job.folder / "record.json").read_text()
    assert small_engine.requests[0].source_version == "1.14"


def test_imports_and_tests_that_pass_are_not_called_parity(workspace, small_engine, monkeypatch):
    Workspace(workspace / "a").write({"train.py": "OLD\n"})
    monkeypatch.setattr(steps, "_VERIFY", [sys.executable, "-c", "pass"])
    repository = Repository(str(workspace / "a"), verify=["--uncontained", "--"])
    job = Job(repository, str(workspace / "w"), False, False, 9, 9)
    job.folder.mkdir(parents=True)
    steps.take_steps(job)
    assert (job.load().parity, job.is_done(job.load())) == ("no-new-failure", True)
    assert "**Parity:** not checked" in (job.folder / "report.md").read_text()


def test_a_dask_cluster_runs_the_same_jobs(workspace):
    distributed = pytest.importorskip("distributed")
    local = Workspace(workspace / "local").write(PROGRAM).commit()
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        address = cluster.scheduler_address
        rows, _ = _batch(workspace, ["local", "missing"], "--scheduler", address, status=1)
    assert rows["local"]["commit"] == local.git("rev-parse", BRANCH)
    assert rows["missing"]["state"] == "failed"


def test_the_copy_is_committed_apart_and_both_commits_are_pushed_once(workspace, monkeypatch):
    monkeypatch.setitem(
        PROGRAM, "train.py", "import tensorflow as tf\ntf.contrib.training.HParams()\n"
    )
    bare, url = _remote(workspace, "remote")
    rows, _ = _batch(workspace, [url], "--push")
    changed = ("diff-tree", "-r", "--name-only", "--no-commit-id")
    assert bare.git(*changed, BRANCH) == "train.py"
    assert {x.split("/")[0] for x in bare.git(*changed, f"{BRANCH}^").split()} == {"keras_support"}
    assert bare.git("rev-parse", f"{BRANCH}^^") == bare.git("rev-parse", "main")
    shutil.rmtree(workspace / "repos.batch")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00")
    assert _batch(workspace, [url], "--push")[0]["remote"]["commit"] == rows["remote"]["commit"]


def test_all_repositories_can_share_one_requirement(workspace, monkeypatch):
    monkeypatch.setitem(
        PROGRAM, "train.py", "import tensorflow as tf\ntf.contrib.training.HParams()\n"
    )
    bare, url = _remote(workspace, "remote")
    _batch(workspace, [url], "--push", "--support", "file:///wheels/a.whl")
    assert bare.git("ls-tree", "--name-only", BRANCH).split() == ["requirements.txt", "train.py"]
