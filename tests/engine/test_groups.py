"""Independent programs convert apart, in any number of processes, to the same bytes."""

import os
import signal
import sys
from pathlib import Path, PurePosixPath

import pytest

from tfmigrate.base.conversion import Request
from tfmigrate.base.errors import ToolError
from tfmigrate.base.processes import Workers
from tfmigrate.commands.convert.converter import convert
from tfmigrate.engine.grouping import split
from tfmigrate.project.sources import parse_source

SAMPLES = Path(__file__).parents[2] / "samples"
CODE = "x = 1\n"


def request_of(files):
    sources = [parse_source(PurePosixPath(path), text.encode()) for path, text in files.items()]
    texts, imports = {x.path: x.text for x in sources}, {x.path: x.imports for x in sources}
    return Request(texts, "root", imports=imports)


@pytest.mark.parametrize(
    ("files", "groups"),
    [
        ({"a.py": "import b\n", "b.py": CODE, "c.py": CODE}, ["a.py b.py", "c.py"]),
        ({"a.py": "import c\n", "b.py": "from c import x\n", "c.py": CODE}, ["a.py b.py c.py"]),
        (
            {"p/a.py": "from . import b\n", "p/b.py": CODE, "q/b.py": CODE},
            ["p/a.py p/b.py", "q/b.py"],
        ),
        (
            {"a.py": "import root.p.b\n", "p/__init__.py": CODE, "p/b.py": CODE},
            ["a.py p/__init__.py p/b.py"],
        ),
        ({"a.py": "import json\n", "lib/json.py": CODE}, ["a.py", "lib/json.py"]),
        (
            {"1/bin/a.py": "import util\n", "1/lib/util.py": CODE, "2/lib/util.py": CODE},
            ["1/bin/a.py 1/lib/util.py", "2/lib/util.py"],
        ),
        (
            {"p/__init__.py": "# Nothing.\n", "a.py": "import p\n", "b.py": "import p\n"},
            ["a.py p/__init__.py", "b.py p/__init__.py"],
        ),
        (
            {"1/a.py": "__import__(name)\n", "1/nets/b.py": CODE, "2/c.py": CODE},
            ["1/a.py 1/nets/b.py", "2/c.py"],
        ),
    ],
)
def test_files_that_may_run_together_stay_together(files, groups):
    assert [" ".join(map(str, x.sources)) for x in split(request_of(files))] == groups


def test_one_group_tells_the_version_of_all():
    files = {
        "a.py": "import tensorflow as tf\n\ny = tf.nn.dropout(x, 0.75)\n",
        "b.py": "import tensorflow as tf\n\ny = tf.to_float(x)\n",
    }
    conversion = convert(request_of(files))
    assert conversion.version_evidence == "b.py:3 uses tf.to_float"
    assert "0.25" in conversion.changed[PurePosixPath("a.py")]


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr("tfmigrate.base.processes._WORTH_A_POOL", 0)
    monkeypatch.setattr("tfmigrate.base.process_pool._LEAST_PER_TASK", 0)


@pytest.mark.usefixtures("everything_is_large")
def test_the_output_is_the_same_for_any_number_of_jobs(workspace):
    files = {f"{x.parent.name}/train.py": x.read_text() for x in SAMPLES.glob("*/train.py")}
    workspace.write({**files, "broken.py": "import tensorflow\ndef ("})
    one, three = (workspace.convert("--diff", "--jobs", jobs, status=1) for jobs in (1, 3))
    assert one.stdout.count("(Model)") + one.stdout.count("Model):") >= len(files)
    assert (one.stdout, one.stderr) == (three.stdout, three.stderr)


def _halfway(item, progress):
    progress(0.5)
    return os.getpid()


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("jobs", [1, 2])
def test_the_bar_fills_on_a_terminal(jobs, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    processes = Workers.for_terminal(jobs).map("Working", _halfway, "ab", [10, 30])
    shown = capsys.readouterr()
    assert "Working" in shown.err and "100%" in shown.err and not shown.out
    assert (os.getpid() in processes) == (jobs == 1)


def _die(item, progress):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.usefixtures("everything_is_large")
def test_a_killed_worker_is_a_clear_error():
    with pytest.raises(ToolError, match="--jobs 1"):
        Workers(2).map("Working", _die, "ab", [1, 1])
