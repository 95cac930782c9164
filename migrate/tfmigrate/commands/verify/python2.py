"""A Python 2 original runs as its Python 3 port, since the probes need Python 3."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.catalog import support
from tfmigrate.commands.verify.containment.orders import Content
from tfmigrate.commands.verify.processes import output_of
from tfmigrate.commands.verify.programs import Program
from tfmigrate.project import SUPPORT_PACKAGE
from tfmigrate.project.loading import Project

NOTE = (
    "The original is Python 2, and ran as its Python 3 port on the old TensorFlow. The port itself "
    "was not compared: review it in the diff."
)


def is_python2(python: str) -> bool:
    return output_of([python, "-c", "import sys; print(sys.version_info[0])"]) == "2"


def ported(original: Program, project: Project, command: Sequence[str], scratch: Path) -> Program:
    """The same object, if the command reaches no Python 2."""
    ports = {x: y for x, y in project.sources.items() if y.ported and x.suffix == ".py"}
    if not ports.keys() & _reached(original, project, command):
        return original
    edits = {Path(path): Content(source.encode(source.text)) for path, source in ports.items()}
    package = scratch / "port" / SUPPORT_PACKAGE
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copyfile(support.sources() / "python2.py", package / "python2.py")
    return dataclasses.replace(original, edits={**original.edits, **edits}, path=[package.parent])


def _reached(original: Program, project: Project, command: Sequence[str]) -> set[PurePosixPath]:
    script = (
        f"{command[1].replace('.', '/')}.py" if command[:1] == ("-m",) else "".join(command[:1])
    )
    folder = PurePosixPath(original.folder.relative_to(original.root))
    if folder / script not in project.sources:
        return set(project.sources)
    return set(project.import_graph().reached_from([folder / script]))
