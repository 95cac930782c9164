import importlib.metadata
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from tfmigrate.project.requirements import TENSORFLOW_NEEDS

pytestmark = pytest.mark.usefixtures("small_engine")

PROJECT = '[project]\nname = "trainer"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "requirements.txt",
            "six\r\ntensorflow==1.15.2  # CPU\r\n# tensorflow-gpu==1.15\r\npandas",
            "six\r\ntensorflow==2.22.*  # CPU\r\nkeras>=3.16,<3.17\r\n"
            "# tensorflow-gpu==1.15\r\npandas",
        ),
        (
            "requirements/gpu.txt",
            "tensorflow-gpu >= 1.11, <2\nKeras==2.2.4\n",
            "tensorflow[and-cuda]>=2.22,<2.23\nKeras==3.16.*\n",
        ),
        ("requirements.in", "tensorflow-cpu\n", "tensorflow-cpu>=2.22,<2.23\nkeras>=3.16,<3.17\n"),
        ("requirements.txt", "tensorflow>=2.23\nkeras==3.17\n", None),
        ("requirements.txt", "numpy\n", None),
        ("docs/requirements.txt", "tensorflow==1.15\n", None),
        ("requirements.txt", "tensorflow==1.15 \\\n  --hash=sha256:00\n", None),
        (
            "setup.py",
            "NEEDS = [\n  'tensorflow>=1.15.*,<2',\n]\nsetup(keywords=['tensorflow'])\n",
            "NEEDS = [\n  'tensorflow>=2.22,<2.23',\n  'keras>=3.16,<3.17',\n]\n"
            "setup(keywords=['tensorflow'])\n",
        ),
        (
            "setup.py",
            "setup(extras_require={'tensorflow': ['tensorflow']})\n",
            "setup(extras_require={'tensorflow': "
            "['tensorflow>=2.22,<2.23', 'keras>=3.16,<3.17']})\n",
        ),
        ("setup.py", "needs.append('tensorflow<2')\n", "needs.append('tensorflow>=2.22,<2.23')\n"),
        (
            "setup.cfg",
            "[options]\ninstall_requires =\n    tensorflow~=1.14\n",
            "[options]\ninstall_requires =\n    tensorflow>=2.22,<2.23\n    keras>=3.16,<3.17\n",
        ),
        (
            "pyproject.toml",
            f'{PROJECT}dependencies = ["tensorflow==2.15.1", "six"]\n',
            f'{PROJECT}dependencies = ["tensorflow==2.22.*", "keras>=3.16,<3.17", "six"]\n',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\ntensorflow = "^1.15"\n',
            '[tool.poetry.dependencies]\ntensorflow = ">=2.22,<2.23"\nkeras = ">=3.16,<3.17"\n',
        ),
    ],
)
def test_pins_follow_the_converted_code(workspace, name, before, after):
    original = workspace.write({"train.py": "OLD\n", name: before}).snapshot()
    workspace.convert()
    assert (workspace / name).read_bytes() == (after or before).encode()
    workspace.run("undo", workspace.root)
    assert workspace.snapshot() == original


def test_absl_is_added_where_it_is_imported_and_conflicts_are_reported(workspace):
    pins = "tensorflow<2\nnumpy==1.16.4\nh5py>=2\ntf_slim\ntensorflow-hub==0.7\n"
    workspace.write({"train.py": "from absl import OLD\n", "requirements.txt": pins})
    report = workspace.convert().stdout
    assert "\nabsl-py>=1.0\n" in (workspace / "requirements.txt").read_text()
    conflicts = [line.split(":")[1].split()[0] for line in report.split("\n") if "TFM031" in line]
    assert conflicts == ["2", "4", "5"]


def test_the_table_of_tensorflows_needs_matches_the_installed_one():
    (name, *_) = importlib.metadata.packages_distributions()["tensorflow"]
    needs = {need.name: need for need in map(Requirement, importlib.metadata.requires(name))}
    for package, lowest in TENSORFLOW_NEEDS.items():
        assert f">={lowest}" in map(str, needs[package].specifier)


def _setup(arguments):
    return f"from setuptools import *\nsetup(name='trainer', version='1', {arguments})\n"


LAYOUTS = {
    "found": ("", "setup.py", _setup("packages=find_packages()")),
    "listed": ("", "setup.py", _setup("packages=['trainer']")),
    "included": ("", "setup.py", _setup("packages=find_packages(include=['trainer'])")),
    "src": ("src/", "setup.py", _setup("packages=find_packages('src'), package_dir={'': 'src'}")),
    "toml listed": ("", "pyproject.toml", f'{PROJECT}[tool.setuptools]\npackages = ["trainer"]\n'),
    "toml guessed": ("", "pyproject.toml", PROJECT),
    "toml src": ("src/", "pyproject.toml", PROJECT),
}


@pytest.mark.parametrize(("folder", "name", "text"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_built_package_ships_the_support_package(workspace, tmp_path, folder, name, text):
    package = f"job/{folder}trainer"
    files = {f"job/{name}": text, f"{package}/__init__.py": "", f"{package}/net.py": "# SUPPORT\n"}
    assert "TFM032" not in workspace.write(files).convert().stdout
    workspace.convert("--check")
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=workspace / "job", check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {"trainer/net.py", "keras_support/deep/math.py"} <= set(names)


@pytest.mark.parametrize(
    ("name", "before", "added"),
    [
        ("setup.cfg", "[options]\npackages =\n    trainer\n", "\n    keras_support.deep\n"),
        ("setup.py", _setup("py_modules=['net']"), "packages=['keras_support', "),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "a"}]\n', '= "keras_support"}]'),
        (
            "pyproject.toml",
            f'{PROJECT}[tool.hatch.build.targets.wheel]\npackages = ["a"]\n',
            '["a", "keras_support"]',
        ),
    ],
)
def test_other_lists_of_packages_are_extended(workspace, name, before, added):
    workspace.write({name: before, "net.py": "# SUPPORT\n"}).convert()
    assert added in (workspace / name).read_text()
    workspace.convert("--check")


def test_a_build_that_cannot_be_extended_is_reported(workspace):
    flit = f'{PROJECT}[build-system]\nbuild-backend = "flit_core.buildapi"\n'
    assert (
        "TFM032"
        in workspace.write({"pyproject.toml": flit, "a.py": "# SUPPORT\n"}).convert().stdout
    )
