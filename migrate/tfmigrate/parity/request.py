"""From what the user asked for to a result: the containment, the runtimes, and which check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfmigrate.errors import ToolError
from tfmigrate.parity import devices, obstacles, runtimes
from tfmigrate.parity.containment.choice import choose
from tfmigrate.parity.containment.orders import Containment, Kind
from tfmigrate.parity.programs import Program
from tfmigrate.parity.result import Result
from tfmigrate.parity.scratch import scratch_folder
from tfmigrate.parity.verification import Verification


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
    placement = devices.place(device, settings["workers"], settings["python"])
    _check_script(command, converted.folder)
    with scratch_folder() as scratch:
        containment = (
            Containment(Kind.NONE, network=True)
            if uncontained
            else choose(converted.root, scratch, allow_network)
        )
        if legacy_python is None:
            code = original.copy_code(scratch / "code")
            runtime = runtimes.runtime_for(code, source_version, progress)
            legacy_python = runtimes.legacy_python(runtime, converted.root, requirements, progress)
        verification = Verification(
            original, converted, command, containment, legacy_python, **settings
        )
        result = verification.run(scratch, placement)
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
