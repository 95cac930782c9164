"""What a program under `verify` can do to files, servers and processes. None needs TensorFlow.

Each program ends by failing with what it saw, since the report then holds that.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from tests.commands.verify import programs, users
from tfmigrate.cli import main
from tfmigrate.commands.verify.containment import fences
from tfmigrate.commands.verify.containment.orders import Containment, Kind
from tfmigrate.commands.verify.probes.job import Job
from tfmigrate.commands.verify.processes import cluster_environments, run_probed
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.sandbox import Sandbox

_HEAD = "import glob, os, pathlib, shutil, socket, sqlite3, subprocess, sys, time\n"


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "a home, at:last"
    for name in ("model/eval/events", "model/checkpoint", "data/rows.csv", "project/notes.txt"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(name)
    (home / "project/large.log").write_bytes(b"x" * (5 << 20))
    (home / "project/linked").symlink_to(home / "model")
    for name, size in (("data/live.db", 1), ("project/large.db", 5 << 20)):
        with contextlib.closing(sqlite3.connect(home / name)) as database, database:
            database.execute("create table rows as select zeroblob(?)", [size])
    (home / "tmp").mkdir()
    return home


@pytest.fixture(params=["own user", "plain user"])
def viewer(request):
    if programs.strongest().kind is not Kind.VIEW:
        pytest.skip("this system has no overlays")
    return {"plain_user": request.param == "plain user"}


@pytest.fixture
def fenced(tmp_path):
    """Without `unshare` there is no view."""
    (tmp_path / "bin").mkdir()
    for name in ("rm", "chmod", "sleep", "setsid"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name) or name)
    return {"PATH": str(tmp_path / "bin")}


def tree(folder):
    def state(path):
        status = path.lstat()
        return status.st_mode, path.is_file() and (status.st_mtime_ns, path.read_bytes())

    return {str(x.relative_to(folder)): state(x) for x in folder.rglob("*")}


def start(home, code, *options, plain_user=False, command=("main.py",), within=(), **variables):
    project = home / "project"
    script = f"{_HEAD}HOME = {str(home)!r}\n{textwrap.dedent(code)}"
    (project / "main.py").write_text(script)
    words = [sys.executable, "-m", "tfmigrate", "verify", project, "--original", project, *options]
    words += ["--legacy-python", sys.executable, "--device=cpu", "--format=json", "--", *command]
    words = ["/usr/bin/env", *(f"{x}={y}" for x, y in variables.items()), *map(str, words)]
    words = users.as_plain_user(words, home) if plain_user else words
    environment = os.environ | {"TMPDIR": str(home / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
    before = tree(home)
    return psutil.Popen([*within, *words], cwd="/", env=environment, stdout=subprocess.PIPE), before


def report(home, code, *options, **settings):
    """Verify `code`, in which HOME stands for the folder. Nothing in that folder may change."""
    tool, before = start(home, code, *options, **settings)
    printed = tool.communicate()[0]
    assert tree(home) == before
    return json.loads(printed)


def seen(home, code, *options, **settings):
    """What the program leaves in its variable `seen`."""
    code = f"{textwrap.dedent(code)}\nraise RuntimeError(repr(seen))"
    failure = report(home, code, *options, **settings)["failure"]
    assert failure["error"].startswith("RuntimeError: "), failure["output"]
    return eval(failure["error"].partition(": ")[2])


def test_commands_and_native_libraries_change_only_the_view(home, viewer):
    code = """
    os.system("rm -rf ../model ../data/rows.csv; mkdir ../model; echo new > ../model/new")
    subprocess.run("printf y >> large.log; chmod 600 notes.txt", shell=True, check=True)
    counts = []
    for name in (f"{HOME}/data/live.db", "large.db"):
        with sqlite3.connect(name) as database:
            counts += database.execute("select count(*) from rows").fetchone()
            database.execute("delete from rows")
        counts += sqlite3.connect(name).execute("select count(*) from rows").fetchone()
    seen = os.listdir("linked"), os.listdir("../data"), open("large.log").read()[-2:], counts
    """
    assert seen(home, code, **viewer) == (["new"], ["live.db"], "xy", [1, 0, 1, 0])


def test_a_program_keeps_its_place_its_user_and_its_ways(home, viewer):
    code = """
    import multiprocessing, tempfile
    os.rename("../data", "../moved")
    pathlib.Path(HOME, "model").rename(f"{HOME}/project/old")
    with multiprocessing.Pool(1) as pool, tempfile.NamedTemporaryFile(dir="/var/tmp"):
        sizes = pool.map(os.path.getsize, ["../moved/rows.csv", "old/eval/events"])
    seen = os.getcwd(), os.getuid(), sizes, sorted(os.listdir(HOME))
    """
    user = users.NOBODY if viewer["plain_user"] and os.geteuid() == 0 else os.getuid()
    expected = str(home / "project"), user, [13, 17], ["moved", "project", "tmp"]
    assert seen(home, code, **viewer) == expected


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to others")
def test_a_plain_user_may_write_exactly_where_it_really_may(home, viewer):
    """The model is its team's, and lies in a folder that only root may change."""
    for path in (home, home / "model", *(home / "model").rglob("*")):
        os.chown(path, 0, users.TEAM)
        path.chmod(0o755 if path == home else 0o2775)
    code = """
    open(f"{sys.argv[1]}/eval/events", "a").write("+")
    os.mkdir(f"{sys.argv[1]}/eval/more")
    seen = open("linked/eval/events").read(), os.system("mkdir ../new 2>/dev/null") == 0
    """
    found = seen(home, code, command=["main.py", home / "model"], **viewer)
    assert found == ("model/eval/events+", not viewer["plain_user"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")
def test_a_containers_mounts_are_covered_too(home, viewer):
    """The temporary folder is an overlay, the model a volume, and the data read-only."""
    for name in ("empty", "upper", "work", "volume/eval"):
        (home / name).mkdir(parents=True)
    mounts = f"""
    cd {shlex.quote(str(home))}
    mount -t overlay -o lowerdir=empty,upperdir=upper,workdir=work overlay tmp
    mount --bind volume model
    mount --bind -o ro data data
    mount --bind project/notes.txt project/large.log
    "$@" || true
    umount tmp
    rm -r work/*
    """
    code = """
    seen = [os.listdir("../model"), open("large.log").read()]
    open("large.log", "w").close()
    seen += [os.system(f"rm -r ../{x} 2>/dev/null") == 0 for x in ("model/eval", "data/rows.csv")]
    seen += [os.path.exists("../model/eval")]
    """
    within = ["unshare", "--mount", "sh", "-ec", mounts, "sh"]
    found = seen(home, code, within=within, **viewer)
    assert found == [["eval"], "project/notes.txt", True, False, False]


def test_the_workers_of_a_cluster_share_a_view_and_a_loopback(home, tmp_path):
    code = """
    import json, os, socket, time
    config = json.loads(os.environ["TF_CONFIG"])
    host, port = config["cluster"]["worker"][0].split(":")
    if config["task"]["index"] == 0:
        server = socket.create_server((host, int(port)))
        open("listening", "w").close()
        print(server.accept()[0].recv(9))
    else:
        while not os.path.exists("listening"):
            time.sleep(0.01)
        socket.create_connection((host, port)).send(b"hello")
    """
    project = home / "project"
    (project / "main.py").write_text(textwrap.dedent(code))
    program = Program(project, project)
    with Sandbox.made(program, programs.strongest(), tmp_path / "sandbox") as sandbox:
        jobs = [Job(str(sandbox.project), str(tmp_path / f"worker-{n}")) for n in range(2)]
        command, cluster = ["-m", "main"], cluster_environments(2)
        first, second = run_probed(sys.executable, command, sandbox, jobs, cluster, 60)
    assert first.output.read_text() == "b'hello'\n", second.last_output()
    assert not (project / "listening").exists()


def test_the_original_is_restored_in_the_view_alone(workspace, small_engine, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    code = "import os\nraise ValueError(os.listdir(), open(__file__).read()[-15:])\n"
    workspace.write({"train.py": f"{code}import tensorflow as tf\n# SUPPORT\ntf.OLD()\n"}).convert()
    before = workspace.snapshot()
    words = ["verify", str(workspace.root), "--legacy-python", sys.executable, "--", "train.py"]
    told = CliRunner().invoke(main, words).stdout
    assert "tf.OLD()" in told, told
    assert "'keras_support'" not in told
    assert (
        "OLD" not in (workspace / "train.py").read_text() and (workspace / "keras_support").exists()
    )
    assert workspace.snapshot().items() >= before.items()


@pytest.mark.parametrize("plain_user", [False, True])
def test_behind_a_fence_only_the_copy_can_be_changed(home, fenced, plain_user):
    code = """
    def works(action, *args):
        try:
            return not action(*args)
        except (OSError, sqlite3.Error):
            return False

    os.system("chmod 0 ../data/rows.csv")
    os.utime("../data/rows.csv", (0, 0))
    seen = [
        works(os.system, "rm -r ../model/eval 2>/dev/null"),
        works(lambda: sqlite3.connect("large.db").execute("drop table rows") and None),
        works(os.truncate, "large.log", 0),
        works(os.rename, f"{HOME}/data", "taken"),
        works(os.remove, sys.argv[1].partition("=")[2]),
        open("../data/rows.csv").read(),
    ]
    """
    command = ["main.py", f"--notes={home}/project/notes.txt"]
    found = seen(home, code, command=command, plain_user=plain_user, **fenced)
    assert found == [False, False, False, False, True, "data/rows.csv"]


def test_a_write_that_the_fence_stops_is_explained(home, fenced):
    summary = report(home, "open(f'{HOME}/new', 'w')", **fenced)["summary"]
    assert "This system has no overlays" in summary


def test_with_no_containment_nothing_runs_unless_asked_for(home, fenced, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(
        "tfmigrate.commands.verify.containment.choice._TRIALS", dict.fromkeys(Kind, "false")
    )
    project = home / "project"
    (project / "main.py").write_text(f"open({str(home / 'ran')!r}, 'w')")
    words = ["verify", str(project), "--original", str(project), "--legacy-python", sys.executable]

    refused = CliRunner().invoke(main, [*words, "--", "main.py"])
    assert (refused.exit_code, (home / "ran").exists()) == (2, False)
    assert "--uncontained" in refused.stderr

    allowed = CliRunner().invoke(main, [*words, "--uncontained", "--", "main.py"])
    assert (home / "ran").exists()
    assert "ran uncontained" in allowed.stdout


def test_a_path_cannot_rewrite_the_profile_of_macos():
    path = Path('/tmp/a") (allow default')
    words = fences.seatbelt([path], [4100])
    assert words[1:3] == ["-D", f"W0={path}"]
    assert str(path) not in words[-1]
    assert words[-1].endswith('(allow network-outbound (remote ip "localhost:4100"))')


@pytest.mark.parametrize("behind_fence", [False, True])
@pytest.mark.parametrize("kind", ["tcp", "udp", "unix"])
def test_a_server_is_reached_only_when_that_is_allowed(home, fenced, behind_fence, kind):
    family = socket.AF_UNIX if kind == "unix" else socket.AF_INET
    style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    settings = fenced if behind_fence else {}
    with socket.socket(family, style) as server:
        server.bind(str(home.parent / "s") if kind == "unix" else ("127.0.0.1", 0))
        server.setblocking(False)
        if kind != "udp":
            server.listen()
        code = f"""
        client = socket.socket({int(family)}, {int(style)})
        client.connect({server.getsockname()!r})
        client.send(b"drop")
        client.send(b"drop")
        """

        def heard():
            return server.recv(9) if kind == "udp" else server.accept()[0].recv(4)

        assert "`--allow-network`" in report(home, code, **settings)["summary"]
        with pytest.raises(BlockingIOError):
            heard()
        assert report(home, code, "--allow-network", **settings)["failure"] is None
        assert heard() == b"drop"


def test_a_failure_is_reported_with_its_line(home):
    failure = report(home, "1 / 0")["failure"]
    assert (failure["line"], failure["error"][:17]) == ("main.py:3", "ZeroDivisionError")


def test_a_module_runs_as_python_would_run_it(home):
    code = "seen = __name__, sys.argv[1:]"
    assert seen(home, code, command=["-m", "main", "-x"]) == ("__main__", ["-x"])


_WITH_A_DAEMON = """
subprocess.run("(setsid sleep 600 &)", shell=True)
time.sleep(600)
"""


def _all_started_by(tool):
    """Once the program's daemon is among them. The test's own timeout bounds the wait."""
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            started = tool.children(recursive=True)
            if any(each.name() == "sleep" for each in started):
                return started
        assert tool.poll() is None
        time.sleep(0.05)


def _wait_for_end(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)


@pytest.mark.timeout(120)
@pytest.mark.parametrize("behind_fence", [False, True])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_ended_run_leaves_no_process_and_the_next_no_folder(home, fenced, behind_fence, ending):
    tool, before = start(home, _WITH_A_DAEMON, **(fenced if behind_fence else {}))
    started = _all_started_by(tool)
    start(home, "")[0].communicate()
    assert len(list((home / "tmp").iterdir())) == 1, "a living run must keep its folder"

    tool.send_signal(ending)

    assert tool.wait() == (130 if ending == signal.SIGTERM else -ending)
    _wait_for_end(started)
    if ending == signal.SIGKILL:
        start(home, "")[0].communicate()
    assert tree(home).keys() == before.keys()


@pytest.mark.timeout(120)
def test_a_program_that_hangs_is_ended_with_all_that_it_started(home):
    tool, _ = start(home, _WITH_A_DAEMON, "--timeout=10")
    started = _all_started_by(tool)
    assert "still running after 10 s" in json.loads(tool.communicate()[0])["failure"]["error"]
    assert not any(process.is_running() for process in started)


@pytest.mark.tensorflow
def test_tensorflows_own_writers_stay_in_the_view_and_out_of_buckets(home):
    if programs.strongest().kind is not Kind.VIEW:
        pytest.skip("this system has no overlays")
    code = """
    import tensorflow as tf
    write = tf.function(lambda path: [tf.io.write_file(path, "new")][:0])
    write(tf.constant(HOME) + "/data/rows.csv")
    records = tf.data.Dataset.from_tensors("new")
    tf.data.experimental.TFRecordWriter(f"{HOME}/model/checkpoint").write(records)
    tf.io.gfile.rename(f"{HOME}/model", "old")
    tf.io.gfile.makedirs("ram://model")
    (record,) = tf.data.TFRecordDataset("old/checkpoint").as_numpy_iterator()
    seen = [open("../data/rows.csv").read(), record, os.path.exists("ram://model")]
    for write in (tf.io.gfile.makedirs, tf.io.TFRecordWriter, lambda x: tf.io.gfile.GFile(x, "w")):
        try:
            write("bucket://model")
        except PermissionError:
            seen.append("refused")
    """
    assert seen(home, code) == ["new", b"new", False, "refused", "refused", "refused"]


@pytest.mark.tensorflow
@pytest.mark.sweep
def test_a_real_cluster_trains_behind_a_fence(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "strongest", lambda: Containment(Kind.FENCE))
    result = programs.follow(tmp_path, "served", workers=2)
    assert result.verdict.value == "parity", (result.failure, result.differences, result.doubt)
