"""The wheel holds everything, and works away from the checkout and without TensorFlow."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SOURCES = {
    "migrate/tfmigrate": "tfmigrate",
    "runtime/keras_support": "tfmigrate/runtime",
    "templates": "tfmigrate/templates",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("build")
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=copy, check=True, capture_output=True)
    with zipfile.ZipFile(next(copy.glob("dist/*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_file_and_no_other(wheel):
    expected = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in SOURCES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def _link_requirements(distribution, site):
    """Offer what `distribution` declares, and nothing else that is installed here."""
    for requirement in map(Requirement, distribution.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            needed = importlib.metadata.distribution(requirement.name)
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(needed.locate_file(top))
            _link_requirements(needed, site)


def test_the_wheel_works_with_only_its_own_requirements(wheel, workspace, tmp_path):
    site = tmp_path / "site"
    wheel.extractall(site)
    _link_requirements(importlib.metadata.Distribution.at(next(site.glob("*.dist-info"))), site)
    assert not list(site.glob("tensorflow*")) and not list(site.glob("keras*"))

    def run(*args):
        command = [sys.executable, "-S", "-m", "tfmigrate", *args]
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(command, cwd=workspace.root, env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    workspace.write(
        {"train.py": "from keras_support import current_task\nprint 'a'\nimport keras\n"}
    )
    assert "## Convert to Keras 3" in run("convert", ".", "--format", "markdown")
    assert (workspace / "keras_support/_core/task.py").exists()
    assert "0 errors" in run("check", ".")
    assert "--scheduler" in run("batch", "--help")
