"""Finds the strongest containment that this machine gives, by trying each on a scratch file."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify.containment.keeping import succeeds
from tfmigrate.commands.verify.containment.orders import Containment, Kind, Orders, Start

_TRIAL_SECONDS = 60
_TRIALS = {
    Kind.VIEW: "rm -r trial && mkdir trial && test ! -e trial/kept",
    Kind.FENCE: "! rm trial/kept",
}


def choose(project: Path, work: Path, network: bool) -> Containment:
    causes: dict[Kind, str] = {}
    for containment in _candidates(network):
        try:
            _try(containment, project, Path(tempfile.mkdtemp(dir=work)))
        except (ToolError, OSError) as error:
            causes[containment.kind] = str(error).rpartition("started: ")[2].rstrip(".")
        else:
            return containment
    told = "".join(f" No {kind.value}: {cause}." for kind, cause in causes.items())
    raise ToolError(
        f"This system cannot keep the programs from your files, so nothing was run.{told} Run "
        "`verify` on a Linux that allows user namespaces or has Landlock. Or pass --uncontained, "
        "which lets the programs change any file and reach any server."
    )


def _candidates(network: bool) -> Iterator[Containment]:
    if sys.platform == "linux":
        for as_root in (True, False) if os.geteuid() == 0 else (False,):
            for in_memory in (False, True):
                yield Containment(Kind.VIEW, network, as_root, in_memory)
    yield Containment(Kind.FENCE, network)


def _try(containment: Containment, project: Path, folder: Path) -> None:
    kept_file, scratch, results = folder / "trial/kept", folder / "scratch", folder / "results"
    for each in (kept_file.parent, scratch, results):
        each.mkdir()
    kept_file.touch()
    command, log = ["/bin/sh", "-c", _TRIALS[containment.kind]], results / "log"
    environment = {"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])}
    start = Start(command, folder, environment, log, log)
    orders = Orders(containment, scratch, project, [start], results=[results])
    if not succeeds(orders, _TRIAL_SECONDS) or not kept_file.exists():
        raise OSError(log.read_text(errors="replace").strip() or "its trial failed")
