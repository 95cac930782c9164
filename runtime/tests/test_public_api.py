"""The package gives each public name on first use, and loads no more than that name needs."""

import ast
import graphlib
import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest

from tests.workspace import Workspace
from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.import_graph import imported_names

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "runtime/keras_support"


@pytest.mark.tensorflow
def test_every_public_name_loads():
    for name in support.namespaces():
        namespace = importlib.import_module(name)
        assert [x for x in support.members(name) if getattr(namespace, x) is None] == []


def test_no_module_hides_a_public_name():
    for name in support.namespaces():
        modules = {x.stem for x in PACKAGE.joinpath(*name.split(".")[1:]).glob("*")}
        assert all(f"{name}.{x}" in support.namespaces() for x in modules & support.members(name))


def test_the_helpers_for_python_2_need_no_tensorflow():
    code = "from keras_support import python2\nprint(python2.classic_round(2.5))"
    done = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=PACKAGE.parent, capture_output=True
    )
    assert done.stdout.strip() == b"3.0", done.stderr


def test_modules_import_each_other_in_no_cycle():
    files = {x.relative_to(PACKAGE.parent): x for x in PACKAGE.rglob("[!_]*.py")}
    graph = {}
    for path, file in files.items():
        names = imported_names(ast.parse(file.read_bytes()), PurePosixPath(path))
        graph[".".join(path.with_suffix("").parts)] = names | {x.rpartition(".")[0] for x in names}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(files)


def test_the_converter_and_the_manual_name_only_what_is_public():
    code = (x for x in (ROOT / "migrate").rglob("*.py") if "probes" not in x.parts)
    for file in [*code, ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = file.read_text()
        written = re.findall(r"""support\((?:[\w.]+, )?["']([\w.]+)["']""", text)
        for name in written + re.findall(r"keras_support\.(?!py\b|whl\b)(\w[\w.]*)", text):
            namespace = support.namespace_of(f"keras_support.{name}")
            start = f"keras_support.{name}"[len(namespace) + 1 :].partition(".")[0]
            assert any(x.startswith(start) for x in support.members(namespace)), (file, name)


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/api_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run scripts/api_reference.py."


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


def test_a_copy_says_how_to_get_a_name_that_it_lacks(tmp_path):
    Workspace(tmp_path).write({"jobs/a.py": "from keras_support import scalar\n"}).convert()
    code = "from keras_support import scalar\nfrom keras_support import Checkpoint"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "jobs", capture_output=True)
    assert b"lacks Checkpoint" in done.stderr and b"`tfmigrate convert` again" in done.stderr
