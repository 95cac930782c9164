"""Scratch copies of the two programs, each inside a private view of the file system."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfmigrate.batch.git import ask, git
from tfmigrate.errors import ToolError
from tfmigrate.parity.probes.overlay import open_up, view_in
from tfmigrate.project.files import copy_project
from tfmigrate.project.originals import Journal, has_originals
from tfmigrate.project.roots import find_targets

_LARGEST_COPY = 4 << 20  # Larger files are linked. The view copies one before it is changed.


@dataclass(frozen=True)
class Program:
    root: Path  # The project.
    folder: Path  # Where in it the command runs.
    restore: Callable[[Path], None] | None = None  # Turns a copy of the project into this program.


def converted_program(folder: Path) -> Program:
    (target,) = find_targets([folder])
    return Program(target.root, folder.resolve())


def original_program(converted: Program, original: Path | None, base: str | None) -> Program:
    root = converted.root
    if original is not None:
        return Program(original.resolve(), original.resolve())
    if base is not None:
        commit = ask(
            root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}"
        )
        if not commit:
            raise ToolError(f"{root} is in no git repository that has {base}. Name a commit of it.")
        return Program(root, converted.folder, lambda copy: _check_out(root, commit, copy))
    if not has_originals(root):
        raise ToolError(
            f"{root} has no originals in .tfmigrate/. Name the folder that `tfmigrate convert` "
            "rewrote, or say where the original is with --original DIR or --base GIT_REF."
        )
    return Program(root, converted.folder, Journal.existing(root).restore_in)


def _check_out(root: Path, commit: str, copy: Path) -> None:
    """Files that git does not track stay, since data and checkpoints are among them."""
    for name in filter(None, git(root, "ls-files", "-z").split("\0")):
        if not (copy / name).is_dir():
            (copy / name).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "base.tar")
        git(root, "archive", "--output", str(archive), commit)
        with tarfile.open(archive) as files:
            for member in files:
                path = copy / member.name
                if not path.parent.resolve().is_relative_to(copy):
                    continue  # A folder that is now a link out of the project.
                if not member.isdir() and not path.is_dir():
                    path.unlink(missing_ok=True)
                files.extract(member, copy, filter="tar")


@dataclass(frozen=True)
class Sandbox:
    scratch: Path
    project: Path
    folder: Path

    @classmethod
    def make(cls, program: Program, scratch: Path) -> "Sandbox":
        """The copy takes the project's own place in the view, so that "../data" still holds."""
        view = view_in(str(scratch))
        scratch.mkdir(parents=True)
        open_up(view, str(program.root.parent))
        project = Path(f"{view}{program.root}")
        project.unlink()
        copy_project(program.root, project, link_above=_LARGEST_COPY)
        if program.restore is not None:
            program.restore(project)
        return cls(scratch, project, Path(f"{view}{program.folder}"))

    def command(self, command: Sequence[str], *folders: Path) -> list[str]:
        """`command`, with a script that lies in one of `folders` taken from here."""
        script = command[0]
        for folder in folders if os.path.isabs(script) else []:
            if Path(script).resolve().is_relative_to(folder):
                script = str(Path(script).resolve().relative_to(folder))
                break
        return [script, *command[1:]]

    def python_path(self, *folders: Path) -> dict[str, str]:
        """PYTHONPATH, with its entries in one of `folders` taken from here."""
        entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        moved = [self.command([entry], *folders)[0] for entry in entries if entry]
        return {"PYTHONPATH": os.pathsep.join(moved)} if moved else {}

    def remove(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
