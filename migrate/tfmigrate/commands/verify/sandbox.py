"""Where a program runs: in its own place within a private view, or else in a scratch copy."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfmigrate.commands.verify.containment.orders import (
    Containment,
    Kind,
    Orders,
    Start,
    apply_edits,
)
from tfmigrate.commands.verify.containment.view import mount_points
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.scratch import remove
from tfmigrate.project.discovery import list_files
from tfmigrate.project.files import copy_project
from tfmigrate.project.roots import Target

_LARGEST_COPY = 4 << 20  # Larger files are linked.
_QUOTED_PATH = re.compile(rb"""["'](?:/|~/|\.\./)[^\s"'%{*\0]+""")


@dataclass(frozen=True)
class Sandbox:
    program: Program
    containment: Containment
    scratch: Path
    project: Path  # As the program sees it.
    # A path in one of these stands for the same path in this program's folder.
    aliases: Sequence[Path] = ()

    @classmethod
    @contextlib.contextmanager
    def made(
        cls, program: Program, containment: Containment, scratch: Path, aliases: Sequence[Path] = ()
    ) -> Iterator["Sandbox"]:
        scratch.mkdir(parents=True)
        try:
            in_view = containment.kind is Kind.VIEW
            project = program.root if in_view else _copy(program, scratch)
            yield cls(program, containment, scratch, project, aliases)
        finally:
            remove(scratch)

    @property
    def folder(self) -> Path:
        return self.project / self.program.folder.relative_to(self.program.root)

    @property
    def in_view(self) -> bool:
        return self.containment.kind is Kind.VIEW

    def real_mounts(self) -> list[str]:
        return [str(point) for point in mount_points()] if self.in_view else []

    def command(self, command: Sequence[str]) -> list[str]:
        """`command`, with this program's script. A copy also stands in for the files named."""
        script, *arguments = command
        return [self._moved(script), *(arguments if self.in_view else map(self._moved, arguments))]

    def environment(self) -> dict[str, str]:
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        path = os.pathsep.join([*map(self._moved, entries), *map(str, self.program.path)])
        temporary = {} if self.in_view else {"TMPDIR": str(self.scratch / "tmp")}
        return {"PWD": str(self.folder), **temporary, **({"PYTHONPATH": path} if path else {})}

    def _moved(self, word: str) -> str:
        option, path = word.split("=", 1) if re.match("-[^/]*=", word) else ("", word)
        places = [(x, self.folder) for x in self.aliases] + [(self.program.root, self.project)]
        for real, own in places if os.path.isabs(path) else []:
            if (resolved := Path(os.path.realpath(path))).is_relative_to(real):
                moved = str(own / resolved.relative_to(real)) + "/" * path.endswith("/")
                return f"{option}={moved}" if option else moved
        return word

    def orders(
        self, starts: Sequence[Start], results: Sequence[Path], ports: Sequence[int]
    ) -> Orders:
        needs_names = self.in_view and not self.containment.as_root
        named = self._named_paths(starts) if needs_names else []
        edits = self.program.edits if self.in_view else {}
        return Orders(
            self.containment, self.scratch, self.project, starts, edits, results, named, ports
        )

    def _named_paths(self, starts: Sequence[Start]) -> list[Path]:
        """Those in the command, the environment and the code."""
        root = self.program.root
        words = [x for start in starts for x in (*start.command, *start.environment.values())]
        names = {y for x in words for y in (x, x.partition("=")[2], *re.split("[=,:]", x))}
        names.update(entry.path for entry in os.scandir(self.folder) if entry.is_symlink())
        sources = (root / x for x in list_files(Target(root)).files if x.suffix == ".py")
        for source in (x for x in sources if os.access(x, os.R_OK)):
            names.update(os.fsdecode(x[1:]) for x in _QUOTED_PATH.findall(source.read_bytes()))
        names.update((tempfile.gettempdir(), "/var/tmp", "~"))
        return [Path(os.path.realpath(self.folder / os.path.expanduser(x))) for x in names]


def _copy(program: Program, scratch: Path) -> Path:
    """Links to the real files surround the copy, so that "../data" can still be read."""
    (scratch / "tmp").mkdir()
    project = scratch / "copy" / program.root.relative_to("/")
    copy_project(program.root, project, link_above=_LARGEST_COPY)
    for real, copied in zip(program.root.parents, project.parents, strict=False):
        with contextlib.suppress(PermissionError):
            for name in set(os.listdir(real)) - set(os.listdir(copied)):
                (copied / name).symlink_to(real / name)
    apply_edits(program.edits, project)
    return project
