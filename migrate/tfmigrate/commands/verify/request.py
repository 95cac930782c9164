"""From what the user asked for to a result: the containment, the runtimes, and which check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify import devices, obstacles, python2, runtimes, trials
from tfmigrate.commands.verify.containment.choice import choose
from tfmigrate.commands.verify.containment.orders import Containment, Kind
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.result import Result
from tfmigrate.commands.verify.scratch import scratch_folder
from tfmigrate.commands.verify.verification import Verification
from tfmigrate.project.loading import load_project
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings


def verify(
    original: Program,
    converted: Program,
    command: Sequence[str],
    *,
    legacy_python: str | None,
    source_version: str | None,
    requirements: Sequence[Path],
    device: str,
    allow_network: bool,
    uncontained: bool,
    **settings: Any,
) -> Result:
    """The other `settings` are those of `Verification`."""
    progress = settings["progress"]
    placement = devices.place(device, settings["workers"], settings["python"], settings["replicas"])
    if command:
        _check_script(command, converted.folder)
    with scratch_folder() as scratch:
        containment = (
            Containment(Kind.NONE, network=True)
            if uncontained
            else choose(converted.root, scratch, allow_network)
        )
        code = original.copy_code(scratch / "code")
        project = load_project(Target(code), Settings(source_version=source_version))
        port = python2.ported(original, project, settings["original_command"] or command, scratch)
        if legacy_python and python2.is_python2(legacy_python):
            progress(f"{legacy_python} is Python 2, which `verify` cannot run in. Finding another.")
            legacy_python = None
        legacy_python = legacy_python or runtimes.legacy_python(
            runtimes.runtime_for(project, progress), converted.root, requirements, progress
        )
        verification = Verification(
            port, converted, command, containment, legacy_python, **settings
        )
        if command:
            result = verification.run(scratch, placement)
        else:
            result = trials.try_both(verification, code, scratch / "work")
    if port is not original:
        result.note(python2.NOTE)
    obstacles.explain(result, containment)
    return result


def _check_script(command: Sequence[str], folder: Path) -> None:
    script = command[0]
    if script == "-m" and len(command) < 2:
        raise ToolError("Name a module after -m.")
    if script != "-m" and not (folder / script).exists():
        raise ToolError(
            f"{folder} has no {script}. After `--`, give what follows `python` when the "
            "program is run in that folder: SCRIPT ARGS or -m MODULE ARGS."
        )
