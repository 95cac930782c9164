"""`verify` with no command, and with a Python 2 original."""

import json
import sys

import pytest
from click.testing import CliRunner

from tests.workspace import Workspace
from tfmigrate.cli import main

SUITE = """
import unittest

from lib import sizes


class Sizes(unittest.TestCase):
    def test_width(self):
        self.assertEqual(sizes.WIDTH, 3)

    def test_depth(self):
        self.assertEqual(sizes.DEPTH, 2)

    def test_never(self):
        self.fail()


def test_plain():
    open("written", "w").close()
"""
ORIGINAL = {
    "lib/__init__.py": "",
    "lib/sizes.py": "WIDTH, DEPTH = 3, 2\n",
    "lib/model.py": "from . import sizes\n",
    "train.py": "import os\nopen('no data')\n",
    "unchanged.py": "raise SystemExit(1)\n",
    "test_sizes.py": SUITE,
}


@pytest.fixture
def verify(tmp_path, monkeypatch):
    """Stand-ins hide TensorFlow, which is slow to import, and on request pytest."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(changes, *command, original=ORIGINAL, hidden=("tensorflow",)):
        hiding = f"import sys\nsys.modules.update(dict.fromkeys({hidden!r}))\n"
        monkeypatch.setenv(
            "PYTHONPATH", str(Workspace(tmp_path / "site").write({"sitecustomize.py": hiding}).root)
        )
        old = Workspace(tmp_path / "old").write(original)
        new = Workspace(tmp_path / "new").write(original | changes)
        words = [new.root, "--original", old.root, "--legacy-python", sys.executable]
        words += ["--device=cpu", "--report", tmp_path / "report.json", *command]
        done = CliRunner().invoke(main, ["verify", *map(str, words)])
        assert not (old / "written").exists() and not (new / "written").exists()
        stored = tmp_path / "report.json"
        return done, stored.exists() and json.loads(stored.read_text())

    return run


@pytest.mark.parametrize("hidden", [("tensorflow",), ("tensorflow", "pytest")])
def test_only_what_the_conversion_broke_is_reported(verify, hidden):
    changes = {
        "lib/sizes.py": "WIDTH, DEPTH = 3, 5\n",
        "lib/model.py": "from . import sizes\nsizes.gone\n",
        "train.py": "import os\nos.gone\nopen('no data')\n",
    }
    done, report = verify(changes, hidden=hidden)
    assert done.exit_code == 1
    assert [(x["subject"], x["converted_line"]) for x in report["differences"]] == [
        ("lib/model.py", "lib/model.py:2"),
        ("test_sizes.py::Sizes::test_depth", "test_sizes.py:12"),
        ("train.py", "train.py:2"),
    ]
    assert done.stdout.startswith("New failures. 3 imports or tests fail only after")


def test_passing_imports_and_tests_are_not_called_parity(verify):
    done, report = verify({"lib/model.py": "", "train.py": "open('no data')\n"})
    assert (done.exit_code, report["verdict"]) == (0, "no-new-failure")
    assert report["compared"] == {"imports": 1, "tests": 3}
    assert "No numbers were compared" in done.stdout


@pytest.mark.parametrize(
    ("code", "status", "told"),
    [
        ("import os\nos._exit(3)\n", 1, "Its process died"),
        ("import not_installed\n", 2, "lacks a package"),
        ("import keras_support.lost\n", 1, "keras_support"),
    ],
)
def test_a_module_that_the_tests_need_cannot_fail_unseen(verify, code, status, told):
    done, _ = verify({"lib/sizes.py": code})
    assert done.exit_code == status
    assert told in done.stdout


def test_with_nothing_to_try_it_asks_for_a_command(verify):
    done, _ = verify({}, original={"train.py": ""})
    assert done.exit_code == 2
    assert "-- SCRIPT ARGS" in done.stderr


def test_a_python_2_original_runs_as_its_port(verify):
    original = {
        "main.py": "import steps\nprint 1\nraise ValueError(steps.half(7))\nimport tensorflow\n",
        "steps.py": "def half(n):\n    return n / 2\n",
    }
    _, report = verify({}, "--", "main.py", original=original)
    assert (report["failure"]["error"], report["failure"]["line"][:7]) == (
        "ValueError: 3",
        "main.py",
    )
    assert any("The port itself was not compared" in note for note in report["notes"])
