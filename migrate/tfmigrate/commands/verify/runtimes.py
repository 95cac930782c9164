"""Finds, or builds and caches, the Python that runs the original."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.versions import version_clues, version_from
from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify.containment.keeping import succeeds
from tfmigrate.commands.verify.containment.orders import Containment, Kind, Orders, Start
from tfmigrate.commands.verify.processes import output_of
from tfmigrate.project import loading
from tfmigrate.project.files import digest
from tfmigrate.project.plan import request_for

Progress = Callable[[str], None]

_READY = "ready-1"  # Written last. The number is the version of the cache's layout.
_INSTALL_SECONDS = 1800
_TENSORFLOW_VERSION = """
import glob, os, sys
for folder in sys.path:
    for path in glob.glob(os.path.join(folder, "tensorflow*.dist-info")):
        name, version = os.path.basename(path)[: -len(".dist-info")].split("-")[:2]
        if name in ("tensorflow", "tensorflow_cpu", "tensorflow_gpu", "tensorflow_macos"):
            print(version)
"""


@dataclass(frozen=True)
class Runtime:
    tensorflow: str
    pythons: tuple[str, ...]  # Best first.
    packages: tuple[str, ...]


_INTEL = platform.machine().lower() in ("x86_64", "amd64")
RUNTIMES = {
    "1": Runtime("1.15", ("3.7",), ("tensorflow==1.15.5", "protobuf<3.21")),
    "2": Runtime("2.15", ("3.11", "3.10", "3.9"), (f"tensorflow{'-cpu' * _INTEL}==2.15.1",)),
}


def runtime_for(original: loading.Project, progress: Progress) -> Runtime:
    request = request_for(original)
    modules = {path: Module(path, text) for path, text in request.sources.items()}
    version, evidence = version_from(version_clues(Project(modules, request.root_name)), request)
    if version is None:
        raise ToolError(
            "Nothing in the original or its requirements tells which TensorFlow it was written "
            "for. Pass --source-version 1.15 or 2.15, or name its Python with --legacy-python."
        )
    progress(f"The original is for TensorFlow {version} ({evidence}).")
    return RUNTIMES[version[0]]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tfmigrate", "runtimes")


def legacy_python(
    runtime: Runtime, project: Path, requirements: Sequence[Path], progress: Progress
) -> str:
    """An installed Python is used only if the program asks for no packages of its own."""
    wanted = repr([runtime.packages, *(path.read_bytes() for path in requirements)])
    folder = cache_folder() / f"{runtime.tensorflow}-{digest(wanted.encode())[:12]}"
    if not (folder / _READY).exists():
        for python in [] if requirements else _installed_pythons(runtime, project):
            if output_of([python, "-c", _TENSORFLOW_VERSION]).startswith(f"{runtime.tensorflow}."):
                return python
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not (folder / _READY).exists():
                _build(runtime, folder, requirements, progress)
    return str(folder / "bin/python")


def _base_pythons(runtime: Runtime) -> Iterator[str]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for version in runtime.pythons:
        found = [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
        # A shim of pyenv's is on the path even when it cannot run.
        yield from (str(x) for x in found if x and output_of([str(x), "-c", "print(1)"]))


def _installed_pythons(runtime: Runtime, project: Path) -> Iterator[str]:
    yield from (str(x.with_name("bin") / "python") for x in sorted(project.glob("*/pyvenv.cfg")))
    yield from filter(None, [shutil.which("python")])
    yield from _base_pythons(runtime)


def _recipes(runtime: Runtime, place: str) -> Iterator[list[list[str]]]:
    """Ways to make the environment, quickest first."""
    version = runtime.pythons[0]
    for base in list(_base_pythons(runtime))[:1]:
        yield [[base, "-m", "venv", place]]
    if uv := shutil.which("uv"):
        yield [[uv, "venv", "--seed", "--python", version, place]]
    if micromamba := shutil.which("micromamba"):
        create = [micromamba, "create", "--yes", "--prefix", place, "--channel", "conda-forge"]
        yield [[*create, f"python={version}", "pip"]]
    if pyenv := shutil.which("pyenv"):
        select = ["env", f"PYENV_VERSION={version}", pyenv, "exec", "python", "-m", "venv", place]
        yield [[pyenv, "install", "--skip-existing", version], select]


def _build(
    runtime: Runtime, folder: Path, requirements: Sequence[Path], progress: Progress
) -> None:
    arguments = [*runtime.packages, *(f"--requirement={path.resolve()}" for path in requirements)]
    progress(f"Building an environment with TensorFlow {runtime.tensorflow} in {folder}, once.")
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--disable-pip-version-check"]
    for creation in _recipes(runtime, str(folder)):
        shutil.rmtree(folder, ignore_errors=True)
        if all(_succeeds(command, progress) for command in creation):
            if _succeeds([*pip, *arguments], progress):
                (folder / _READY).touch()
                return
            break  # Another Python of the same version would find the same packages.
    shutil.rmtree(folder, ignore_errors=True)
    quoted = " ".join(f"'{argument}'" for argument in arguments)
    raise ToolError(
        f"No environment with TensorFlow {runtime.tensorflow} could be built. Install uv, pyenv or "
        f"micromamba and run again. Or, with Python {runtime.pythons[0]} on x86-64, run "
        f"`pip install {quoted}` and name that Python with --legacy-python."
    )


def _succeeds(command: list[str], progress: Progress) -> bool:
    """The installer's own output is the progress shown."""
    progress(f"$ {' '.join(command)}")
    here = Path.cwd()
    orders = Orders(Containment(Kind.NONE), here, here, [Start(command, here, dict(os.environ))])
    try:
        return succeeds(orders, _INSTALL_SECONDS)
    except ToolError:
        return False
