"""The two programs. The original is the project with the edits that take the conversion back."""

import io
import os
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.base.errors import ToolError
from tfmigrate.base.git import ask, git
from tfmigrate.commands.verify.containment.orders import Content, Edits, apply_edits
from tfmigrate.project.discovery import list_files
from tfmigrate.project.originals import Journal, has_originals
from tfmigrate.project.pins import declares_requirements
from tfmigrate.project.roots import Target, find_targets


@dataclass(frozen=True)
class Program:
    root: Path  # The project.
    folder: Path  # Where in it the command runs.
    edits: Edits = field(default_factory=dict)  # Turn the project into this program.
    path: Sequence[Path] = ()  # More folders to import from.

    def copy_code(self, folder: Path) -> Path:
        """Its sources and settings alone, under the project's own name in `folder`."""
        copy = folder / self.root.name
        copy.mkdir(parents=True)
        for name in list_files(Target(self.root)).files:
            if os.access(self.root / name, os.R_OK) and not _is_data(self.root / name):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.root / name, copy / name)
        apply_edits(self.edits, copy)
        return copy


def _is_data(path: Path) -> bool:
    return path.suffix == ".txt" and not declares_requirements(PurePosixPath(path))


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
        return Program(root, converted.folder, _edits_back_to(root, commit))
    if not has_originals(root):
        raise ToolError(
            f"{root} has no originals in .tfmigrate/. Name the folder that `tfmigrate convert` "
            "rewrote, or say where the original is with --original DIR or --base GIT_REF."
        )
    kept = Journal(root).originals()
    edits = {Path(name): each and Content(*each) for name, each in kept.items()}
    return Program(root, converted.folder, edits)


def _edits_back_to(root: Path, commit: str) -> Edits:
    """Files that git does not track stay, since data and checkpoints are among them."""
    differing = git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--")
    edits: dict[Path, Content | None] = {Path(x): None for x in differing.split("\0") if x}
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "base.tar")
        git(root, "archive", "--output", str(archive), commit)
        with tarfile.open(archive) as files:
            for member in (x for x in files if Path(x.name) in edits):
                if member.issym():
                    edits[Path(member.name)] = Content(os.fsencode(member.linkname), is_link=True)
                elif member.isfile():
                    data = (files.extractfile(member) or io.BytesIO()).read()
                    edits[Path(member.name)] = Content(data, member.mode & 0o755)
    return dict(sorted(edits.items(), key=lambda edit: edit[1] is not None))
