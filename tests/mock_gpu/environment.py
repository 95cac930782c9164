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
    layer = _Layer(".venv-mock-gpu")
    plug_in, hook = ((HERE / name).read_text() for name in ("devices.cc", "mock_gpu.py"))
    with filelock.FileLock(layer.folder / "lock"):
        layer.install("--no-deps", "--no-compile", f"tensorflow=={_version('tensorflow')}")
        layer.once("compiled", plug_in, lambda: _compile(layer.packages))
        layer.once("hooked", hook, lambda: _add_hook(layer.packages))
    return layer.folder / "bin/python"


def with_cuda():
    """The Python for real GPUs."""
    layer = _Layer(".venv-gpu")
    layer.install(f"tensorflow[and-cuda]=={_version('tensorflow')}", f"keras=={_version('keras')}")
    return layer.folder / "bin/python"


def _version(package):
    """That of this Python, in which TensorFlow may go by the name tensorflow-cpu."""
    return importlib.metadata.version(importlib.metadata.packages_distributions()[package][0])


class _Layer:
    """An environment whose own packages hide those of this Python."""

    def __init__(self, name):
        self.folder = HERE.parents[1] / name
        self.folder.mkdir(exist_ok=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": self.folder}))

    def once(self, name, recipe, make):
        stamp = self.packages / f"{name}.stamp"
        if not stamp.exists() or stamp.read_text() != recipe:
            make()
            stamp.write_text(recipe)

    def install(self, *arguments):
        def make():
            shutil.rmtree(self.folder / "lib", ignore_errors=True)  # With the other stamps.
            venv.create(self.folder, symlinks=True)
            pip = [sys.executable, "-m", "pip", "--python", self.folder / "bin/python", "install"]
            subprocess.run([*pip, "--quiet", "--disable-pip-version-check", *arguments], check=True)
            outer = (f"import site; site.addsitedir({x!r})\n" for x in site.getsitepackages())
            (self.packages / "outer.pth").write_text("".join(outer))

        self.once("installed", " ".join(arguments), make)


def _compile(packages):
    library = packages / "tensorflow"
    flags = ["-std=c++17", "-O0", "-w", "-DNDEBUG", "-DEIGEN_MAX_ALIGN_BYTES=64", "-fPIC"]
    files = [f"-I{library}/include", HERE / "devices.cc", "-o", packages / "libmock_gpu.so"]
    links = ["-shared", f"-L{library}", "-l:libtensorflow_framework.so.2"]
    subprocess.run(["g++", *flags, *files, *links, "-Wl,-rpath,$ORIGIN/tensorflow"], check=True)


def _add_hook(packages):
    shutil.copy(HERE / "mock_gpu.py", packages)
    (packages / "mock_gpu.pth").write_text("import mock_gpu\n")


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(f"Cannot build it: {reason}.")
    print(python())
