"""The package's own wheel holds all of it, and runs the README's program."""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "runtime/keras_support"


def test_the_helpers_for_python_2_need_no_tensorflow():
    code = "from keras_support import python2\nprint(python2.classic_round(2.5))"
    done = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=PACKAGE.parent, capture_output=True
    )
    assert done.stdout.strip() == b"3.0", done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the contents of the package's own wheel."""
    copy = tmp_path_factory.mktemp("build") / "runtime"
    shutil.copytree(PACKAGE.parent, copy, ignore=shutil.ignore_patterns("__pycache__", "build"))
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=copy, check=True, capture_output=True)
    shutil.unpack_archive(next(copy.glob("dist/*.whl")), copy.with_name("site"), "zip")
    return copy.with_name("site")


def test_the_wheel_holds_the_package_and_nothing_else(installed):
    version = importlib.import_module("keras_support").__version__
    assert {x.name for x in installed.iterdir()} == {
        "keras_support",
        f"keras_support-{version}.dist-info",
    }
    modules = {x.relative_to(installed) for x in installed.rglob("*.py")}
    assert modules == {x.relative_to(PACKAGE.parent) for x in PACKAGE.rglob("*.py")}


@pytest.mark.tensorflow
def test_the_readmes_program_trains_on_the_wheel(installed, tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "runtime/README.md").read_text(), re.S)
    (tmp_path / "train.py").write_text(code)
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "train.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=300)
    assert done.stdout.split()[-1:] == [b"50"], done.stderr
