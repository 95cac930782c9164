"""Builds the Python whose TensorFlow sees mock GPUs, and prints its path.

python -m tests.mock_gpu.environment

It holds only TensorFlow's GPU build and the plug-in, and sees the other packages of the Python
that built it. TFMIGRATE_MOCK_GPU may name the folder of one that is ready.
"""

import importlib.metadata
import os
import platform
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import filelock

HERE = Path(__file__).parent
FOLDER = HERE.parents[1] / ".venv-mock-gpu"
READY = "TFMIGRATE_MOCK_GPU"


def obstacle():
    """Why this machine can have no mock GPUs, if it cannot."""
    if os.environ.get(READY):
        return None
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "mock GPUs need TensorFlow's GPU build, which exists only for Linux on x86-64"
    return None if shutil.which("g++") else "mock GPUs need g++, which is not installed"


def python():
    """Each part is built again when what it was built from has changed."""
    if ready := os.environ.get(READY):
        return Path(ready).absolute() / "bin/python"
    FOLDER.mkdir(exist_ok=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": FOLDER}))
    distribution = importlib.metadata.packages_distributions()["tensorflow"][0]
    version = importlib.metadata.version(distribution)
    source = (HERE / "devices.cc").read_text()
    with filelock.FileLock(FOLDER / "lock"):
        _once("installed", f"{version} {sys.version}", lambda: _install(version))
        _once("compiled", f"{version} {sys.version} {source}", lambda: _compile(packages))
        shutil.copy(HERE / "mock_gpu.py", packages)
        outer = [f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages()]
        (packages / "mock_gpu.pth").write_text("".join([*outer, "import mock_gpu\n"]))
    return FOLDER / "bin/python"


def _once(name, recipe, make):
    stamp = FOLDER / name
    if not stamp.exists() or stamp.read_text() != recipe:
        make()
        stamp.write_text(recipe)


def _install(version):
    for hook in FOLDER.glob("lib/*/site-packages/mock_gpu.pth"):
        hook.unlink()  # Through it, pip would see the outer TensorFlow.
    venv.create(FOLDER, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", FOLDER / "bin/python", "install", "--quiet"]
    options = ["--disable-pip-version-check", "--no-deps", "--no-compile"]
    subprocess.run([*pip, *options, f"tensorflow=={version}"], check=True)


def _compile(packages):
    library = packages / "tensorflow"
    flags = ["-std=c++17", "-O0", "-w", "-DNDEBUG", "-DEIGEN_MAX_ALIGN_BYTES=64", "-fPIC"]
    files = [f"-I{library}/include", HERE / "devices.cc", "-o", packages / "libmock_gpu.so"]
    links = ["-shared", f"-L{library}", "-l:libtensorflow_framework.so.2"]
    subprocess.run(["g++", *flags, *files, *links, "-Wl,-rpath,$ORIGIN/tensorflow"], check=True)


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(f"Cannot build it: {reason}.")
    print(python())
